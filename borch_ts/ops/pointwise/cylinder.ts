/** Airy's function, and the Bessel functions that `bessel.ts` lacks. As in PyTorch, none has a gradient. */

import * as bessel from "../../backend/cpu/special/bessel";
import { op } from "../../dispatch";
import type { Tensor } from "../../tensor";
import { mapOnHost, specialDtype } from "./onHost";

const applying = (name: string, each: (x: number) => number) => ({
  forward: (input: Tensor): Tensor => mapOnHost([input], specialDtype(name, [input]), each),
});

export const besselJ0 = op(
  "special.besselJ0(input: Tensor) -> Promise<Tensor>",
  "The Bessel function of the first kind and order 0.",
).primitive(applying("besselJ0", (x) => bessel.besselJ(0, x)));

export const besselJ1 = op(
  "special.besselJ1(input: Tensor) -> Promise<Tensor>",
  "The Bessel function of the first kind and order 1.",
).primitive(applying("besselJ1", (x) => bessel.besselJ(1, x)));

export const besselY0 = op(
  "special.besselY0(input: Tensor) -> Promise<Tensor>",
  "The Bessel function of the second kind and order 0.",
).primitive(applying("besselY0", (x) => bessel.besselY(0, x)));

export const besselY1 = op(
  "special.besselY1(input: Tensor) -> Promise<Tensor>",
  "The Bessel function of the second kind and order 1.",
).primitive(applying("besselY1", (x) => bessel.besselY(1, x)));

export const modifiedBesselK0 = op(
  "special.modifiedBesselK0(input: Tensor) -> Promise<Tensor>",
  "The modified Bessel function of the second kind and order 0.",
).primitive(applying("modifiedBesselK0", (x) => bessel.scaledBesselK(0, x) * Math.exp(-x)));

export const modifiedBesselK1 = op(
  "special.modifiedBesselK1(input: Tensor) -> Promise<Tensor>",
  "The modified Bessel function of the second kind and order 1.",
).primitive(applying("modifiedBesselK1", (x) => bessel.scaledBesselK(1, x) * Math.exp(-x)));

export const scaledModifiedBesselK0 = op(
  "special.scaledModifiedBesselK0(x: Tensor) -> Promise<Tensor>",
  "`exp(x) * modified_bessel_k0(x)`",
).primitive(applying("scaledModifiedBesselK0", (x) => bessel.scaledBesselK(0, x)));

export const scaledModifiedBesselK1 = op(
  "special.scaledModifiedBesselK1(x: Tensor) -> Promise<Tensor>",
  "`exp(x) * modified_bessel_k1(x)`",
).primitive(applying("scaledModifiedBesselK1", (x) => bessel.scaledBesselK(1, x)));

export const sphericalBesselJ0 = op(
  "special.sphericalBesselJ0(x: Tensor) -> Promise<Tensor>",
  "`sin(x) / x`, with its limits.",
).primitive(
  applying("sphericalBesselJ0", (x) => (x === 0 ? 1 : Math.abs(x) === Infinity ? 0 : Math.sin(x) / x)),
);

export const airyAi = op(
  "special.airyAi(x: Tensor) -> Promise<Tensor>",
  "The solution of `y'' = x * y` that decays.",
).primitive(applying("airyAi", bessel.airyAi));
