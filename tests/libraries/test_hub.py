"""Models that the user's code names, from a stand-in for the Hub."""

import json
import re

import huggingface_hub
import pytest
import tokenizers
import torch
import transformers
from harness import RemoteError, assert_same
from safetensors.torch import save_file

IDS = torch.tensor([[1, 5, 9]])
LOGITS = """
from transformers import AutoModelForCausalLM
AutoModelForCausalLM.from_pretrained(name, **options)(ids).logits.detach()
"""
KEPT = """
import glob, os
folder = os.path.expanduser("~/.cache/huggingface/hub/models--" + name.replace("/", "--"))
sorted(os.path.basename(path) for path in glob.glob(f"{folder}/blobs/*") + glob.glob(f"{folder}/snapshots/*/*"))
"""
FULL_GPU = """%%borchjs
const { pushErrorScope, popErrorScope } = GPUDevice.prototype, scopes = [];
GPUDevice.prototype.pushErrorScope = function (kind) { scopes.push(kind); pushErrorScope.call(this, kind); };
GPUDevice.prototype.popErrorScope = function () {
  const found = popErrorScope.call(this);
  return scopes.pop() === "out-of-memory" ? Promise.resolve(new GPUOutOfMemoryError("full")) : found;
};
globalThis.restoreGpu = () => void Object.assign(GPUDevice.prototype, { pushErrorScope, popErrorScope });
"""
DISTILGPT2 = """
from transformers import AutoModelForCausalLM, AutoTokenizer
model, tokenizer = AutoModelForCausalLM.from_pretrained(name), AutoTokenizer.from_pretrained(name)
inputs = tokenizer("The capital of France is", return_tensors="pt")
text = tokenizer.decode(model.generate(**inputs, max_new_tokens=5, do_sample=False)[0])
text, model(**inputs).logits[0, -1].detach()
"""


@pytest.fixture
def tiny():
    """A model that is not saved yet."""
    torch.manual_seed(0)
    config = transformers.GPT2Config(vocab_size=4099, n_positions=8, n_embd=32, n_layer=1, n_head=2)
    return transformers.GPT2LMHeadModel(config).eval()


@pytest.fixture(autouse=True)
def fresh_hub(hub):
    """Other files share the Hub: they leave downloads in its list, and need it reachable."""
    hub.downloads.clear()
    yield
    hub.is_reachable = True


def logits(kernel, name, backend="cpu", **options):
    return kernel.run(LOGITS, backend, name=name, options=options, ids=IDS)


def failure(kernel, name, backend="cpu", **options):
    with pytest.raises(RemoteError) as raised:
        logits(kernel, name, backend, **options)
    assert "OSError" in raised.value.kinds
    return raised.value.message


@pytest.mark.parametrize("form", ["whole", "shards", "pickle"])
def test_a_model_is_fetched_once_and_then_needs_no_hub(kernel, hub, tiny, tmp_path, form):
    tiny.save_pretrained(tmp_path, max_shard_size="20KB" if form == "shards" else "1GB")
    if form == "pickle":
        (tmp_path / "model.safetensors").unlink()
        torch.save(tiny.state_dict(), tmp_path / "pytorch_model.bin")
    hub.publish(f"course/{form}", tmp_path)
    expected = tiny(IDS).logits.detach()
    assert_same(logits(kernel, f"course/{form}", "webgpu"), expected)
    assert sorted(hub.downloads) == sorted(file.name for file in tmp_path.iterdir())
    hub.downloads.clear()
    assert_same(logits(kernel, f"course/{form}"), expected)
    assert hub.downloads == []
    hub.is_reachable = False
    kernel.run("import huggingface_hub; huggingface_hub.close_session()")
    assert_same(logits(kernel, f"course/{form}"), expected)


def test_files_and_snapshots_come_by_any_name_and_revision(kernel, hub, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/한 줄.txt").write_text("one")
    (tmp_path / "top.txt").write_text("two")
    sha = hub.publish("course/files", tmp_path, "files").sha
    source = """
        import os, pathlib
        from huggingface_hub import file_exists, hf_hub_download, snapshot_download
        one = pathlib.Path(hf_hub_download("files", "한 줄.txt", subfolder="notes", revision=sha[:7]))
        folder = snapshot_download("course/files", local_dir="fetched")
        one.read_text(), one.parents[1].name, open(f"{folder}/top.txt").read(), file_exists("course/files", "no.txt")
    """
    assert kernel.run(source, sha=sha) == ("one", sha, "two", False)


def test_tokenizers_asks_the_mirror_that_is_named(kernel, hub, tmp_path):
    tokenizers.Tokenizer(tokenizers.models.WordLevel({"one": 7})).save(str(tmp_path / "tokenizer.json"))
    hub.publish("course/words", tmp_path, facts={"gated": "auto"})
    source = (
        "import tokenizers; tokenizers.Tokenizer.from_pretrained('course/words', token='granted').get_vocab()"
    )
    assert kernel.run(source) == {"one": 7}


def test_what_cannot_be_had_says_why(kernel, hub, tiny, tmp_path):
    tiny.save_pretrained(tmp_path)
    hub.publish("course/gated", tmp_path, facts={"gated": "manual"})
    assert "not a valid model identifier" in failure(kernel, "course/nowhere")
    assert "not a valid git identifier" in failure(kernel, "course/gated", revision="v9")
    assert "gated repo" in failure(kernel, "course/gated")
    assert logits(kernel, "course/gated", token="granted").shape == (1, 3, 4099)
    hub.is_reachable = False
    assert failure(kernel, "course/unseen").endswith("borch-notebook build --with hf:course/unseen")


def test_a_broken_download_leaves_nothing_and_the_next_is_whole(kernel, hub, tiny, tmp_path):
    tiny.save_pretrained(tmp_path)
    repository = hub.publish("course/cut", tmp_path, cut_short=True)
    assert "Could not fetch" in failure(kernel, "course/cut")
    assert kernel.run(KEPT, name="course/cut") == ["config.json"]
    # This is what a kernel leaves if it is ended meanwhile.
    part = f"~/.cache/huggingface/hub/models--course--cut/blobs/{repository.entries[-1]['lfs']['oid']}.1.incomplete"
    kernel.run("import os; open(os.path.expanduser(part), 'w').close()", part=part)
    hub.is_reachable, repository.cut_short = True, False
    assert_same(logits(kernel, "course/cut"), tiny(IDS).logits.detach())
    assert kernel.run(KEPT, name="course/cut") == [
        "config.json",
        "generation_config.json",
        "model.safetensors",
    ]


def test_stop_in_a_download_leaves_nothing(kernel, hub, tmp_path):
    (tmp_path / "model.safetensors").write_bytes(bytes(5_000_000))
    hub.publish("course/stopped", tmp_path)
    source = """
        import huggingface_hub, tqdm
        class Stopping(tqdm.tqdm):
            def update(self, count):
                self.n += count
                if self.n > 3_000_000: raise KeyboardInterrupt
        try:
            outcome = huggingface_hub.hf_hub_download("course/stopped", "model.safetensors", tqdm_class=Stopping)
        except KeyboardInterrupt:
            outcome = "stopped"
        outcome
    """
    assert kernel.run(source) == "stopped" and kernel.run(KEPT, name="course/stopped") == []


def test_shards_that_cannot_fit_together_are_refused_before_the_first(kernel, hub, tiny, tmp_path):
    tiny.save_pretrained(tmp_path, max_shard_size="20KB")
    shards = [file.name for file in tmp_path.glob("*.safetensors")]
    memory = kernel.run("import js; js.navigator.deviceMemory * 2**30")
    hub.publish("course/vast", tmp_path, claimed_sizes=dict.fromkeys(shards, int(memory) // 2))
    sizes = f"it takes {len(shards) * memory / 2e9:.1f} GB, and the browser reports {memory / 1e9:.1f} GB"
    assert sizes in failure(kernel, "course/vast")
    assert not set(hub.downloads) & set(shards)


def test_a_file_that_the_browser_could_not_keep_is_refused(kernel, hub, tmp_path):
    (tmp_path / "corpus.txt").touch()
    hub.publish("course/corpus", tmp_path, claimed_sizes={"corpus.txt": 45 * 10**9})
    with pytest.raises(
        RemoteError, match=r"it takes 45.0 GB, and this browser lets the site store [\d.]+ .B more"
    ):
        kernel.run("import huggingface_hub; huggingface_hub.hf_hub_download('course/corpus', 'corpus.txt')")
    assert hub.downloads == []


def test_a_tensor_beyond_the_gpus_largest_buffer_is_refused(kernel, hub, tiny, tmp_path):
    tiny.save_pretrained(tmp_path)
    largest = kernel.run("torch._core.forwarding.runtime.largest_gpu_tensor()", "webgpu")
    header = json.dumps({"wide": {"data_offsets": [0, largest + 4]}}).encode()
    (tmp_path / "model.safetensors").write_bytes(len(header).to_bytes(8, "little") + header)
    hub.publish("course/wide", tmp_path, claimed_sizes={"model.safetensors": largest + 100})
    assert re.search(
        r"wide alone takes [\d.]+ .B, where this GPU's limit for one tensor is",
        failure(kernel, "course/wide", "webgpu"),
    )


def test_weights_that_the_gpu_has_no_room_for_are_refused(kernel, hub, tiny, tmp_path):
    tiny.save_pretrained(tmp_path)
    hub.publish("course/crowded", tmp_path)
    kernel.run("torch.empty_cache()", "webgpu")
    kernel.cell(FULL_GPU)
    try:
        assert "it takes 0.6 MB, and the GPU has room for 0.0 MB" in failure(
            kernel, "course/crowded", "webgpu"
        )
    finally:
        kernel.cell("%%borchjs\nrestoreGpu();")
    assert "model.safetensors" not in hub.downloads


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_weights_go_to_the_gpu_and_leave_no_copy(kernel, hub, tmp_path, dtype):
    weights = torch.randn(2001, 1001).to(dtype)
    save_file({"w": weights}, tmp_path / "model.safetensors")
    hub.publish(name := f"course/{dtype}", tmp_path)
    source = """
        import huggingface_hub, safetensors.torch, tracemalloc
        from torch._core.forwarding import runtime
        path = huggingface_hub.hf_hub_download(name, "model.safetensors")
        tracemalloc.start()
        loaded = safetensors.torch.load_file(path)["w"]
        heap = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        reads = runtime.statistics().get("reads")
        loaded[0, 0].item()
        heap, runtime.statistics().get("reads") - reads, loaded
    """
    heap, reads, loaded = kernel.run(source, "webgpu", name=name)
    # An element of a storage that had a CPU copy would need no read.
    assert reads == 1 and heap < weights.nbytes / 3 and torch.equal(loaded, weights)


def test_device_map_auto_needs_no_psutil(kernel, hub, tiny, tmp_path):
    tiny.save_pretrained(tmp_path)
    hub.publish("course/mapped", tmp_path)
    assert_same(logits(kernel, "course/mapped", device_map="auto"), tiny(IDS).logits.detach())


def test_the_real_distilgpt2_writes_what_it_does_on_the_desktop(kernel, hub, agree):
    folder = huggingface_hub.snapshot_download(
        "distilbert/distilgpt2", allow_patterns=["*.json", "merges.txt", "model.safetensors"]
    )
    hub.publish("distilbert/distilgpt2", folder)
    text, _ = agree(DISTILGPT2, name="distilbert/distilgpt2")
    assert text.startswith("The capital of France is ")
