import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from borch_notebook import copies, datasets
from harness import Tab, portable
from huggingface_hub import hf_hub_download

MODELS = [
    "openai-community/gpt2",
    "FacebookAI/roberta-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "google-t5/t5-small",
    "FacebookAI/xlm-roberta-base",
]
PRELUDE = (Path(__file__).parent / "prelude.py").read_text(encoding="utf-8")


@pytest.fixture(params=MODELS)
def model(request):
    return request.param


@pytest.fixture(scope="package")
def text_tab(playwright, tmp_path_factory):
    """A tab whose site has these models' tokenizers, and tiktoken's vocabulary."""
    data = tmp_path_factory.mktemp("data")
    wanted = [*((name, "tokenizer.json") for name in MODELS), (MODELS[0], "vocab.json")]
    with ThreadPoolExecutor(len(wanted)) as pool:
        *files, vocabulary = pool.map(lambda one: Path(hf_hub_download(*one)), wanted)
    for name, file in zip(MODELS, files, strict=True):
        address = f"https://huggingface.co/{name}/resolve/main/tokenizer.json"
        copies.put(file, data, f"{name}.json", [address])
    datasets.add(f"tiktoken={vocabulary.parent}", data)
    opened = Tab(playwright, files={f"/data/{path.relative_to(data)}": path for path in data.rglob("*.json")})
    opened.javascript("globalThis.borchSiteUrl = new URL('/', location.href).href")
    yield opened
    opened.close()


@pytest.fixture
def here(text_tab):
    """Runs a source after `prelude.py`, and returns its last expression."""
    return lambda source, **variables: text_tab.run(_with_prelude(source), "cpu", **variables)


@pytest.fixture
def agree(here, tmp_path, monkeypatch):
    """As `here`, and asserts that the desktop's library gives exactly the same."""
    monkeypatch.chdir(tmp_path)

    def check(source, **variables):
        theirs = portable.execute(_with_prelude(source), variables)
        assert "error" not in theirs, f"on the desktop: {theirs['error'][2]}"
        ours = here(source, **variables)
        assert ours == portable.loads(theirs["value"])
        return ours

    return check


def _with_prelude(source):
    return f"exec({PRELUDE!r})\n{textwrap.dedent(source)}"
