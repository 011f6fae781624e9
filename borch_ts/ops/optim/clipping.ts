/** Clipping gradients, with no read. Those that lie side by side in a slab are clipped as one tensor. */

import { noGrad } from "../../autograd/mode";
import { placement } from "../../backend/placement";
import { partialsOf, sumSquares } from "../../backend/webgpu/squares";
import { endRound, steerNext } from "../../backend/webgpu/steering";
import { compute, op } from "../../dispatch";
import { storagesIn } from "../../dispatch/registry";
import { float } from "../../dtype";
import { tidy } from "../../lifetime";
import { patiently, type Task } from "../../task";
import { Tensor } from "../../tensor";
import { vectorNorm } from "../reduction/norms";
import { stack } from "../structure/join";
import { fromValues } from "../transfer/values";
import { canBeSeated, memberOf, packTogether, ROLES, Seating } from "./packs";
import { changeSeated, isWholeOnGpu } from "./runs";

const gradientsOf = (parameters: Tensor[]): Tensor[] =>
  parameters.map(({ grad }) => grad).filter((grad) => grad !== null);

/** An optimiser packs its parameters by its own groups. One that has been clipped before, and has no pack, has none. */
const clippedBefore = new WeakSet<Tensor>();

function seatGradients(parameters: Tensor[]): void {
  if (placement.mode === "cpu") return;
  const seen = new Set<unknown>();
  const owners = parameters.filter(
    ({ grad, storage }) =>
      grad?.storage.onlyOnGpu &&
      canBeSeated(grad) &&
      grad.count === storage.length &&
      seen.size < seen.add(grad.storage).size,
  );
  const outsiders = owners.filter((owner) => !memberOf(owner));
  if (outsiders.length > 1) packTogether(outsiders.filter((owner) => clippedBefore.has(owner)));
  for (const owner of outsiders) clippedBefore.add(owner);
  endRound();
  const seating = new Seating();
  for (const owner of owners) {
    const [member, { storage }] = [memberOf(owner), owner.grad as Tensor];
    if (!member || member.pack.isRefused) continue;
    const seat = member.seat(ROLES.gradient);
    steerNext(storage, seat);
    if (seat.accepts(storage)) seating.add(storage, seat);
  }
  seating.carryOut();
}

function squaresOnGpu(tensors: Tensor[]): Tensor {
  endRound();
  const storages = tensors.map(({ storage }) => storage);
  const partials = Tensor.allocate([partialsOf(storages)], "float32");
  sumSquares(storages, partials);
  return partials.sum();
}

function squaresOneByOne(tensors: Tensor[]): Tensor {
  const squares = tensors[0].newZeros([tensors.length]);
  tensors.forEach((x, offset) => {
    const into = squares.over({ shape: x.shape.map(() => 1), strides: x.shape.map(() => 1), offset });
    compute("sum(x * x)", { x }, { dims: x.shape.map((_, dim) => dim), into });
  });
  return squares.sum();
}

function normOf(tensors: Tensor[], order: number): Tensor {
  if (tensors.length === 0) return fromValues([0], [], "float32");
  if (order !== 2 || tensors.some(({ dtype }) => dtype !== "float32"))
    return vectorNorm(stack(tensors.map((tensor) => vectorNorm(tensor, order))), order);
  const [whole, rest] = [tensors.filter(isWholeOnGpu), tensors.filter((tensor) => !isWholeOnGpu(tensor))];
  if (whole.length === 0) return squaresOneByOne(rest).sqrt();
  const squares = squaresOnGpu(whole);
  return (rest.length > 0 ? squares.add(squaresOneByOne(rest)) : squares).sqrt();
}

const attempt = <T>(tensors: unknown[], work: () => T): Task<T> =>
  patiently(
    () => tidy(() => noGrad(work)),
    () => storagesIn(tensors),
  );

function* changeGradients(parameters: Tensor[], change: (tensor: Tensor) => unknown): Task<void> {
  const rest = changeSeated(gradientsOf(parameters), change);
  for (const tensor of rest) tensor.retain();
  try {
    for (const tensor of rest) yield* attempt([tensor], () => void change(tensor));
  } finally {
    for (const tensor of rest) tensor.release();
  }
}

export const totalNorm = op(
  "runtime.totalNorm(tensors: Tensor[], norm_type: float)",
  "The norm of all the elements, as if they were one vector.",
).task((tensors, order) => attempt(tensors, () => normOf(tensors, order)));

export const gradientNorm = op(
  "runtime.gradientNorm(parameters: Tensor[], norm_type: float)",
  "The `total_norm` of the parameters' gradients.",
).task((parameters, order) => {
  seatGradients(parameters);
  return attempt(gradientsOf(parameters), () => normOf(gradientsOf(parameters), order));
});

export const scaleGradients = op(
  "runtime.scaleGradients(parameters: Tensor[], total: Tensor, max_norm: float) -> None",
  "Shrinks gradients whose joint norm is `total`, in place, so that it is at most `max_norm`.",
).task(function* (parameters, total, limit) {
  endRound();
  const factor = yield* attempt([total], () => total.add(1e-6).reciprocal().mul(limit).clamp(null, 1));
  factor.retain();
  try {
    yield* changeGradients(parameters, (tensor) => tensor.mul_(factor));
  } finally {
    factor.release();
  }
});

export const clampGradients = op(
  "runtime.clampGradients(parameters: Tensor[], limit: float) -> None",
  "Brings each element of the gradients within `limit` of zero, in place.",
).task((parameters, limit) => {
  seatGradients(parameters);
  return changeGradients(parameters, (tensor) => tensor.clamp_(float(-limit), float(limit)));
});
