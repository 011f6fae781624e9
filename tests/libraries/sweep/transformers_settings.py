"""What an architecture needs set by hand, after shrinking. A dot leads into a part of its configuration."""

_EFFICIENTNET = {
    "width_coefficient": 1.0,
    "depth_coefficient": 0.5,
    "in_channels": [32, 16, 24, 24, 24, 24, 24],
    "out_channels": [16, 24, 24, 24, 24, 24, 24],
    "hidden_dim": 1280,
}
_HIERA = {
    "hidden_size": 8,
    "embed_dim_per_stage": [8, 16, 32, 64],
    "num_attention_heads_per_stage": [1, 1, 2, 2],
    "blocks_per_stage": [1, 2, 2, 1],
    "global_attention_blocks": [4],
}
_SAM = {"vision_config.num_pos_feats": 32, "prompt_encoder_config.image_embedding_size": 4}
_ROPE = {"rope_type": "default", "rope_theta": 10000.0}
_THREE_AXES = _ROPE | {"mrope_section": [2, 3, 3]}
_TIMM = {"architecture": "test_resnet"}
_ONE_TILE = {"image_grid_pinpoints": [[56, 56]]}
_MIMI = {"num_filters": 4}
_SPEECH_FEATURES = {"semantic_model_config.feature_projection_input_dim": 160}
_VIBEVOICE = {"num_filters": 2}
# With few heads its scores tie at zero, and PyTorch does not say which `topk` then takes.
_INDEXER = {
    "indexer_n_heads": 16,
    "indexer_kv_heads": 1,
    "indexer_head_dim": 16,
    "indexer_budget": 4,
    "indexer_compress_ratio": 2,
}
_COMPASS = {"rope_parameters": {"full_attention": _THREE_AXES, "sliding_attention": _THREE_AXES}}


def _within(part, settings):
    return {f"{part}.{name}": value for name, value in settings.items()}


SETTINGS = {
    "align": _within("vision_config", _EFFICIENTNET) | {"projection_dim": 24},
    "apertus1p5": {"image_token_offset": 64, "audio_token_offset": 192, "text_config.vocab_size": 320}
    | {"audio_config.decoder_hidden_size": 64},
    "blip-2": {"image_token_index": 99},
    "instructblip": {"image_token_index": 99},
    "aria": {"projector_patch_to_query_dict": {16: 4}},
    "llama4": {"vision_config.intermediate_size": 256},
    "llava_next": _ONE_TILE,
    "llava_next_video": _ONE_TILE,
    "llava_onevision": _ONE_TILE,
    "t5gemma2": {"encoder.mm_tokens_per_image": 4},
    "autoformer": {"label_length": 2, "moving_average": 3},
    "bailing_hybrid": {"n_group": 2, "num_expert_group": 2},
    "diffusion_gemma": _within(
        "text_config", {"num_experts": 4, "top_k_experts": 2, "moe_intermediate_size": 64}
    ),
    "dots3_note": {"text_config.swa_head_dim": 32},
    "fastspeech2_conformer_with_hifigan": {
        "vocoder_config.normalize_before": False,
        "vocoder_config.model_in_dim": 80,
    },
    "granite4_vision": _ONE_TILE
    | {"deepstack_layer_map": [[-1, 0]], "spatial_target_layers": [0, 1, 2, 3], "downsample_rate": "1/2"},
    "pe_video": _within("video_config.vision_config", _TIMM),
    "pe_video_encoder": _within("vision_config", _TIMM),
    "pe_audio_video": _within("audio_video_config.video_config.vision_config", _TIMM),
    "pe_audio_video_encoder": _within("video_config.vision_config", _TIMM),
    "step3p7": {"text_config.sliding_window": 6},
    "tvp": {"max_img_size": 64, "visual_prompt_size": 8, "num_frames": 2},
    "blt": {"num_hidden_layers": 4},
    "chameleon": {"vocabulary_map": {"<image>": 3, "IMGIMGBZ": 100}},
    "cohere_compass": _within("text_config", _COMPASS),
    "cohere_compass_text": _COMPASS,
    "dbrx": {"attn_config.rope_theta": 10000.0, "attn_config.clip_qkv": 8.0},
    "deepseek_ocr2": {"text_config.mlp_layer_types": ["dense", "sparse", "sparse", "sparse"]},
    "depth_pro": {"patch_size": 16, "intermediate_hook_ids": [1, 0], "merge_padding_value": 0},
    "dory": {
        "num_hidden_layers": 4,
        "n_input_layers": 1,
        "initializer_range": 1.0,
        "n_recurrent_layers": 2,
        "n_output_layers": 1,
        "layer_types": None,
    },
    "esm": {"pad_token_id": 1, "mask_token_id": 2},
    "fast_vlm": {"vision_config.architecture": "fastvit_t8"},
    "gemma3n_text": {"num_hidden_layers": 4, "num_kv_shared_layers": 2, "intermediate_size": [64] * 4}
    | {
        "layer_types": ["sliding_attention", "full_attention"] * 2,
        "activation_sparsity_pattern": [0.95, 0.0] * 2,
    },
    "hunyuan_vl": {"text_config.rope_parameters": _THREE_AXES},
    "hunyuan_vl_text": {"rope_parameters": _THREE_AXES},
    "janus": {
        "vq_config.base_channels": 32,
        "vq_config.channel_multiplier": [1, 1],
        "vq_config.latent_channels": 32,
    },
    "mimi": _MIMI,
    "mimi_decoder": _MIMI,
    "csm": _within("codec_config", _MIMI),
    "neucodec": _SPEECH_FEATURES,
    "xcodec2": _SPEECH_FEATURES,
    "instructblipvideo": {"video_token_index": 99},
    "efficientnet": _EFFICIENTNET,
    "emu3": {"vocabulary_map": {"<image>": 3, "<|extra_200|>": 2, "<|visual token 000001|>": 100}},
    "gemma3n": {"text_config.num_kv_shared_layers": 0, **_within("vision_config", _TIMM)},
    "gemma3n_vision": _TIMM,
    "granitemoehybrid": {"layer_types": ["linear_attention", "full_attention"] * 2},
    "hy_v4_vl": {"text_config.rope_parameters": _THREE_AXES},
    "hy_v4_vl_text": {"rope_parameters": _THREE_AXES},
    "lfm2_moe": {"layer_types": ["conv", "full_attention"] * 2},
    "moonshine_streaming": {"num_key_value_heads": 4},
    "qwen4_exp": _within("text_config", _INDEXER),
    "qwen4_exp_text": _INDEXER,
    "sam": _SAM,
    "sam_hq": _SAM | {"mask_decoder_config.vit_dim": 64},
    "sam2": _within("vision_config.backbone_config", _HIERA)
    | {"vision_config.backbone_channel_list": [64, 32, 16, 8]}
    | {"vision_config.backbone_feature_sizes": [[16, 16], [8, 8], [4, 4]]},
    "sam2_hiera_det_model": _HIERA,
    "sam2_vision_model": _within("backbone_config", _HIERA) | {"backbone_channel_list": [64, 32, 16, 8]},
    "sapiens2": {"num_key_value_heads_per_layer": [4, 2, 2, 4]},
    "seggpt": {"intermediate_hidden_state_indices": [2, 3], "image_size": [64, 32]},
    "shieldgemma2": {
        "mm_tokens_per_image": 4,
        "image_token_index": 99,
        "yes_token_index": 7,
        "no_token_index": 8,
    },
    "gemma3": {"mm_tokens_per_image": 4},
    "t5gemma2_encoder": {"text_config.dropout_rate": 0.0},
    "timm_backbone": {"backbone": "test_resnet"},
    "timm_wrapper": _TIMM,
    "vibevoice": _within("audio_config", _VIBEVOICE) | _within("semantic_model_config", _VIBEVOICE),
    "vibevoice_acoustic_tokenizer": _VIBEVOICE,
    "vibevoice_acoustic_tokenizer_decoder": _VIBEVOICE,
    "vibevoice_acoustic_tokenizer_encoder": _VIBEVOICE,
    "vibevoice_asr": _within("acoustic_tokenizer_encoder_config", _VIBEVOICE)
    | _within("semantic_tokenizer_encoder_config", _VIBEVOICE),
    "xlstm": {"qk_dim_factor": 1.0},
    "xmod": {"default_language": "en_XX"},
    "zamba": {"attention_hidden_size": 128, "attention_head_dim": 32, "num_hidden_layers": 6}
    | {"layers_block_type": ["linear_attention", "linear_attention", "hybrid"] * 2},
}
