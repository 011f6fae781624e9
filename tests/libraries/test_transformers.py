"""Tiny models of transformers, made from a seed, against the same library on desktop PyTorch."""

import pytest
import torch
import transformers
from harness import assert_same
from harness.tiny_models import MODELS


@pytest.mark.parametrize("name", ["gpt2", "bert", "llama"])
def test_a_padded_batch_has_the_same_loss_logits_and_gradients(name, agree, backend):
    agree(
        f"""{MODELS}
model = {name}().eval()
output = model(ids, attention_mask=mask, labels=ids[:, 0] % 2 if "{name}" == "bert" else ids.where(mask > 0, -100))
output.loss.backward()
logits = output.logits if output.logits.ndim == 2 else output.logits[mask > 0]
output.loss, logits, {{name: parameter.grad for name, parameter in model.named_parameters()}}""",
        backend,
    )


@pytest.mark.parametrize("name", ["gpt2", "llama"])
def test_generate_picks_the_same_tokens(name, agree):
    greedy, sampled, beams, *_ = agree(
        f"""{MODELS}
model = {name}().eval()
def generate(**options):
    return model.generate(ids.flip(1), attention_mask=mask.flip(1), max_new_tokens=6, **options)
(
    generate(),
    generate(do_sample=True, temperature=1.5, top_k=20, top_p=0.9, repetition_penalty=1.2),
    generate(num_beams=3, num_return_sequences=2, no_repeat_ngram_size=2),
    generate(cache_implementation="static"),
    generate(output_scores=True, return_dict_in_generate=True).scores,
)"""
    )
    assert greedy.shape == (2, 14) and beams.shape == (4, 14) and not torch.equal(greedy, sampled)


def test_generate_on_the_gpu(agree):
    agree(f"{MODELS}\nllama().eval().generate(ids[:1], max_new_tokens=3)", "webgpu")


def test_an_encoder_and_a_decoder_learn_and_generate(agree):
    agree(f"""{MODELS}
config = transformers.T5Config(
    vocab_size=40, d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2, decoder_start_token_id=0
)
model = transformers.T5ForConditionalGeneration(config).eval()
loss = model(ids, attention_mask=mask, labels=ids[:, :3].contiguous()).loss
loss.backward()
loss, model.shared.weight.grad, model.generate(ids, attention_mask=mask, max_new_tokens=4, num_beams=2)""")


def test_pipelines_and_a_streamer(agree):
    agree(f"""{MODELS}
import contextlib, io
classify = transformers.pipeline("text-classification", bert().eval(), tokenizer=tokenizer(), top_k=None)
write = transformers.pipeline("text-generation", gpt2().eval(), tokenizer=tokenizer())
with contextlib.redirect_stdout(io.StringIO()) as streamed:
    written = write("w1 w2", max_new_tokens=5, streamer=transformers.TextStreamer(write.tokenizer))
classify(["w3 w4 w5", "w6"], batch_size=2), written, streamed.getvalue()""")


def test_a_picture_goes_through_its_processor_and_a_vision_transformer(agree):
    agree(f"""{MODELS}
from PIL import Image
picture = Image.fromarray(np.random.RandomState(0).randint(0, 256, (24, 20, 3)).astype("uint8"))
config = transformers.ViTConfig(**SIZES, image_size=16, patch_size=8)
model = transformers.ViTForImageClassification(config).eval()
inputs = transformers.ViTImageProcessor(size=16)(picture, return_tensors="pt")
inputs.pixel_values, model(**inputs).logits""")


def test_a_sound_goes_through_its_extractor_and_whisper(agree):
    agree(f"""{MODELS}
config = transformers.WhisperConfig(
    vocab_size=40, d_model=12, encoder_layers=1, decoder_layers=1, encoder_ffn_dim=16, decoder_ffn_dim=16, init_std=0.3,
    max_source_positions=50, pad_token_id=0, bos_token_id=1, eos_token_id=2, decoder_start_token_id=1,
    begin_suppress_tokens=None,
)
sound = np.random.RandomState(0).standard_normal(12000)
inputs = transformers.WhisperFeatureExtractor(chunk_length=1)(sound, sampling_rate=16000, return_tensors="pt")
inputs.input_features, transformers.WhisperForConditionalGeneration(config).eval().generate(**inputs, max_new_tokens=4)""")


@pytest.mark.parametrize("options", ["", "device_map='auto'", "device_map='cpu'", "dtype=torch.bfloat16"])
def test_a_saved_model_loads_with_its_tied_weights(options, agree):
    agree(f"""{MODELS}
gpt2().save_pretrained("saved-gpt2")
model = transformers.AutoModelForCausalLM.from_pretrained("saved-gpt2", {options})
model.lm_head.weight is model.transformer.wte.weight, str(model.device), model.state_dict(), model(ids).logits.dtype""")


def test_a_model_saved_here_loads_on_the_desktop(kernel, tmp_path):
    files, ids, logits = kernel.run(f"""{MODELS}
model = llama().eval()
model.save_pretrained("saved-llama", max_shard_size="10KB")
files_in("saved-llama"), ids, model(ids).logits""")
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert "model.safetensors.index.json" in files
    assert_same(logits, transformers.AutoModelForCausalLM.from_pretrained(tmp_path)(ids).logits)
