"""Attention and recurrent layers."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .table import along, integers, node, nodes, require, rule, traced

# ONNX's op, and where each of its gates is among PyTorch's.
_RECURRENT = {
    "LSTM": ("LSTM", (0, 3, 1, 2)),
    "GRU": ("GRU", (1, 0, 2)),
    "RNN_TANH": ("RNN", (0,)),
    "RNN_RELU": ("RNN", (0,)),
}
_WEIGHTS_OF_A_LAYER = 5


@rule("additive_mask")
def _additive_mask(mask: Tensor, dtype: torch.dtype, name: str = "") -> Tensor:
    return mask if mask.is_floating_point() else torch.where(mask, -math.inf, 0.0).to(dtype)


def _weights(
    query: Tensor, key: Tensor, mask: Tensor | None, is_causal: bool, scale: Any, zeros: bool
) -> Tensor:
    """With `zeros`, a query that may see no key attends to nothing, and otherwise gives NaN."""
    scores = query @ key.transpose(-2, -1) * (query.shape[-1] ** -0.5 if scale is None else scale)
    if is_causal:
        rows, columns = (traced(torch.arange, size) for size in scores.shape[-2:])
        scores = scores.masked_fill(columns > rows[:, None], -math.inf)
    if mask is None:
        return scores.softmax(-1)
    scores = scores + mask if mask.is_floating_point() else torch.where(mask, scores, -math.inf)
    weights = scores.softmax(-1).to(query.dtype)
    return weights.masked_fill(scores.amax(-1, keepdim=True) == -math.inf, 0) if zeros else weights


@rule("scaled_dot_product_attention")
def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: Any = None,
    enable_gqa: bool = False,
) -> Tensor:
    if enable_gqa:
        key, value = (one.repeat_interleave(query.shape[-3] // one.shape[-3], -3) for one in (key, value))
    return F.dropout(_weights(query, key, attn_mask, is_causal, scale, zeros=True), dropout_p) @ value


@rule("multi_head_attention_forward")
def _multi_head_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Any,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    *,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    weights = (
        (q_proj_weight, k_proj_weight, v_proj_weight) if use_separate_proj_weight else in_proj_weight.chunk(3)
    )
    biases = [None] * 3 if in_proj_bias is None else in_proj_bias.chunk(3)
    is_batched = query.ndim == 3

    def by_head(input: Tensor, weight: Any, bias: Tensor | None, extra: Tensor | None) -> Tensor:
        """As (batch, heads, length, features)."""
        projected = F.linear(input if is_batched else input[:, None], weight, bias)
        if extra is not None:
            projected = torch.cat([projected, extra.expand(1, projected.shape[1], -1)])
        return projected.unflatten(2, (num_heads, embed_dim_to_check // num_heads)).permute(1, 2, 0, 3)

    queries, keys, values = map(by_head, (query, key, value), weights, biases, (None, bias_k, bias_v))
    if add_zero_attn:
        keys, values = (F.pad(one, (0, 0, 0, 1)) for one in (keys, values))

    # PyTorch trusts the hint, and so never looks at the mask, exactly when this holds.
    is_causal = is_causal and key_padding_mask is None and not need_weights
    mask = None
    if attn_mask is not None and not is_causal:
        mask = _additive_mask(attn_mask, query.dtype)
        mask = mask.unflatten(0, (-1, num_heads)) if mask.ndim == 3 else mask
    if key_padding_mask is not None:
        padding = _additive_mask(key_padding_mask, query.dtype)[..., None, None, :]
        mask = padding if mask is None else mask + padding
    if mask is not None and (added := int(add_zero_attn) + (bias_k is not None)):
        mask = F.pad(mask, (0, added))

    shares = F.dropout(_weights(queries, keys, mask, is_causal, None, not need_weights), dropout_p, training)
    output = F.linear((shares @ values).permute(2, 0, 1, 3).flatten(2), out_proj_weight, out_proj_bias)
    reported = shares.mean(1) if average_attn_weights else shares
    if not is_batched:
        output, reported = output[:, 0], reported[0]
    return output, reported if need_weights else None


def _blank_layers(input: Tensor, batch_first: bool, states: list[Tensor], *settings: Any) -> list[Tensor]:
    """The op itself would take a turn for each step of the sequence."""
    _, _, bidirectional, _ = settings
    features = states[0].shape[-1] * (1 + bidirectional)
    return [input.new_empty(*input.shape[:2], features), *map(torch.empty_like, states)]


@rule("recurrent_layers", stand_in=_blank_layers)
def _recurrent_layers(
    input: Tensor,
    batch_first: bool,
    states: list[Tensor],
    weights: Any,
    mode: str,
    bidirectional: bool,
    dropout: float,
) -> list[Any]:
    require(weights[_WEIGHTS_OF_A_LAYER - 1] is None, "`proj_size`")
    require(not dropout, "dropout between layers, in training mode,")
    (op, gates), directions = _RECURRENT[mode], 1 + bidirectional
    options: dict[str, Any] = {
        "hidden_size": states[0].shape[-1],
        "direction": "bidirectional" if bidirectional else "forward",
    }
    if mode == "GRU":
        options["linear_before_reset"] = 1
    if mode == "RNN_RELU":
        options["activations"] = ["Relu"] * directions

    def stacked(first: int, kind: int) -> Tensor:
        """One kind of weight of a layer's directions, with the gates in ONNX's order."""
        chunks = [
            one.chunk(len(gates)) for one in weights[kind::_WEIGHTS_OF_A_LAYER][first : first + directions]
        ]
        return torch.stack([torch.cat([parts[gate] for gate in gates]) for parts in chunks])

    steps: Any = input.transpose(0, 1) if batch_first else input
    finals = []
    for first in range(0, len(weights) // _WEIGHTS_OF_A_LAYER, directions):
        bias = None if weights[2] is None else torch.cat([stacked(first, 2), stacked(first, 3)], 1)
        initial = [state[first : first + directions] for state in states]
        given = steps, stacked(first, 0), stacked(first, 1), bias, None, *initial
        hidden, *last = nodes(op, *given, outputs=1 + len(states), **options)
        steps = node("Reshape", node("Transpose", hidden, perm=[0, 2, 1, 3]), integers([0, 0, -1]))
        finals.append(last)
    output = node("Transpose", steps, perm=[1, 0, 2]) if batch_first else steps
    return [output, *(node("Concat", *layers, axis=0) for layers in zip(*finals, strict=True))]


@rule("recurrent_cell")
def _recurrent_cell(input: Tensor, states: list[Tensor], weights: Any, mode: str) -> list[Any]:
    layer = _recurrent_layers(
        input[None], False, [state[None] for state in states], [*weights, None], mode, False, 0
    )
    return [along("Squeeze", state, [0]) for state in layer[1:]]
