/**
 * The differentiable core of all indexing by tensors.
 *
 * A lookup names elements of a table: `dims` are the table's dimensions that index tensors choose
 * along, one `indices` entry each. Every other dimension of the table is paired by `walk` with a
 * dimension of the dense side; `walk[d]` is the table's dimension that moves with dense dimension
 * `d`, or -1 for none. The indices broadcast to the dense shape and are already in bounds.
 */

import { verdict } from "../../autograd/verdict";
import type { Fault } from "../../backend/formula/call";
import { type Combine, gather, type Lookup, scatter } from "../../backend/kernels/gather";
import { compute, op, Position } from "../../dispatch";
import { isComplex } from "../../dtype";
import type { Shape } from "../../shape";
import { Tensor } from "../../tensor";
import { viewAsReal } from "./view";

export function isIndexType({ dtype }: Tensor): boolean {
  return dtype === "int64" || dtype === "int32";
}

/** `index` as int32 within `[0, size)`. `fault` words the error for one that is not. */
export function checkedIndex(
  index: Tensor,
  size: number,
  negatives: "wrap" | "refuse",
  fault: Fault,
): Tensor {
  const operands = { index, size, lowest: negatives === "wrap" ? -size : 0 };
  const source =
    "valid = index >= lowest && index < size; check(valid, index); valid ? (index < 0 ? index + size : index) : 0";
  return compute(source, operands, {
    compute: index.dtype === "int64" ? "int64" : "int32",
    into: "int32",
    fault,
  });
}

export const awaitChecks = op(
  "runtime.awaitChecks() -> Promise<None>",
  "Raises for a bad index or label that the GPU has yet to report. It waits only if there may be one.",
).task(verdict);

function lookupOf(table: Tensor, dense: Tensor, indices: Tensor[], dims: Shape, walk: Shape): Lookup {
  let offsets = indices[0];
  indices.forEach((index, i) => {
    const stride = table.strides[dims[i]] ?? 0;
    if (i > 0) offsets = compute("offsets + index * stride", { offsets, index, stride });
    else if (stride !== 1) offsets = compute("index * stride", { index, stride });
  });
  return { table, dense, offsets, walk: walk.map((dim) => table.strides[dim] ?? 0) };
}

/** For each element of a dense side of `shape`, where in storage its element lies from the table's start. */
export function positionsOf(
  table: Tensor,
  indices: Tensor[],
  dims: Shape,
  walk: Shape,
  shape: Shape,
): Tensor {
  const { offsets, walk: strides } = lookupOf(table, table, indices, dims, walk);
  return compute(
    "walked + offsets",
    { walked: new Position(shape, strides, 0), offsets },
    { compute: "int32" },
  );
}

/** Real kernels move a complex number as a pair. */
function asPairs(
  { table, dense }: { table: Tensor; dense: Tensor },
  indices: Tensor[],
  dims: Shape,
  walk: Shape,
): Lookup {
  if (!isComplex(table.dtype)) return lookupOf(table, dense, indices, dims, walk);
  const paired = indices.map((index) => index.unsqueeze(-1));
  return lookupOf(viewAsReal(table), viewAsReal(dense), paired, dims, [...walk, table.rank]);
}

export const lookUp = op(
  "runtime.lookUp(table: Tensor, indices: Tensor[], dims: int[], walk: int[], shape: int[])",
  "The named elements of `table`, as a new tensor of `shape`.",
).primitive({
  forward(table, indices, dims, walk, shape) {
    const dense = Tensor.allocate(shape, table.dtype);
    gather(asPairs({ table, dense }, indices, dims, walk));
    return dense;
  },
  gradFn: "IndexBackward0",
  saves: ["indices"],
  derivative: {
    table: (grad, { table, indices, dims, walk }) =>
      putInto_(grad.newZeros(table.shape), indices, dims, walk, grad, "add"),
  },
});

/** For `combine` other than `set` and `add` there is no derivative here: the calling op gives its own. */
export const putInto_ = op(
  "runtime.putInto_(table: Tensor, indices: Tensor[], dims: int[], walk: int[], dense: Tensor, combine: str)",
  "Combines `dense`, of the table's dtype, into the named elements of `table`.",
).inPlace({
  write(table, indices, dims, walk, dense, combine) {
    const source = dense.storage === table.storage ? dense.clone() : dense;
    scatter(asPairs({ table, dense: source }, indices, dims, walk), combine as Combine);
  },
  gradFn: "IndexPutBackward0",
  saves: ["indices"],
  derivative: {
    table: (grad, { indices, dims, walk, dense, combine }) =>
      combine === "add"
        ? grad
        : putInto_(grad.clone(), indices, dims, walk, grad.newZeros([]).expand(dense.shape), "set"),
    dense: (grad, { indices, dims, walk, dense }) => lookUp(grad, indices, dims, walk, dense.shape),
  },
});

export const addAlongStrides = op(
  "runtime.addAlongStrides(flat: Tensor, source: Tensor, strides: int[], offset: int)",
  "The vector `flat`, with each element of `source` added where that geometry would place it.",
).composite((flat, source, strides, offset) => {
  const at = compute("at", { at: new Position(source.shape, strides, offset) }, { compute: "int32" });
  return putInto_(
    flat.clone(),
    [at],
    [0],
    source.shape.map(() => -1),
    source,
    "add",
  );
});
