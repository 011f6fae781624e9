"""Ops on each element: arithmetic, comparisons, activations and random draws."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..errors import Unsupported
from ..graph import Value
from .table import cast, listed, node, opset, require, require_opset, rule, traced, typed, widened

_BOOL = torch.bool


def _compute(op: str, out: Tensor, *operands: Any, **attributes: Any) -> Value:
    # PyTorch does not round a number to float16 before it computes with it.
    has_number = not all(isinstance(one, Tensor) for one in operands)
    dtype = torch.float32 if has_number and out.dtype is torch.float16 else widened(out.dtype)
    return cast(node(op, *(typed(one, dtype) for one in operands), **attributes), dtype, out.dtype)


def _unary(names: str, op: str) -> None:
    rule(names)(lambda out, input, inplace=False: _compute(op, out, input))


for _op in ("Abs", "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cos", "Cosh", "Erf", "Exp", "Log"):
    _unary(_op.lower(), _op)
for _op in ("Neg", "Reciprocal", "Selu", "Sigmoid", "Sign", "Sin", "Sinh", "Softsign", "Sqrt", "Tan", "Tanh"):
    _unary(_op.lower(), _op)

_COMPOSITES: dict[str, Callable[..., Any]] = {
    "rsqrt": lambda input: input.sqrt().reciprocal(),
    "square": lambda input: input * input,
    "exp2": lambda input: 2.0**input,
    "log2": lambda input: input.log() / math.log(2),
    "log10": lambda input: input.log() / math.log(10),
    "trunc": lambda input: torch.where(input < 0, input.ceil(), input.floor()),
    "frac": lambda input: input - input.trunc(),
    "isnan": lambda input: input != input,
    "isinf": lambda input: input.abs() == math.inf,
    "isfinite": lambda input: input.abs() < math.inf,
    "lerp": lambda input, end, weight: input + weight * (end - input),
    "addcmul": lambda input, tensor1, tensor2, *, value=1: input + value * tensor1 * tensor2,
    "addcdiv": lambda input, tensor1, tensor2, *, value=1: input + value * tensor1 / tensor2,
    "clamp_min": lambda input, min: input.clamp(min=min),
    "clamp_max": lambda input, max: input.clamp(max=max),
    "hardtanh": lambda input, min_val=-1.0, max_val=1.0, inplace=False: input.clamp(min_val, max_val),
    "relu6": lambda input, inplace=False: input.clamp(0, 6),
    "silu": lambda input, inplace=False: input * input.sigmoid(),
    "mish": lambda input, inplace=False: input * F.softplus(input).tanh(),
    "hardswish": lambda input, inplace=False: input * F.hardsigmoid(input),
    "hardsigmoid": lambda input, inplace=False: node("HardSigmoid", input, alpha=1 / 6, beta=0.5),
    "logsigmoid": lambda input: -F.softplus(-input),
    "tanhshrink": lambda input: input - input.tanh(),
    "hardshrink": lambda input, lambd=0.5: input.masked_fill(input.abs() <= lambd, 0),
    "softshrink": lambda input, lambd=0.5: input - input.clamp(-lambd, lambd),
    "threshold": lambda input, threshold, value, inplace=False: input.masked_fill(input <= threshold, value),
    "leaky_relu": lambda input, negative_slope=0.01, inplace=False: node(
        "LeakyRelu", input, alpha=float(negative_slope)
    ),
    "elu": lambda input, alpha=1.0, inplace=False: node("Elu", input, alpha=float(alpha)),
    "celu": lambda input, alpha=1.0, inplace=False: torch.where(
        input > 0, input, alpha * (input / alpha).expm1()
    ),
}
for _name, _function in _COMPOSITES.items():
    rule(_name)(_function)


@rule("log1p")
def _log1p(input: Tensor) -> Tensor:
    """The quotient undoes the rounding of the sum, which would lose a small input."""
    total = 1.0 + input
    corrected = torch.where(total == math.inf, total, total.log() * (input / (total - 1)))
    return torch.where(total == 1, input, corrected)


@rule("expm1")
def _expm1(input: Tensor) -> Tensor:
    return (input / 2).tanh() * (input.exp() + 1)


def _rounding(name: str) -> None:
    def translate(input: Tensor, *, decimals: int = 0) -> Any:
        require(not decimals, "rounding to decimals")
        return node(name.title(), input) if input.is_floating_point() else input

    rule(name)(translate)


for _name in ("floor", "ceil", "round"):
    _rounding(_name)


@rule("add")
def _add(out: Tensor, input: Any, other: Any, *, alpha: Any = 1) -> Value:
    return _compute("Add", out, input, other if alpha == 1 else other * alpha)


@rule("sub subtract")
def _sub(out: Tensor, input: Any, other: Any, *, alpha: Any = 1) -> Value:
    return _compute("Sub", out, input, other if alpha == 1 else other * alpha)


@rule("mul multiply")
def _mul(out: Tensor, input: Any, other: Any) -> Value:
    return _compute("Mul", out, input, other)


@rule("div divide true_divide")
def _div(out: Tensor, input: Any, other: Any, *, rounding_mode: str | None = None) -> Any:
    if rounding_mode == "floor":
        return _floor_divide(out, input, other)
    if rounding_mode == "trunc" and out.is_floating_point():
        return (input / other).trunc()
    return _compute("Div", out, input, other)


@rule("floor_divide")
def _floor_divide(out: Tensor, input: Any, other: Any) -> Any:
    multiple = input - input % other
    return (multiple / other).round() if out.is_floating_point() else _compute("Div", out, multiple, other)


@rule("fmod")
def _fmod(out: Tensor, input: Any, other: Any) -> Value:
    return _compute("Mod", out, input, other, fmod=1)


@rule("remainder")
def _remainder(out: Tensor, input: Any, other: Any) -> Any:
    if not out.is_floating_point():
        return _compute("Mod", out, input, other)
    rest = torch.fmod(input, other)
    return torch.where(rest.sign() * other < 0, rest + other, rest)


@rule("pow")
def _pow(out: Tensor, input: Any, exponent: Any) -> Value:
    if not out.is_floating_point():
        require_opset(12)
    return _compute("Pow", out, input, exponent)


def _reflected(name: str, forward: Callable[..., Any]) -> None:
    rule(name)(lambda out, input, other: forward(out, other, input))


_reflected("__rsub__ rsub", _sub)
_reflected("__rtruediv__", _div)
_reflected("__rfloordiv__", _floor_divide)
_reflected("__rmod__", _remainder)
_reflected("__rpow__", _pow)


def _compare(op: str, input: Any, other: Any) -> Value:
    dtype = widened(torch.result_type(input, other))
    return node(op, typed(input, dtype), typed(other, dtype))


def _or_equal(op: str, input: Any, other: Any) -> Value:
    if opset() >= 12:
        return _compare(f"{op}OrEqual", input, other)
    return node("Or", _compare(op, input, other), _compare("Equal", input, other))


rule("eq")(lambda input, other: _compare("Equal", input, other))
rule("ne not_equal")(lambda input, other: node("Not", _compare("Equal", input, other)))
rule("lt less")(lambda input, other: _compare("Less", input, other))
rule("gt greater")(lambda input, other: _compare("Greater", input, other))
rule("le less_equal")(lambda input, other: _or_equal("Less", input, other))
rule("ge greater_equal")(lambda input, other: _or_equal("Greater", input, other))


def _logical(op: str) -> None:
    def on_truth(input: Any, other: Any = None) -> Value:
        return node(op, *(typed(one, _BOOL) for one in (input, other) if one is not None))

    def on_bits(out: Tensor, input: Any, other: Any = None) -> Value:
        if out.dtype is _BOOL:
            return on_truth(input, other)
        require_opset(18)
        return _compute(f"Bitwise{op}", out, *(one for one in (input, other) if one is not None))

    rule(f"logical_{op.lower()}")(on_truth)
    rule(f"bitwise_{op.lower()} __r{op.lower()}__")(on_bits)


for _op in ("And", "Or", "Xor", "Not"):
    _logical(_op)


@rule("where")
def _choose(out: Tensor, condition: Tensor, input: Any, other: Any) -> Value:
    dtype = widened(out.dtype)
    chosen = node("Where", typed(condition, _BOOL), typed(input, dtype), typed(other, dtype))
    return cast(chosen, dtype, out.dtype)


rule("masked_fill")(lambda out, input, mask, value: _choose(out, mask, value, input))


@rule("maximum")
def _maximum(out: Tensor, input: Tensor, other: Any) -> Value:
    if out.is_floating_point():
        return _compute("Max", out, input, other)
    return _choose(out, input > other, input, other)


@rule("minimum")
def _minimum(out: Tensor, input: Tensor, other: Any) -> Value:
    if out.is_floating_point():
        return _compute("Min", out, input, other)
    return _choose(out, input < other, input, other)


@rule("clamp clip")
def _clamp(out: Tensor, input: Tensor, min: Any = None, max: Any = None) -> Any:
    if out.is_floating_point() and isinstance(min, (int, float)) and isinstance(max, (int, float)):
        return _compute("Clip", out, input, min, max)
    if min is not None and max is not None:
        return input.clamp(min=min).clamp(max=max)
    return _minimum(out, input, max) if min is None else _maximum(out, input, min)


@rule("nan_to_num")
def _nan_to_num(input: Tensor, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Tensor:
    if not input.is_floating_point():
        return input
    most = torch.finfo(input.dtype).max
    result = input.masked_fill(input.isnan(), nan or 0.0)
    result = result.masked_fill(input == math.inf, most if posinf is None else posinf)
    return result.masked_fill(input == -math.inf, -most if neginf is None else neginf)


@rule("relu")
def _relu(input: Tensor, inplace: bool = False) -> Any:
    return node("Relu", input) if input.is_floating_point() else input.clamp(min=0)


@rule("prelu")
def _prelu(input: Tensor, weight: Tensor) -> Value:
    return node("PRelu", input, weight.reshape([-1] + [1] * (input.ndim - 2)))


@rule("softplus")
def _softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Any:
    scaled = input if beta == 1 else input * beta
    smooth = node("Div", node("Softplus", scaled), typed(beta, input.dtype))
    return node("Where", scaled > threshold, input, smooth)


@rule("gelu")
def _gelu(input: Tensor, approximate: str = "none") -> Any:
    if opset() >= 20:
        return node("Gelu", input, approximate=approximate)
    if approximate == "tanh":
        return 0.5 * input * (1 + (math.sqrt(2 / math.pi) * (input + 0.044715 * input**3)).tanh())
    return input * (1 + (input / math.sqrt(2)).erf()) * 0.5


@rule("glu")
def _glu(input: Tensor, dim: int = -1) -> Tensor:
    values, gates = input.chunk(2, dim)
    return values * gates.sigmoid()


def _drawn(op: str, out: Tensor, template: Tensor) -> Value:
    if opset() > 21:
        raise Unsupported("it needs opset_version=21 or earlier, since ONNX Runtime has no later random ops.")
    return cast(node(op, template, dtype=torch.float32), torch.float32, out.dtype)


def _random(name: str, op: str) -> None:
    rule(f"{name}_like")(lambda out, input, *, dtype=None: _drawn(op, out, input.float()))
    rule(name)(
        lambda out, *sizes, size=(), dtype=None: _drawn(op, out, traced(torch.zeros, listed(sizes or size)))
    )


_random("rand", "RandomUniformLike")
_random("randn", "RandomNormalLike")
rule("normal_")(lambda input, mean=0, std=1: torch.randn_like(input) * std + mean)
rule("uniform_")(lambda input, from_=0, to=1: torch.rand_like(input) * (to - from_) + from_)


@rule("F.dropout")
def _dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Not ONNX's `Dropout`, which runtimes take out of a graph."""
    if not training or p == 0:
        return input
    return input * (torch.rand_like(input) >= p) * (1 / (1 - p) if p < 1 else 0)


rule("dropout")(lambda input, p, train: _dropout(input, p, train))


def _only_in_evaluation(names: str, trains_by_default: bool) -> None:
    def translate(
        input: Tensor, p: float = 0.5, training: bool = trains_by_default, inplace: bool = False
    ) -> Tensor:
        require(not training or p == 0, "its training mode")
        return input

    rule(names)(translate)


_only_in_evaluation("dropout1d dropout2d dropout3d", True)
_only_in_evaluation("alpha_dropout feature_alpha_dropout", False)
