"""Recurrent layers and their cells."""

import numbers
import warnings
from collections.abc import Sequence
from typing import Any

import torch

from ..._core.forwarding import runtime
from ..._core.overriding import overridable
from ..._tensor import Tensor
from .. import init
from ..parameter import Parameter
from ..utils.rnn import PackedSequence
from .module import Module

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNBase", "RNNCell", "RNNCellBase"]

_GATES = {"RNN_TANH": 1, "RNN_RELU": 1, "GRU": 3, "LSTM": 4}
_SIMPLE_MODES = {"tanh": "RNN_TANH", "relu": "RNN_RELU"}
_WEIGHT_KINDS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh", "weight_hr")

_layers, _cell = overridable(runtime.recurrent_layers), overridable(runtime.recurrent_cell)
_packed_layers = overridable(runtime.packed_recurrent_layers)


def _empty(shape: tuple[int, ...], device: Any, dtype: Any) -> Parameter:
    return Parameter(torch.empty(shape, device=device, dtype=dtype))


def _fill_uniformly(module: Module, hidden_size: int) -> None:
    bound = hidden_size**-0.5 if hidden_size > 0 else 0
    for weight in module.parameters():
        init.uniform_(weight, -bound, bound)


def _describe(module: Any, **defaults: Any) -> str:
    changed = [
        f"{name}={getattr(module, name)}"
        for name, default in defaults.items()
        if getattr(module, name, default) != default
    ]
    return ", ".join([f"{module.input_size}, {module.hidden_size}", *changed])


def _check_type(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} should be of type {kind.__name__}, got: {type(value).__name__}")


class RNNBase(Module):
    """What `RNN`, `LSTM` and `GRU` share: their parameters, their checks and their forward pass."""

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.mode = mode
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.num_layers = num_layers
        self.bias = bias
        self.batch_first = batch_first
        self.dropout = float(dropout)
        self.bidirectional = bidirectional
        self.proj_size = proj_size
        self._check_settings(dropout)

        rows, output_size = _GATES[mode] * hidden_size, proj_size or hidden_size
        self._all_weights: list[list[str]] = []
        for position, suffix in enumerate(self._suffixes()):
            features = input_size if position < self._directions else output_size * self._directions
            shapes: dict[str, tuple[int, ...]] = {
                "weight_ih": (rows, features),
                "weight_hh": (rows, output_size),
            }
            if bias:
                shapes.update(bias_ih=(rows,), bias_hh=(rows,))
            if proj_size:
                shapes.update(weight_hr=(proj_size, hidden_size))
            for kind, shape in shapes.items():
                setattr(self, kind + suffix, _empty(shape, device, dtype))
            self._all_weights.append([kind + suffix for kind in shapes])
        self._flat_weights_names = [name for names in self._all_weights for name in names]
        self.reset_parameters()

    def _check_settings(self, dropout: float) -> None:
        if isinstance(dropout, bool) or not isinstance(dropout, numbers.Number) or not 0 <= self.dropout <= 1:
            raise ValueError(
                "dropout should be a number in range [0, 1] "
                "representing the probability of an element being zeroed"
            )
        if self.dropout > 0 and self.num_layers == 1:
            warnings.warn(
                f"dropout={dropout} has no effect with num_layers=1: it acts between layers", stacklevel=4
            )
        for name, kind in (("bias", bool), ("batch_first", bool), ("input_size", int), ("hidden_size", int)):
            _check_type(name, getattr(self, name), kind)
        for name in ("input_size", "hidden_size", "num_layers"):
            if getattr(self, name) <= 0:
                raise ValueError(f"{name} must be greater than zero")
        if self.mode not in _GATES:
            raise ValueError(f"Unrecognized RNN mode: {self.mode}")
        if self.proj_size and self.mode != "LSTM":
            raise ValueError("proj_size argument is only supported for LSTM, not RNN or GRU")
        if self.proj_size < 0:
            raise ValueError("proj_size should be a positive integer or zero to disable projections")
        if self.proj_size >= self.hidden_size:
            raise ValueError("proj_size has to be smaller than hidden_size")

    @property
    def _directions(self) -> int:
        return 2 if self.bidirectional else 1

    def _suffixes(self) -> list[str]:
        directions = ("", "_reverse")[: self._directions]
        return [f"_l{layer}{direction}" for layer in range(self.num_layers) for direction in directions]

    @property
    def all_weights(self) -> list[list[Parameter]]:
        return [[getattr(self, name) for name in names] for names in self._all_weights]

    def reset_parameters(self) -> None:
        _fill_uniformly(self, self.hidden_size)

    def flatten_parameters(self) -> None:
        """Does nothing: it only matters to cuDNN."""

    def __getstate__(self) -> dict[str, Any]:
        # PyTorch cannot unpickle a recurrent layer without this list.
        return {**self.__dict__, "_flat_weights": [getattr(self, name) for name in self._flat_weights_names]}

    def forward(self, input: Tensor | PackedSequence, hx: Any = None) -> tuple[Any, Any]:
        states = None if hx is None else [hx[0], hx[1]] if self.mode == "LSTM" else [hx]
        output: Tensor | PackedSequence
        if isinstance(input, PackedSequence):
            output, finals = self._run_packed(input, states)
        else:
            output, finals = self._run_padded(input, states)
        return output, tuple(finals) if self.mode == "LSTM" else finals[0]

    def _run_padded(self, input: Tensor, states: list[Tensor] | None) -> tuple[Tensor, list[Tensor]]:
        self._check_ranks(input.dim(), states)
        batch_dim = 0 if self.batch_first else 1
        if input.dim() == 2:
            batch_states = states and [state.unsqueeze(1) for state in states]
            output, finals = self._run_padded(input.unsqueeze(batch_dim), batch_states)
            return output.squeeze(batch_dim), [final.squeeze(1) for final in finals]
        states = self._initial_states(input, input.shape[batch_dim], states)
        output, *finals = _layers(input, self.batch_first, states, *self._settings())
        return output, finals

    def _run_packed(
        self, input: PackedSequence, given: list[Tensor] | None
    ) -> tuple[PackedSequence, list[Tensor]]:
        data, batch_sizes, order, inverse_order = input
        if data.dim() != 2:
            raise RuntimeError(f"input must have 2 dimensions, got {data.dim()}")
        states = self._initial_states(data, int(batch_sizes[0]), given)
        if given and order is not None:
            states = [state.index_select(1, order) for state in states]
        output, *finals = _packed_layers(data, batch_sizes, states, *self._settings())
        if inverse_order is not None:
            finals = [final.index_select(1, inverse_order) for final in finals]
        return PackedSequence(output, batch_sizes, order, inverse_order), finals

    def _settings(self) -> tuple[Any, ...]:
        weights = [
            getattr(self, kind + suffix) if kind + suffix in names else None
            for suffix, names in zip(self._suffixes(), self._all_weights, strict=True)
            for kind in _WEIGHT_KINDS
        ]
        return weights, self.mode, bool(self.bidirectional), self.dropout if self.training else 0.0

    def _check_ranks(self, rank: int, states: list[Tensor] | None) -> None:
        if rank not in (2, 3):
            kind, noun = ("RNN", " tensor") if self.mode.startswith("RNN") else (self.mode, "")
            raise ValueError(f"{kind}: Expected input to be 2D or 3D, got {rank}D{noun} instead")
        if not states or all(state.dim() == rank for state in states):
            return
        ranks = ", ".join(f"{state.dim()}-D" for state in states)
        names, found = ("hx and cx", f"({ranks}) tensors") if len(states) == 2 else ("hx", f"{ranks} tensor")
        kind = "batched" if rank == 3 else "unbatched"
        raise RuntimeError(f"For {kind} {rank}-D input, {names} should also be {rank}-D but got {found}")

    def _initial_states(self, input: Tensor, batch: int, given: list[Tensor] | None) -> list[Tensor]:
        """The given states, once they and the input have been checked, or else zeros."""
        ours, theirs = self.weight_ih_l0.dtype, input.dtype
        if ours != theirs and not torch.is_autocast_enabled("cpu"):
            raise ValueError(
                f"RNN input dtype ({theirs}) does not match weight dtype ({ours}). "
                f"Convert input: input.to({ours}), or convert model: model.to({theirs})"
            )
        if input.shape[-1] != self.input_size:
            raise RuntimeError(
                f"input.size(-1) must be equal to input_size. "
                f"Expected {self.input_size}, got {input.shape[-1]}"
            )
        sizes = {"hidden": self.hidden_size}
        if self.mode == "LSTM":
            sizes = {"hidden[0]": self.proj_size or self.hidden_size, "hidden[1]": self.hidden_size}
        shapes = {name: (self.num_layers * self._directions, batch, size) for name, size in sizes.items()}
        if given is None:
            return [input.new_zeros(shape) for shape in shapes.values()]
        for state, (name, shape) in zip(given, shapes.items(), strict=True):
            if state.shape != shape:
                raise RuntimeError(f"Expected {name} size {shape}, got {list(state.shape)}")
        return given

    def extra_repr(self) -> str:
        return _describe(
            self, proj_size=0, num_layers=1, bias=True, batch_first=False, dropout=0, bidirectional=False
        )


class RNN(RNNBase):
    """Elman layers: `h = tanh(W_ih x + b_ih + W_hh h + b_hh)`. Returns `(output, h_n)`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **keywords: Any,
    ) -> None:
        if nonlinearity not in _SIMPLE_MODES:
            raise ValueError(f"Unknown nonlinearity '{nonlinearity}'. Select from 'tanh' or 'relu'.")
        super().__init__(_SIMPLE_MODES[nonlinearity], input_size, hidden_size, num_layers, *args, **keywords)
        self.nonlinearity = nonlinearity


class LSTM(RNNBase):
    """Long short-term memory layers. Takes an optional `(h_0, c_0)` and returns `(output, (h_n, c_n))`."""

    def __init__(self, input_size: int, hidden_size: int, *args: Any, **keywords: Any) -> None:
        super().__init__("LSTM", input_size, hidden_size, *args, **keywords)


class GRU(RNNBase):
    """Gated recurrent layers. Takes an optional `h_0` and returns `(output, h_n)`."""

    def __init__(self, input_size: int, hidden_size: int, *args: Any, **keywords: Any) -> None:
        super().__init__("GRU", input_size, hidden_size, *args, **keywords)


class RNNCellBase(Module):
    """The parameters of one step, with `num_chunks` gates."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool,
        num_chunks: int,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.bias = bias
        rows = num_chunks * hidden_size
        self.weight_ih = _empty((rows, input_size), device, dtype)
        self.weight_hh = _empty((rows, hidden_size), device, dtype)
        for name in ("bias_ih", "bias_hh"):
            self.register_parameter(name, _empty((rows,), device, dtype) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        _fill_uniformly(self, self.hidden_size)

    def _step(self, mode: str, input: Tensor, given: Sequence[Tensor] | None) -> tuple[Tensor, ...]:
        names = ("hx[0]", "hx[1]") if mode == "LSTM" else ("hidden",)
        for name, tensor in zip(("input", *names), (input, *(() if given is None else given)), strict=False):
            if tensor.dim() not in (1, 2):
                kind = mode.partition("_")[0]
                raise ValueError(f"{kind}Cell: Expected {name} to be 1D or 2D, got {tensor.dim()}D instead")
        if input.dim() == 1:
            batch_states = None if given is None else [state.unsqueeze(0) for state in given]
            return tuple(state.squeeze(0) for state in self._step(mode, input.unsqueeze(0), batch_states))
        states = (
            [input.new_zeros(input.shape[0], self.hidden_size)] * len(names) if given is None else list(given)
        )
        if len(states) != len(names):
            raise RuntimeError("lstm_cell expects two hidden states")
        weights = (self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)
        return _cell(input, states, weights, mode)

    def extra_repr(self) -> str:
        return _describe(self, bias=True, nonlinearity="tanh")


class RNNCell(RNNCellBase):
    """One step of an `RNN`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, _GATES["RNN_TANH"], device, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        if self.nonlinearity not in _SIMPLE_MODES:
            raise RuntimeError(f"Unknown nonlinearity: {self.nonlinearity}")
        return self._step(_SIMPLE_MODES[self.nonlinearity], input, None if hx is None else [hx])[0]


class LSTMCell(RNNCellBase):
    """One step of an `LSTM`: from the input and `(h, c)` to the next `(h, c)`."""

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__(input_size, hidden_size, bias, _GATES["LSTM"], device, dtype)

    def forward(self, input: Tensor, hx: tuple[Tensor, Tensor] | None = None) -> tuple[Tensor, ...]:
        return self._step("LSTM", input, hx)


class GRUCell(RNNCellBase):
    """One step of a `GRU`."""

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__(input_size, hidden_size, bias, _GATES["GRU"], device, dtype)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self._step("GRU", input, None if hx is None else [hx])[0]
