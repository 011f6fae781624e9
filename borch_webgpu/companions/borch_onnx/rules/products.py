"""Matrix products."""

from typing import Any

import torch
from torch import Tensor

from ..graph import Value
from .table import cast, listed, node, require, require_opset, rule, typed, widened


@rule("matmul")
def _matmul(input: Tensor, other: Tensor) -> Value:
    wide = widened(input.dtype)
    return cast(node("MatMul", typed(input, wide), typed(other, wide)), wide, input.dtype)


rule("mm bmm")(lambda input, mat2: _matmul(input, mat2))
rule("mv")(lambda input, vec: _matmul(input, vec))
rule("dot")(lambda input, tensor: _matmul(input, tensor))
rule("outer")(lambda input, vec2: input[:, None] * vec2)


@rule("linear")
def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Any:
    if input.ndim == weight.ndim == 2 and input.is_floating_point():
        return node("Gemm", input, weight, *([] if bias is None else [bias]), transB=1)
    product = input @ weight.t()
    return product if bias is None else product + bias


@rule("addmm")
def _addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    product = mat1 @ mat2 if alpha == 1 else mat1 @ mat2 * alpha
    # With a `beta` of 0, not even a NaN in `input` counts.
    return product if beta == 0 else torch.add(product, input, alpha=beta)


rule("baddbmm")(lambda input, batch1, batch2, **factors: _addmm(input, batch1, batch2, **factors))


@rule("einsum")
def _einsum(equation: Any, *operands: Any) -> Value:
    require(isinstance(equation, str), "an equation given as lists")
    require_opset(12)
    return node("Einsum", *listed(operands), equation=equation.replace(" ", ""))
