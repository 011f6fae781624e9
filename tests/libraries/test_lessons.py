"""The lessons that need a library, shrunk, in the real kernel. `make course` runs them with their real models."""

import pytest
import transformers
from borch_course import moby_dick
from harness.folders import send
from harness.lessons import assert_checks_judge_fairly, assert_reaches_its_targets, lesson, sources
from tokenizers import ByteLevelBPETokenizer

SHRUNK = {
    "18-fine-tune-distilbert": "MODEL=tiny-bert TRAIN_SENTENCES=16 TEST_SENTENCES=8 EPOCHS=1 BATCH=8 TARGET=0",
    "19-lora": "MODEL=tiny-llama STEPS=4 BATCH=2 TEST_ORDERS=2 TARGET=0",
    "20-cartpole": "UPDATES=8 GAMES=8 TARGET=40",
}
CHAT = "{% for message in messages %}{{ message.role }}: {{ message.content }}\n{% endfor %}assistant:\n"


@pytest.fixture(scope="module")
def tiny_models(kernel, tmp_path_factory):
    """Untrained ones of the lessons' architectures, in the kernel's folder."""
    folder, pieces = tmp_path_factory.mktemp("models"), ByteLevelBPETokenizer()
    pieces.train_from_iterator([moby_dick()[:20_000]], 500, special_tokens=["<pad>", "<s>", "</s>"])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer, pad_token="<pad>", eos_token="</s>", chat_template=CHAT
    )
    sizes = {
        "vocab_size": 500,
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "pad_token_id": 0,
    }
    for name, model in {
        "tiny-bert": transformers.DistilBertModel(transformers.DistilBertConfig(hidden_dim=16, **sizes)),
        "tiny-llama": transformers.LlamaForCausalLM(transformers.LlamaConfig(intermediate_size=16, **sizes)),
    }.items():
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    send(kernel, folder, ".")


@pytest.mark.parametrize("name", SHRUNK)
def test_runs_and_its_check_judges_fairly(name, kernel, tiny_models):
    def run(source):
        before = len(kernel.shown)
        kernel.cell(source)
        return "".join(bundle["text"] for kind, bundle in kernel.shown[before:] if kind == "stream")

    notebook, _ = lesson(name, SHRUNK[name], solved=False)
    kernel.cell("import torch; torch.set_backend('cpu')")
    kernel.shown.clear()
    printed = "".join(map(run, sources(notebook)))
    assert "Warning" not in printed and ("eval/accuracy: " in str(kernel.shown)) == ("distilbert" in name)
    assert_reaches_its_targets(notebook, printed)
    assert_checks_judge_fairly(name, notebook, run)
