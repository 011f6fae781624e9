"""Inputs for an architecture, guessed from the parameters of its `forward` and from its configuration."""

import contextlib
import inspect

import torch
import transformers

from .transformers_own_inputs import OWN_INPUTS

LENGTH = 8


def _configs(config):
    yield config
    for part in vars(config).values():
        if isinstance(part, transformers.PreTrainedConfig):
            yield from _configs(part)


def _setting(config, *names, default=None):
    """The first of `names` that the configuration or a part of it has."""
    found = (getattr(part, name, None) for name in names for part in _configs(config))
    return next((value for value in found if value is not None), default)


def _first(value):
    return value[0] if isinstance(value, (list, tuple)) else value


def _ids(*shape):
    return torch.randint(4, 20, shape)


def _texts(accepted):
    """A batch whose second row is padded, and then a single row."""
    padded = torch.ones(2, LENGTH, dtype=torch.long)
    padded[1, -2:] = 0
    if "attention_mask" in accepted:
        yield {"input_ids": _ids(2, LENGTH), "attention_mask": padded}
    yield {"input_ids": _ids(1, LENGTH)}


def _images(config, accepted):
    vision = getattr(config, "vision_config", None) or config
    size = _setting(vision, "image_size", "img_size", "input_size", default=64)
    size = tuple(size) if isinstance(size, (list, tuple)) else (size, size)
    patch, channels = (
        _first(_setting(vision, "patch_size", default=16)),
        _setting(vision, "num_channels", default=3),
    )
    frames = _setting(vision, "num_frames", "frames_per_clip", default=2)
    if "pixel_values_videos" in accepted and "pixel_values" not in accepted:
        yield {"pixel_values_videos": torch.randn(1, frames, channels, *size)}
    for grid in {"image_grid_thw", "grid_thw", "image_grid_hw"} & accepted:
        name = "pixel_values" if "pixel_values" in accepted else "hidden_states"
        shape = torch.tensor([[4, 4] if grid.endswith("_hw") else [1, 4, 4]])
        frames = _setting(vision, "temporal_patch_size", "patch_temporal", default=1)
        for each in ([channels * frames * patch**2], [channels, patch, patch]):
            yield {name: torch.randn(16, *each), grid: shape}
    if "pixel_values" not in accepted:
        return
    for grid in {"spatial_shapes"} & accepted:
        mask = {"pixel_attention_mask": torch.ones(1, 16, dtype=torch.long)}
        yield {"pixel_values": torch.randn(1, 16, channels * patch**2), grid: torch.tensor([[4, 4]]), **mask}
    sizes = {"image_sizes": torch.tensor([size])} if "image_sizes" in accepted else {}
    for leading in ((1,), (1, 1), (1, frames)):
        yield {"pixel_values": torch.randn(*leading, channels, *size), **sizes}
    for plain in (size, (128, 128)):
        yield {"pixel_values": torch.randn(1, channels, *plain)}


def _sounds(config, accepted):
    audio = getattr(config, "audio_config", None) or config
    bins = _setting(
        audio,
        "num_mel_bins",
        "feature_projection_input_dim",
        "input_feat_per_channel",
        "feature_size",
        "input_dim",
        default=80,
    )
    if "input_values" in accepted:
        for shape in (
            (1, 4000),
            (1, 1, 4000),
            (1, 6400),
            (1, 1, 6400),
            (1, _setting(audio, "max_length", default=64), bins),
        ):
            yield {"input_values": torch.randn(shape)}
    if "input_features" in accepted:
        frames = 2 * _setting(audio, "max_source_positions", default=32)
        masks = [name for name in ("input_features_mask", "feature_attention_mask") if name in accepted]
        for length, shape in ((64, (1, 64, bins)), (frames, (1, bins, frames))):
            yield {"input_features": torch.randn(shape)} | dict.fromkeys(
                masks[:1], torch.ones(1, length, dtype=torch.long)
            )


def _prompt_for(model, medium, given):
    """Text with as many placeholders as the picture or the sound has features, if the model takes it so."""
    token = _setting(model.config, f"{medium}_token_id", f"{medium}_token_index")
    width = model.get_input_embeddings().embedding_dim
    with torch.no_grad():
        features = getattr(model, f"get_{medium}_features")(**given)
    features = getattr(features, "pooler_output", features)
    count = sum(part.numel() for part in features) // width
    ids = torch.cat([_ids(1, 2), torch.full((1, count), token), _ids(1, 3)], 1)
    kinds = {"mm_token_type_ids", "token_type_ids"} & inspect.signature(model.forward).parameters.keys()
    return {"input_ids": ids} | dict.fromkeys(sorted(kinds), (ids == token).long())


def _guesses(model, accepted):
    """Text together with another medium, which runs the most, and then each by itself."""
    media = [("image", one) for one in _images(model.config, accepted)]
    media += [("audio", one) for one in _sounds(model.config, accepted)]
    if "input_ids" in accepted:
        for medium, given in media:
            with contextlib.suppress(Exception):
                yield _prompt_for(model, medium, given) | given
            yield {"input_ids": _ids(1, LENGTH)} | given
        yield from _texts(accepted)
    yield from (given for _, given in media)


def calls_of(name, model):
    """What `OWN_INPUTS` has for the architecture is added to each guess, and is last tried alone."""
    torch.manual_seed(0)
    accepted = set(inspect.signature(model.forward).parameters)
    own = OWN_INPUTS[name](model.config) if name in OWN_INPUTS else {}
    for guess in [*_guesses(model, accepted), *([{}] if own else [])]:
        inputs = guess | own
        if "decoder_input_ids" in accepted:
            inputs.setdefault("decoder_input_ids", _ids(len(next(iter(inputs.values()))), 4))
        yield inputs
