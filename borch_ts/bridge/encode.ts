/** Writes results as Python's JSON, which keeps `2.0` a float and large integers exact. */

import { WholeFloat } from "../dtype";
import { Tensor } from "../tensor";
import { handleFor, Lent } from "./table";

const wholeFloat = (value: number): string => (Object.is(value, -0) ? "-0.0" : value.toExponential());

/** An object that the caller already holds goes back as minus its handle, so that it stays one object. */
export function encode(value: unknown, held: (object: object) => number): string {
  if (value === null || value === undefined) return "null";
  if (typeof value === "string") return JSON.stringify(value);
  if (value instanceof WholeFloat) return wholeFloat(value.value);
  if (typeof value !== "object") return String(value);
  if (Array.isArray(value)) return `[${value.map((item) => encode(item, held)).join()}]`;
  if (value instanceof Lent) return `{"$lent":${value.id}}`;
  if (Object.getPrototypeOf(value) === Object.prototype) {
    return `{${Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}:${encode(item, held)}`)}}`;
  }
  return `{"${value instanceof Tensor ? "$tensor" : "$object"}":${-held(value) || handleFor(value)}}`;
}
