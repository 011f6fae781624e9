"""The Vision Transformer (Dosovitskiy and others, 2020)."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from ..ops import Layer
from ._registry import builder
from ._weights import weights_enum

__all__ = ["ViT_B_16_Weights", "ViT_B_32_Weights", "VisionTransformer", "vit_b_16", "vit_b_32"]

_LAYER_NORM = functools.partial(nn.LayerNorm, eps=1e-6)


class MLPBlock(nn.Sequential):
    def __init__(self, in_dim: int, mlp_dim: int, dropout: float) -> None:
        super().__init__(
            nn.Linear(in_dim, mlp_dim),
            nn.GELU(),
            nn.Dropout(dropout),
            nn.Linear(mlp_dim, in_dim),
            nn.Dropout(dropout),
        )
        for layer in (self[0], self[3]):
            nn.init.xavier_uniform_(layer.weight)
            nn.init.normal_(layer.bias, std=1e-6)

    def _load_from_state_dict(self, state_dict: dict[str, torch.Tensor], prefix: str, *args: Any) -> None:
        # torchvision's published checkpoints still have these older names.
        for old, new in (("linear_1.", "0."), ("linear_2.", "3.")):
            for key in [key for key in state_dict if key.startswith(prefix + old)]:
                state_dict[key.replace(prefix + old, prefix + new)] = state_dict.pop(key)
        super()._load_from_state_dict(state_dict, prefix, *args)


class EncoderBlock(nn.Module):
    """Self-attention and an MLP, each after a norm and each added to its input."""

    def __init__(
        self,
        num_heads: int,
        hidden_dim: int,
        mlp_dim: int,
        dropout: float,
        attention_dropout: float,
        norm_layer: Layer = _LAYER_NORM,
    ) -> None:
        super().__init__()
        self.num_heads = num_heads
        self.ln_1 = norm_layer(hidden_dim)
        self.self_attention = nn.MultiheadAttention(
            hidden_dim, num_heads, attention_dropout, batch_first=True
        )
        self.dropout = nn.Dropout(dropout)
        self.ln_2 = norm_layer(hidden_dim)
        self.mlp = MLPBlock(hidden_dim, mlp_dim, dropout)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        normed = self.ln_1(x)
        x = x + self.dropout(self.self_attention(normed, normed, normed, need_weights=False)[0])
        return x + self.mlp(self.ln_2(x))


class Encoder(nn.Module):
    """Adds learned positions to the tokens, and passes them through the blocks."""

    def __init__(
        self,
        tokens: int,
        hidden_dim: int,
        num_layers: int,
        block: Callable[[], nn.Module],
        dropout: float,
        norm: Layer,
    ) -> None:
        super().__init__()
        self.pos_embedding = nn.Parameter(torch.empty(1, tokens, hidden_dim).normal_(std=0.02))
        self.dropout = nn.Dropout(dropout)
        self.layers = nn.Sequential()
        for number in range(num_layers):
            self.layers.add_module(f"encoder_layer_{number}", block())
        self.ln = norm(hidden_dim)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.ln(self.layers(self.dropout(x + self.pos_embedding)))


def _draw_by_fan_in(layer: nn.Module) -> None:
    nn.init.trunc_normal_(layer.weight, std=math.sqrt(1 / layer.weight[0].numel()))
    nn.init.zeros_(layer.bias)


class VisionTransformer(nn.Module):
    """Reads an image as a sequence of patches, and classifies it by one more token put in front."""

    def __init__(
        self,
        image_size: int,
        patch_size: int,
        num_layers: int,
        num_heads: int,
        hidden_dim: int,
        mlp_dim: int,
        dropout: float = 0.0,
        attention_dropout: float = 0.0,
        num_classes: int = 1000,
        representation_size: int | None = None,
        norm_layer: Layer = _LAYER_NORM,
    ) -> None:
        super().__init__()
        if image_size % patch_size:
            raise AssertionError("Input shape indivisible by patch size!")
        self.image_size, self.patch_size, self.num_classes = image_size, patch_size, num_classes
        self.hidden_dim, self.mlp_dim, self.seq_length = (
            hidden_dim,
            mlp_dim,
            (image_size // patch_size) ** 2 + 1,
        )
        self.conv_proj = nn.Conv2d(3, hidden_dim, patch_size, stride=patch_size)
        self.class_token = nn.Parameter(torch.zeros(1, 1, hidden_dim))
        block = functools.partial(
            EncoderBlock, num_heads, hidden_dim, mlp_dim, dropout, attention_dropout, norm_layer
        )
        self.encoder = Encoder(self.seq_length, hidden_dim, num_layers, block, dropout, norm_layer)
        self.heads = nn.Sequential()
        if representation_size:
            self.heads.pre_logits, self.heads.act = nn.Linear(hidden_dim, representation_size), nn.Tanh()
        self.heads.head = nn.Linear(representation_size or hidden_dim, num_classes)
        _draw_by_fan_in(self.conv_proj)
        if representation_size:
            _draw_by_fan_in(self.heads.pre_logits)
        nn.init.zeros_(self.heads.head.weight)
        nn.init.zeros_(self.heads.head.bias)

    def _process_input(self, x: torch.Tensor) -> torch.Tensor:
        for side, length in zip(("height", "width"), x.shape[-2:], strict=True):
            if length != self.image_size:
                raise AssertionError(f"Wrong image {side}! Expected {self.image_size} but got {length}!")
        return self.conv_proj(x).flatten(2).transpose(1, 2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        tokens = torch.cat([self.class_token.expand(len(x), -1, -1), self._process_input(x)], 1)
        return self.heads(self.encoder(tokens)[:, 0])


_BASE = {"image_size": 224, "num_layers": 12, "num_heads": 12, "hidden_dim": 768, "mlp_dim": 3072}

ViT_B_16_Weights, ViT_B_32_Weights = weights_enum("ViT_B_16_Weights"), weights_enum("ViT_B_32_Weights")
vit_b_16 = builder("vit_b_16", ViT_B_16_Weights, VisionTransformer, patch_size=16, **_BASE)
vit_b_32 = builder("vit_b_32", ViT_B_32_Weights, VisionTransformer, patch_size=32, **_BASE)
