"""`--with hf:ORG/NAME`, on a site that may not reach the internet."""

import json

import pytest
import timm
import torch
from borch_notebook import catalogue, copies, hub_models, offline
from borch_notebook.errors import UsageError
from borch_notebook.kernel_files import write_kernel
from borch_notebook.survey import survey
from harness import RemoteError, assert_same, portable, reference
from harness.library_kernel import LibraryKernel
from safetensors.torch import save_file

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
RESNET = "timm/test_resnet.r160_in1k"
SENTIMENT = """
from transformers import pipeline
classify = pipeline("sentiment-analysis")
inputs = classify.tokenizer("A dull film, and far too long.", return_tensors="pt")
classify(["A dull film, and far too long.", "I loved it!"]), classify.model(**inputs).logits.detach()
"""


@pytest.fixture(scope="module")
def resnet(hub, tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("resnet"), timm.create_model("test_resnet").eval()
    save_file(model.state_dict(), folder / "model.safetensors")
    for name in ("LICENSE", "pytorch_model.bin", "tf_model.h5"):
        (folder / name).write_text(f"The text of {name}")
    hub.publish(RESNET, folder, facts={"library_name": "timm", "cardData": {"license": "mit"}})
    return model


@pytest.fixture(scope="module")
def site(hub, resnet, library_site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (rows := folder / "rows.csv").write_text("1,2")
    write_kernel(
        folder,
        [
            f"hf:{SST2}",
            "timm",
            "tiktoken==0.14.0",
            f"https://huggingface.co/datasets/a/b/resolve/main/rows.csv={rows}",
        ],
        no_internet=True,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_ENDPOINT", hub.url)
        patch.setenv("BORCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        hub_models.add(f"hf:{RESNET}", folder / "data")
    return folder


@pytest.fixture(scope="module")
def exam(playwright, site):
    opened = LibraryKernel(playwright, site)
    yield opened
    opened.close()


def test_the_default_pipeline_gives_the_desktops_labels_and_scores(exam):
    ours = exam.run(SENTIMENT)
    assert_same(ours, portable.loads(reference(SENTIMENT)["value"]))
    assert [answer["label"] for answer in ours[0]] == ["NEGATIVE", "POSITIVE"]


def test_timm_finds_its_pretrained_weights(exam, resnet):
    image = torch.rand(1, 3, 32, 32)
    source = "import timm; timm.create_model('test_resnet', pretrained=True).eval()(image).detach()"
    assert_same(exam.run(source, image=image), resnet(image).detach())


def test_a_copy_answers_by_its_short_name_and_in_offline_mode(exam):
    source = """
        import os, huggingface_hub
        from transformers import AutoTokenizer
        huggingface_hub.constants.HF_HUB_OFFLINE = True
        try:
            words = AutoTokenizer.from_pretrained(short).tokenize("Offline")
            folder = huggingface_hub.snapshot_download(name)
        finally:
            huggingface_hub.constants.HF_HUB_OFFLINE = False
        words, sorted(os.listdir(folder))
    """
    ours = exam.run(source, short=SST2.partition("/")[2], name=RESNET)
    assert ours == (["off", "##line"], ["LICENSE", "model.safetensors"])


def test_a_copy_of_one_address_serves_hf_hub_download(exam):
    source = "import huggingface_hub; open(huggingface_hub.hf_hub_download('a/b', 'rows.csv', repo_type='dataset')).read()"
    assert exam.run(source) == "1,2"


def test_a_copy_of_one_address_hides_no_file_that_came_from_the_hub(exam):
    source = """
        import pathlib, huggingface_hub
        for path, text in {"refs/main": sha, f"snapshots/{sha}/other.csv": "3,4"}.items():
            file = pathlib.Path("cache/datasets--a--b", path)
            file.parent.mkdir(parents=True)
            file.write_text(text)
        def read(name, **options):
            return open(huggingface_hub.hf_hub_download("a/b", name, repo_type="dataset", cache_dir="cache", **options)).read()
        read("rows.csv"), read("other.csv")
    """
    assert exam.run(source, sha="a" * 40) == ("1,2", "3,4")


def test_local_files_only_does_not_ask_the_hub_for_what_the_build_left_out(exam):
    source = "from huggingface_hub import hf_hub_download; open(hf_hub_download(name, file, local_files_only=True)).read()"
    assert exam.run(source, name=RESNET, file="LICENSE") == "The text of LICENSE"
    with pytest.raises(RemoteError, match="outgoing traffic has been disabled"):
        exam.run(source, name=RESNET, file="tf_model.h5")


def test_tiktoken_with_a_version_brings_its_vocabulary(site):
    assert catalogue.TIKTOKEN.mirrors[0] + "vocab.json" in copies.read_index(site / "data")


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        ("AutoTokenizer.from_pretrained('course/other')", "--no-internet.* --with hf:course/other$"),
        (f"hf_hub_download('{RESNET}', 'tf_model.h5')", "--no-internet.* with one format of its weights.$"),
    ],
)
def test_what_the_site_lacks_is_named(exam, call, advice):
    with pytest.raises(RemoteError, match=advice):
        exam.run(
            f"from huggingface_hub import hf_hub_download; from transformers import AutoTokenizer; {call}"
        )


def test_the_licence_goes_with_the_model(site):
    credit = (site / "data" / f"hf--{RESNET.replace('/', '--')}/CREDIT.txt").read_text()
    assert "Licence: mit" in credit and "The text of LICENSE" in credit


def test_a_course_is_told_of_its_models_and_knows_which_the_site_has(site, tmp_path):
    (tmp_path / "given").mkdir()
    (tmp_path / "train.py").write_text(f"""
import timm, lightning as L
from peft import PeftModel
from transformers import AutoModel, TrainingArguments, pipeline
NAME = "{SST2}"
model = PeftModel.from_pretrained(AutoModel.from_pretrained(NAME), "course/lora")
pipeline("text-generation", model="distilgpt2")
timm.create_model("resnet50.a1_in1k", pretrained=True), timm.create_model("resnet18.a1_in1k")
TrainingArguments(output_dir="./runs"), model.save_pretrained("mine"), model.save_pretrained("course")
for folder in ("mine", "runs/checkpoint-5", "given/bert", "./else", "/drive/far"):
    AutoModel.from_pretrained(folder)
""")
    needs, _ = survey({file.name: file for file in tmp_path.iterdir()})
    assert set(needs.known) == {"lightning", "peft", "timm", "transformers"}
    lacking = ["course/lora", "distilgpt2", "timm/resnet50.a1_in1k"]
    assert set(needs.models) == {f"hf:{name}" for name in (SST2, *lacking)}
    plan = offline.plan(site, needs, 100)
    assert plan["absent"] == ["lightning", "peft", *lacking]
    assert {one["name"]: one["unasked"] for one in plan["data"]}[SST2] is False


@pytest.mark.parametrize(
    ("kept", "left_out"),
    [
        (
            ["config.json", "model.safetensors", "spiece.model", "1_Pooling/config.json", "LICENSE"],
            [
                "pytorch_model.bin",
                "flax_model.msgpack",
                "model.fp16.safetensors",
                "onnx/config.json",
                "64.tflite",
            ],
        ),
        (
            [
                "model-00001-of-00002.safetensors",
                "model-00002-of-00002.safetensors",
                "model.safetensors.index.json",
            ],
            ["consolidated.safetensors", "pytorch_model.bin.index.json", "original/weights.pth"],
        ),
        (["model.safetensors-00001-of-00001.safetensors", "model.safetensors.index.json"], []),
        (
            ["pytorch_model-00001-of-00001.bin", "pytorch_model.bin.index.json"],
            ["model.safetensors.index.json"],
        ),
        (["pytorch_model.bin"], ["tf_model.h5", "training_args.bin", "rust_model.ot", "optimizer.pt"]),
    ],
)
def test_one_format_of_weights_is_copied(kept, left_out):
    assert hub_models.chosen([*left_out, *kept]) == kept


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("course/nowhere", "has no public model of that name"),
        ("course/closed", "is gated"),
        ("course/damaged", "is not the file that was expected"),
        ("../up", "name a model as the Hub does"),
        ("", "name a model as the Hub does"),
    ],
)
def test_a_model_that_cannot_be_copied_says_why(hub, tmp_path, monkeypatch, name, reason):
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.setenv("BORCH_CACHE", str(tmp_path / "cache"))
    (tmp_path / "config.json").write_text(json.dumps({}))
    hub.publish("course/closed", tmp_path, facts={"gated": "auto"})
    hub.publish("course/damaged", tmp_path)
    (tmp_path / "config.json").write_text("[]")
    with pytest.raises(UsageError, match=reason):
        hub_models.add(f"hf:{name}", tmp_path / "data")
    assert copies.read_index(tmp_path / "data") == {}
