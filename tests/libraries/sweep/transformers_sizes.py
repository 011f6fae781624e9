"""Tiny forms of an architecture. Its default configuration is shrunk by what its settings are called."""

import contextlib
import copy
import pickle
import re
from dataclasses import dataclass

import torch
import transformers

from .transformers_settings import SETTINGS

MOST_WEIGHTS = 16_000_000
VOCABULARY = 128

_LAYERS = re.compile(r"(.*_)?(num_hidden_layers|layers|n_layer|depth|num_blocks)")
_NOT_LAYERS = re.compile(r"num_feat_extract_layers|m[ia][nx]_depth|.*(dense|shared|window|mtp|nextn).*")
_HEADS = re.compile(r".*(heads?|heads_per_stage|nhead)")
_HEAD_SIZE = re.compile(r".*(head_dim|head_size|d_head|dim_head|headdim)|d_kv|kv_channels")
_WIDTH = re.compile(
    r".*(hidden_size|hidden_dim|intermediate|ffn|feed_?forward|_dims?$|channels|_rank|_units|_width|_features$).*"
    r"|dim|d_(model|ff|inner|latents)|dff|dim_ff|n_embd|n_inner|upsample_groups|mamba_d_ssm|.*(embedding|proj|projection|output)_size"
)
_NOT_WIDTH = re.compile(
    r"num_channels|in(put)?_(dim|channels)|.*(position|patch_dim|mel).*|image_.*size|rotary_dim"
)
_LIMITS = {
    r".*(experts_per_tok(en)?|moe_k|top_?k_experts|moe_top_?k|n_groups?)": 2,
    r"topk_group": 1,
    r".*(_experts|expert_num)": 4,
    r".*(vocab(_size)?(_per_layer_input|_base)?|codebook_size|num_embeddings|_labels)": VOCABULARY,
    r"(max_.*position.*embeddings|n_positions|n_ctx|max_seq_len|model_max_length)": 512,
    r"sliding_window(_size)?": 6,
    r"(mamba_)?chunk_size": 8,
    r"mamba_d_state|(ssm_)?state_size|num_queries|two_stage_num_proposals": 12,
}

# What the default configuration leaves for a checkpoint to say.
_UNSET = {
    "num_experts_per_tok": 2,
    "n_routed_experts": 4,
    "n_shared_experts": 1,
    "vocab_size": VOCABULARY,
    "prediction_length": 4,
    "context_length": 8,
    "attn_layer_indices": [1],
}


@dataclass
class Shrinking:
    """Every width becomes `width`, or with a `divisor`, widths keep their proportions."""

    width: int = 0
    heads: int = 0
    divisor: int = 1
    is_shallow: bool = True
    has_small_images: bool = True

    def __call__(self, settings, tokens):
        shrunk = {name: self._setting(str(name), value, settings, tokens) for name, value in settings.items()}
        return _shallow(shrunk) if self.is_shallow else shrunk

    def _setting(self, name, value, settings, tokens):
        if isinstance(value, dict) and not name.startswith(("id2", "label2", "rope_")):
            return self(value, tokens)
        if isinstance(value, (list, tuple)):
            return type(value)(self._setting(name, item, settings, tokens) for item in value)
        if value is None:
            sizes = (
                {"head_dim": self.width // self.heads, "num_key_value_heads": self.heads}
                if self.width
                else {}
            )
            return (_UNSET | sizes).get(name)
        if name in ("backbone", "architecture") and settings.get("model_type") == "timm_backbone":
            return "test_resnet"
        if type(value) is not int:
            return value
        if re.search(r"(token_ids?|token_index|_tokens?_id|_idx)$", name):
            return (
                value if value < VOCABULARY else tokens.setdefault(value, VOCABULARY - 1 - len(tokens) % 64)
            )
        for pattern, limit in _LIMITS.items():
            if re.fullmatch(pattern, name):
                return min(value, limit)
        if name == "image_size" and self.has_small_images:
            patch = settings.get("patch_size")
            return min(value, 4 * patch if isinstance(patch, int) and patch > 8 else 64)
        return self._fixed(name, value, settings) if self.width else self._divided(name, value)

    def _fixed(self, name, value, settings):
        if name == "qk_head_dim":
            return 2 * self.width // self.heads
        if _HEAD_SIZE.fullmatch(name):
            return value and self.width // self.heads
        if _HEADS.fullmatch(name):
            if "mamba" in name:
                return self.heads if "mamba_d_ssm" in settings else 2 * self.heads
            is_grouped = re.search("key_value|kv", name) and value < (
                settings.get("num_attention_heads") or 0
            )
            return min(value, self.heads // 2) if is_grouped else self.heads if value > 1 else value
        if name == "rotary_dim":
            return self.width // self.heads // 2
        return self.width if _is_width(name, value) else value

    def _divided(self, name, value):
        root = int(self.divisor**0.5)
        if _HEAD_SIZE.fullmatch(name) or _HEADS.fullmatch(name):
            return value and max(value // root, 1)
        return max(value // self.divisor, 1) if _is_width(name, value) else value


def _is_width(name, value):
    return value >= 32 and (_WIDTH.fullmatch(name) and not _NOT_WIDTH.fullmatch(name))


def _shallow(settings):
    """Keeps the first layers, as many as it takes to meet every kind."""
    for name, count in list(settings.items()):
        if name == "depths" and isinstance(count, (list, tuple)):
            settings[name] = [min(depth, 2) if type(depth) is int else depth for depth in count]
        if (
            type(count) is not int
            or count <= 4
            or not _LAYERS.fullmatch(str(name))
            or _NOT_LAYERS.fullmatch(name)
        ):
            continue
        lists = {key: value for key, value in settings.items() if isinstance(value, (list, tuple))}
        by_layer = {key: value for key, value in lists.items() if len(value) == count}
        firsts = [kinds.index(kind) for key, kinds in by_layer.items() if "type" in key for kind in kinds]
        kept = max(4, max(firsts, default=0) + 1)
        settings |= {key: value[:kept] for key, value in by_layer.items()} | {name: kept}
        for key in lists.keys() - by_layer.keys():
            if re.search("ind(ex|ic)es|idxs|layer", key) and all(type(index) is int for index in lists[key]):
                settings[key] = list(range(kept))[-len(lists[key]) :] if lists[key] else []
        if "stage_names" in settings:
            settings["out_features"] = None
        if own := settings.get("per_layer_config"):
            settings["per_layer_config"] = {layer: own[layer] for layer in own if int(layer) < kept}
    return settings


SHRINKINGS = [
    Shrinking(64, 4),
    Shrinking(64, 4, is_shallow=False, has_small_images=False),
    Shrinking(256, 2),
    Shrinking(128, 2),
    Shrinking(divisor=16),
    Shrinking(divisor=4),
    Shrinking(divisor=16, is_shallow=False, has_small_images=False),
    Shrinking(),
    Shrinking(is_shallow=False, has_small_images=False),
]


def _overridden(settings, changes):
    for path, value in changes.items():
        *parents, name = path.split(".")
        owner = settings
        for parent in parents:
            owner = owner[parent]
        owner[name] = copy.deepcopy(value)
    return settings


def tiny_models(name, model_class):
    """Each shrunken configuration that builds, pickled before a model has changed it, with that model."""
    config_class = transformers.CONFIG_MAPPING[name]
    for shrink in SHRINKINGS:
        # A shrinking that does not suit an architecture fails in any number of ways.
        with contextlib.suppress(Exception):
            settings = _overridden(shrink(config_class().to_dict(), {}), SETTINGS.get(name, {}))
            config = pickle.dumps(config_class.from_dict(settings))
            with torch.device("meta"):
                plan = model_class(pickle.loads(config))
            if sum(one.numel() for one in (*plan.parameters(), *plan.buffers())) <= MOST_WEIGHTS:
                yield config, model_class(pickle.loads(config)).eval()
