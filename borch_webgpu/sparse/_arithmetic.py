"""Elementwise ops that keep zeros zero, and sums with dense tensors."""

import functools
from typing import Any

import torch

from .._core.forwarding import runtime
from .._tensor import Tensor
from ._dispatch import handles, is_sparse, unsupported
from ._places import add_at_, elements_at, flat_positions, matches
from ._tensor import SparseTensor

_ZERO_AT_ZERO = (
    "abs asin asinh atan atanh ceil deg2rad erf erfinv expm1 floor frac isinf isnan log1p nan_to_num rad2deg "
    "round sgn sign sin sinh sqrt square tan tanh trunc"
)


def _is_number(value: Any) -> bool:
    return not isinstance(value, Tensor) or (value.dim() == 0 and not value.is_sparse)


def _scaled(value: Any, alpha: Any) -> Any:
    return value if not isinstance(alpha, Tensor) and alpha == 1 else value * alpha


def _check_alike(name: str, input: Tensor, other: SparseTensor) -> None:
    if input.shape != other.shape:
        raise RuntimeError(
            f"{name}: expected sizes of 'self' and 'other' to match, but {list(input.shape)} != {list(other.shape)}"
        )
    if is_sparse(input) and input.sparse_dim() != other.sparse_dim():
        raise RuntimeError(f"{name}: expected 'self' and 'other' to have same density")


def _covering(input: SparseTensor, other: SparseTensor) -> tuple[Tensor, Tensor]:
    """The indices and values of `input`, with the zeros that take the gradient where only `other` has values."""
    indices, values, blanks = input._index, input._tracked(), input._find_blanks()
    if blanks is None:
        return indices, values
    theirs = other.detach().coalesce()._index
    extra = theirs[:, ~torch.isin(flat_positions(theirs, input.shape), flat_positions(indices, input.shape))]
    return torch.cat([indices, extra], 1), torch.cat([values, blanks(extra)])


def _sparse_sum(input: SparseTensor, other: SparseTensor) -> SparseTensor:
    sources = [found for term in (input, other) if (found := term._find_blanks())]
    dtype = torch.promote_types(input.dtype, other.dtype)
    blanks: Any = (lambda at: sum(source(at).to(dtype) for source in sources)) if sources else None
    if input._index is other._index:
        return input._with_values(input._tracked() + other._tracked(), "AddBackward0", blanks)
    indices, values = zip(_covering(input, other), _covering(other, input), strict=True)
    total = SparseTensor(
        torch.cat(indices, 1), torch.cat(values), input.shape, node="AddBackward0", blanks=blanks
    )
    # Merging waits for the GPU, so it is put off unless it is promised or the entries pile up.
    promised = input._coalesced and other._coalesced
    if promised or total._nnz() > input.shape[: input.sparse_dim()].numel():
        total = total.coalesce()._coalesced_(promised)
        runtime.name_grad_fn(total._entries, "AddBackward0")
    return total


def _add_to_dense_(dense: Tensor, other: SparseTensor) -> Tensor:
    _check_alike("add", dense, other)
    if not torch.can_cast(other.dtype, dense.dtype):
        raise RuntimeError(f"Can't convert result type {other.dtype._label} to output {dense.dtype._label}")
    if other._find_blanks():
        return dense.add_(other.to_dense(masked_grad=False))
    return add_at_(dense, other._index, other._tracked().to(dense.dtype))


@handles("add", mixed=True)
def add(input: Any, other: Any, *, alpha: Any = 1) -> Tensor:
    if not is_sparse(other):
        raise RuntimeError("add(sparse, dense) is not supported. Use add(dense, sparse) instead.")
    other = _scaled(other, alpha)
    if is_sparse(input):
        _check_alike("add", input, other)
        return _sparse_sum(input, other)
    dense = torch.as_tensor(input)
    total = _add_to_dense_(dense.to(torch.promote_types(dense.dtype, other.dtype), copy=True), other)
    return runtime.name_grad_fn(total, "AddBackward0")


@handles("add_", mixed=True)
def add_(input: Tensor, other: Any, legacy_other: Any = None, *, alpha: Any = 1) -> Tensor:
    if legacy_other is not None:  # `add_(alpha, other)`
        alpha, other = other, legacy_other
    if not is_sparse(input):
        return _add_to_dense_(input, _scaled(other, alpha))
    return input._become(_fitted(input, add(input, other, alpha=alpha)))


handles("sub", "subtract", mixed=True)(lambda input, other, *, alpha=1: add(input, other, alpha=-alpha))
handles("sub_", "subtract_", mixed=True)(lambda input, other, *, alpha=1: add_(input, other, alpha=-alpha))
handles("__rsub__", mixed=True)(lambda input, other: add(other, input, alpha=-1))


def _sparse_product(input: SparseTensor, other: SparseTensor) -> SparseTensor:
    _check_alike("mul", input, other)
    (left, ours), (right, theirs) = _covering(input.coalesce(), other), _covering(other.coalesce(), input)
    in_left, in_right = matches(flat_positions(left, input.shape), flat_positions(right, input.shape))
    values = ours[in_left] * theirs[in_right]
    product = SparseTensor(left[:, in_left], values, input.shape).coalesce()
    runtime.name_grad_fn(product._entries, "MulBackward0")
    return product


@handles("mul", "multiply", mixed=True)
def mul(input: Any, other: Any) -> SparseTensor:
    sparse, factor = (input, other) if is_sparse(input) else (other, input)
    if is_sparse(factor):
        return _sparse_product(sparse, factor)
    if _is_number(factor):
        return sparse._mapped(lambda values: values * factor, "MulBackward0")
    if torch.broadcast_shapes(sparse.shape, factor.shape) != sparse.shape:
        raise unsupported("Broadcasting to a larger shape")
    blanks, rank = sparse._find_blanks(), sparse.dim()
    return sparse._with_values(
        sparse._tracked() * elements_at(factor, sparse._index, rank),
        "MulBackward0",
        blanks and (lambda at: blanks(at) * (factor if at is None else elements_at(factor, at, rank))),
    )


@handles("div", "divide", "true_divide", mixed=True)
def div(input: SparseTensor, other: Any, *, rounding_mode: str | None = None) -> SparseTensor:
    if not _is_number(other):
        raise RuntimeError(
            "Sparse division requires a scalar or zero-dim dense tensor divisor "
            f"(got shape {list(other.shape)} for divisor)"
        )
    if rounding_mode is not None:
        return _of_each("div", input, other, rounding_mode=rounding_mode)
    return input._mapped(lambda values: values / other, "DivBackward0")


@handles("neg", "negative")
def neg(input: SparseTensor) -> SparseTensor:
    return input._mapped(torch.neg, "NegBackward0")


def _of_each(name: str, input: SparseTensor, *args: Any, **keywords: Any) -> SparseTensor:
    merged = input.coalesce()
    return merged._with_values(getattr(merged._tracked(), name)(*args, **keywords))


@handles("pow")
def power(input: SparseTensor, exponent: Any) -> SparseTensor:
    if isinstance(exponent, Tensor):
        raise unsupported("`pow` with a tensor as exponent")
    if exponent == 0:
        raise RuntimeError(
            "pow: cannot raise to zeroth power on sparse tensor; it would make the result tensor dense"
        )
    return _of_each("pow", input, exponent)


def _fitted(input: SparseTensor, result: Tensor) -> Any:
    if not torch.can_cast(result.dtype, input.dtype):
        raise RuntimeError(
            f"result type {result.dtype._label} can't be cast to the desired output type {input.dtype._label}"
        )
    return result.to(input.dtype)


@handles("mul_", "multiply_", mixed=True)
def mul_(input: Tensor, other: Any) -> Tensor:
    if not is_sparse(input):
        raise unsupported("`mul_` of a dense tensor")
    return input._become(_fitted(input, mul(input, other)))


def _overwrite_values(input: SparseTensor, result: SparseTensor) -> SparseTensor:
    """Unlike `mul_` and `add_`, in PyTorch too, this reaches the tensors that share the values."""
    if result._index is not input._index or result.requires_grad:
        return input._become(_fitted(input, result))
    input._entries.copy_(_fitted(input, result)._entries)
    return input


@handles("relu")
def relu(input: SparseTensor, inplace: bool = False) -> SparseTensor:
    result = _of_each("relu", input)
    return _overwrite_values(input, result) if inplace else result


@handles("dropout")
def dropout(input: SparseTensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    if training and p:
        raise unsupported("`dropout` while training")
    return input


handles("div_", "divide_")(lambda input, other, **how: _overwrite_values(input, div(input, other, **how)))
handles("neg_")(lambda input: _overwrite_values(input, neg(input)))
for _name in _ZERO_AT_ZERO.split():
    handles(_name)(functools.partial(_of_each, _name))
