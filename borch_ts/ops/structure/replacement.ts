/** Twins of the view ops that share nothing: a copy of a view, and a copy with a view replaced. */

import { op } from "../../dispatch";
import { RuntimeError } from "../../errors";
import { sameShape, showShape } from "../../shape";
import type { Tensor } from "../../tensor";

const own = (view: Tensor): Tensor => view.clone("contiguous_format");

const copyOf = <const S extends string>(schema: S) => op(schema, "A copy of the view of the same name.");

copyOf("torch.aliasCopy(input: Tensor)").composite(own);
copyOf("torch.tCopy(input: Tensor)").composite((input) => own(input.t()));
copyOf("torch.viewCopy(input: Tensor, size: int[])").composite((input, size) => own(input.reshape(size)));
copyOf("torch.expandCopy(input: Tensor, size: int[])").composite((input, size) => own(input.expand(size)));
copyOf("torch.permuteCopy(input: Tensor, dims: int[])").composite((input, dims) => own(input.permute(dims)));
copyOf("torch.squeezeCopy(input: Tensor, dim: int[]? = None)").composite((input, dim) =>
  own(dim ? input.squeeze(dim) : input.squeeze()),
);
copyOf("torch.unsqueezeCopy(input: Tensor, dim: int)").composite((input, dim) => own(input.unsqueeze(dim)));
copyOf("torch.transposeCopy(input: Tensor, dim0: int, dim1: int)").composite((input, ...rest) =>
  own(input.transpose(...rest)),
);
copyOf("torch.selectCopy(input: Tensor, dim: int, index: int)").composite((input, ...rest) =>
  own(input.select(...rest)),
);
copyOf("narrowCopy(input: Tensor, dim: int, start: int, length: int)").composite((input, dim, ...rest) => {
  // Of all ops that take a dimension, this one raises no `IndexError` in PyTorch.
  if (dim >= input.rank)
    throw new RuntimeError(`narrow_copy: no dimension ${dim} in a ${input.rank}-D tensor`);
  return own(input.narrow(dim, ...rest));
});
copyOf("torch.diagonalCopy(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1)").composite(
  (input, ...rest) => own(input.diagonal(...rest)),
);
copyOf("torch.unfoldCopy(input: Tensor, dimension: int, size: int, step: int)").composite((input, ...rest) =>
  own(input.unfold(...rest)),
);
copyOf(
  "torch.asStridedCopy(input: Tensor, size: int[], stride: int[], storage_offset: int? = None)",
).composite((input, ...rest) => own(input.asStrided(...rest)));
copyOf("torch.unbindCopy(input: Tensor, dim: int = 0) -> Tensor[]").composite((input, dim) =>
  input.unbind(dim).map(own),
);
copyOf("torch.splitWithSizesCopy(input: Tensor, split_sizes: int[], dim: int = 0) -> Tensor[]").composite(
  (input, ...rest) => input.splitWithSizes(...rest).map(own),
);

function replaced(input: Tensor, source: Tensor, window: (whole: Tensor) => Tensor): Tensor {
  const whole = input.clone();
  const part = window(whole);
  if (!sameShape(part.shape, source.shape)) {
    throw new RuntimeError(
      "expected src to have a size equal to the slice of self. " +
        `src size = ${showShape(source.shape)}, slice size = ${showShape(part.shape)}`,
    );
  }
  part.copy_(source);
  return whole;
}

export const selectScatter = op(
  "selectScatter(input: Tensor, src: Tensor, dim: int, index: int)",
  "A copy with one slice replaced by `src`.",
).composite(
  (input, src, ...rest) => replaced(input, src, (whole) => whole.select(...rest)),
  "SelectScatterBackward0",
);

export const sliceScatter = op(
  "sliceScatter(input: Tensor, src: Tensor, dim: int = 0, start: int? = None, end: int? = None, step: int = 1)",
  "A copy with `start:end:step` along `dim` replaced by `src`.",
).composite(
  (input, src, ...rest) => replaced(input, src, (whole) => whole.slice(...rest)),
  "SliceScatterBackward0",
);

export const diagonalScatter = op(
  "diagonalScatter(input: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1)",
  "A copy with a diagonal replaced by `src`.",
).composite(
  (input, src, ...rest) => replaced(input, src, (whole) => whole.diagonal(...rest)),
  "DiagonalScatterBackward0",
);

export const asStridedScatter = op(
  "asStridedScatter(input: Tensor, src: Tensor, size: int[], stride: int[], storage_offset: int? = None)",
  "A copy with a strided window replaced by `src`.",
).composite((input, src, size, stride, storageOffset) => {
  const offset = (storageOffset ?? input.offset) - input.offset;
  if (!input.packed || offset < 0)
    throw new RuntimeError("as_strided_scatter needs a contiguous input, and a window that lies within it");
  return replaced(input, src, (whole) => whole.asStrided(size, stride, offset));
}, "AsStridedScatterBackward0");

export const fill = op(
  "torch.fill(input: Tensor, value: Operand)",
  "A copy with every element set to `value`.",
).composite((input, value) => input.clone().fill_(value));
