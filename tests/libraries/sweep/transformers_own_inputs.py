"""The inputs that cannot be guessed, for each architecture as a function of its configuration."""

import torch
from torch import ones, rand, randint, randn, tensor


def _series(config):
    length = config.context_length + max(config.lags_sequence)
    return {
        "past_values": randn(2, length),
        "past_time_features": randn(2, length, 0),
        "past_observed_mask": ones(2, length),
        "future_values": randn(2, config.prediction_length),
        "future_time_features": randn(2, config.prediction_length, 0),
    }


def _patched_series(config):
    return {"past_values": randn(2, config.context_length, config.num_input_channels)}


def _forecast(config):
    return {"past_values": randn(2, 64), "past_values_padding": torch.zeros(2, 64, dtype=torch.long)}


def _question(config):
    ids = torch.cat([torch.full((1, config.num_query_tokens), 99), randint(4, 20, (1, 4))], 1)
    return {"input_ids": ids}


def _instruction(config):
    return _question(config) | {"qformer_input_ids": randint(4, 20, (1, 4))}


def _features(*shape):
    return lambda config: {"input_features": randn(1, *shape)}


def _two_pictures(config):
    """With one, the gradient of PyTorch's CPU batch norm fails a finite difference, and is no oracle."""
    return {"pixel_values": randn(2, 3, 64, 64)}


def _robot(config):
    size = config.vlm_config.vision_config.image_size
    return {
        "action_embeds": randn(1, 4, config.dit_config.hidden_size),
        "input_ids": torch.cat(
            [torch.full((1, 16), config.vlm_config.image_token_id), randint(4, 20, (1, 3))], 1
        ),
        "attention_mask": ones(1, 19, dtype=torch.long),
        "pixel_values": randn(1, 1, 3, size, size),
        "pixel_attention_mask": ones(1, 1, dtype=torch.bool),
    }


def _latents(config):
    return {"latents": randn(1, config.hidden_size, 4)}


def _codec(config):
    return {"input_values": randn(1, 1, 3200), "input_features": randn(1, 10, 160)}


def _packed_picture(config):
    patch = config.patch_size
    return {
        "pixel_values": randn(1, 3, patch, 16 * patch),
        "target_sizes": tensor([[4, 4]], dtype=torch.int32),
    }


OWN_INPUTS = {
    "autoformer": _series,
    "blip-2": _question,
    "blip_2_qformer": lambda config: {
        "query_embeds": randn(1, 4, config.hidden_size),
        "encoder_hidden_states": randn(1, 6, config.encoder_hidden_size),
    },
    "bros": lambda config: {"input_ids": randint(4, 20, (2, 8)), "bbox": rand(2, 8, 4)},
    "clap": _features(1, 64, 64),
    **dict.fromkeys(
        (
            "cvt",
            "d_fine",
            "deimv2",
            "levit",
            "pp_doclayout_v3",
            "pp_doclayout_v4",
            "rt_detr",
            "rt_detr_v2",
            "slanet",
        ),
        _two_pictures,
    ),
    "decision_transformer": lambda config: {
        "states": randn(1, 3, config.state_dim),
        "actions": randn(1, 3, config.act_dim),
        "returns_to_go": randn(1, 3, 1),
        "timesteps": tensor([[0, 1, 2]]),
    },
    "dia": lambda config: {"decoder_input_ids": randint(4, 20, (2, 4, 9))},
    "fun_asr_nano_encoder": lambda config: {
        "input_features": randn(1, 16, 560),
        "input_features_mask": ones(1, 16),
    },
    "gemma3n_audio": lambda config: {"audio_mel": randn(1, 64, 128), "audio_mel_mask": rand(1, 64) > 1},
    "gemma4_vision": lambda config: {
        "pixel_values": rand(1, 36, 3 * config.patch_size**2),
        "pixel_position_ids": torch.cartesian_prod(torch.arange(6), torch.arange(6))[None],
    },
    "granite_speech5_ctc": _features(32, 320),
    "granite_speech5_encoder": _features(32, 320),
    "idefics": lambda config: {"image_attention_mask": ones(1, 8, 1, dtype=torch.long)},
    "informer": _series,
    "instructblip": _instruction,
    "instructblipvideo": _instruction,
    "liquid_codec_decoder": lambda config: {"latents": randn(1, 48, 4)},
    "mimi_decoder": _latents,
    "pocket_tts_audio_tokenizer_decoder": _latents,
    "kosmos-2": lambda config: {
        "input_ids": randint(4, 20, (1, config.latent_query_num + 2)),
        "image_embeds_position_mask": tensor([[0, *[1] * config.latent_query_num, 0]]),
    },
    "kyutai_speech_to_text": lambda config: {"input_ids": randint(4, 20, (2, 8, config.num_codebooks + 1))},
    "liquid_codec": _features(1923, 16),
    "liquid_codec_encoder": _features(1923, 16),
    "lxmert": lambda config: {
        "visual_feats": randn(2, 3, config.visual_feat_dim),
        "visual_pos": rand(2, 3, 4),
    },
    "minicpm_ocr_vision": _packed_picture,
    "minicpmv4_7_vision": _packed_picture,
    "muse_glimmer_assistant": lambda config: {
        "noise_embeds": randn(1, 4, config.hidden_size),
        "context_hidden_states": randn(1, 6, config.hidden_size * len(config.target_layer_ids)),
    },
    "muse_spark_audio": lambda config: {"input_values": randn(1, 7680)},
    "nemotron3_5_transcribe_word_timestamp": lambda config: {
        "inputs_embeds": randn(1, 8, config.hidden_size)
    },
    "neucodec": _codec,
    "oneformer": lambda config: {"task_inputs": randint(4, 20, (1, config.task_seq_len))},
    "patchtsmixer": _patched_series,
    "patchtst": _patched_series,
    "perceiver": lambda config: {"inputs": randn(2, 8, config.d_model)},
    "pi0": _robot,
    "pix2struct": lambda config: {
        "flattened_patches": torch.cat(
            [ones(1, 6, 2), rand(1, 6, config.vision_config.patch_embed_hidden_size)], -1
        )
    },
    "qwen3_asr_encoder": lambda config: {
        "input_features": randn(1, 128, 200),
        "input_features_mask": ones(1, 200, dtype=torch.long),
    },
    "pi05": _robot,
    "xlstm": lambda config: {"use_cache": False},
    "rwkv": lambda config: {"use_cache": False},
    "shieldgemma2": lambda config: {"input_ids": tensor([[4, 99, 99, 99, 99, 5]])},
    "inkling2_vision": lambda config: {"pixel_values": randn(2, 2, config.patch_size, config.patch_size, 3)},
    "seggpt": lambda config: (
        {"prompt_pixel_values": randn(1, 3, 32, 32), "prompt_masks": randn(1, 3, 32, 32)}
        | {"pixel_values": randn(1, 3, 32, 32)}
    ),
    "speecht5": lambda config: dict.fromkeys(
        ("input_values", "decoder_input_values"), randn(1, 8, config.hidden_size)
    ),
    "time_series_transformer": _series,
    "timesfm": lambda config: _forecast(config) | {"freq": tensor([[0], [1]])},
    "timesfm2_5": _forecast,
    "udop": lambda config: {"bbox": rand(1, 8, 4)},
    "vibevoice_acoustic_tokenizer_decoder": lambda config: {"hidden_states": randn(1, config.hidden_size, 2)},
    "vibevoice_acoustic_tokenizer_encoder": lambda config: {"hidden_states": randn(1, 1, 6400)},
    "video_llama_3_vision": lambda config: {"merge_sizes": tensor([2])},
    "xcodec2": _codec,
}
