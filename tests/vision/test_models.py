import base64
import hashlib
import shutil

import huggingface_hub
import pytest
import torch
from borch_notebook import catalogue, datasets
from harness import RemoteError, assert_same
from harness.vision_cases import CHECKPOINT, MODELS, SEEDED_MODELS


def test_every_model_is_checked(run):
    assert run("models.list_models()") == sorted(MODELS)


def test_scripts_that_list_the_functions_find_no_helpers(run):
    functions = run("{name for name, value in vars(models).items() if name.islower() and callable(value)}")
    assert functions - set(MODELS) == {
        "get_model",
        "get_model_builder",
        "get_model_weights",
        "get_weight",
        "list_models",
    }


@pytest.mark.parametrize("name", MODELS)
def test_layers_and_keys_are_torchvisions(run, references, name):
    assert run("structure(name)", "cpu", name=name) == references["structures"][name]


@pytest.mark.parametrize("source", SEEDED_MODELS)
def test_a_seeded_model_gives_torchvisions_logits(run, references, source):
    assert run("logits(expression)", "cpu", expression=source) == pytest.approx(
        references["logits"][source], abs=1e-3
    )


def test_published_checkpoints_with_older_keys_load(run):
    assert run("""
        def reloads(model, older):
            state = {older(key): torch.ones_like(value) for key, value in model.state_dict().items()}
            model.load_state_dict(state)
            return state.keys() != model.state_dict().keys() and all((p == 1).all() for p in model.parameters())
        (
            reloads(models.DenseNet(4, (1,), 4), lambda key: key.replace("conv1", "conv.1").replace("norm2", "norm.2")),
            reloads(models.VisionTransformer(4, 2, 1, 1, 4, 4), lambda key: key.replace("mlp.3", "mlp.linear_2")),
        )
    """) == (True, True)


@pytest.fixture(scope="module")
def weights_dir(tmp_path_factory):
    source, data_dir = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("data")
    shutil.copy(huggingface_hub.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"), source)
    shutil.copy(
        huggingface_hub.hf_hub_download("microsoft/resnet-50", "config.json"), source / "imagenet-labels.json"
    )
    datasets.add(f"resnet18={source}", data_dir)
    return data_dir


def test_pretrained_logits_are_pytorchs(run, references, publish, weights_dir, backend):
    publish(weights_dir)
    logits = run("pretrained_logits(models.resnet18(weights='DEFAULT'))", backend)
    assert logits == pytest.approx(references["pretrained"]["logits"], abs=1e-3)


def test_each_spelling_loads_the_weights_and_says_which_they_are(run, references, publish, weights_dir):
    publish(weights_dir)
    same, notices, categories = run("""
        import contextlib, io
        weights = models.ResNet18_Weights.IMAGENET1K_V1
        with contextlib.redirect_stderr(io.StringIO()) as notices:
            first, second = models.resnet18(pretrained=True), models.resnet18(weights=weights)
        torch.equal(first.fc.weight, second.fc.weight), notices.getvalue(), digest(weights.meta["categories"])
    """)
    assert same and notices.count("timm/resnet18.a1_in1k") == 2
    assert categories == references["pretrained"]["categories"]


def test_every_weights_file_has_an_extra(run):
    urls = run(
        "{(name, one.name): one.url for name in models.list_models() for one in models.get_model_weights(name)}"
    )
    for (model, version), url in urls.items():
        extra = catalogue.extras()[
            "resnet18-v1" if model == "resnet18" else catalogue.weights_named(model, version)
        ]
        assert url == extra.addresses(next(iter(extra.files)))[0]


def test_torchvisions_own_weights_come_from_the_site_or_the_hub_folder(run, publish, tmp_path, monkeypatch):
    state = run(
        "{key: torch.ones_like(value) for key, value in models.mobilenet_v2().state_dict().items()}", "cpu"
    )
    torch.save(state, file := tmp_path / "mobilenet_v2-7ebf99e0.pth", _use_new_zipfile_serialization=False)
    digest = f"sha256:{hashlib.sha256(file.read_bytes()).hexdigest()[:8]}"
    monkeypatch.setitem(catalogue.extras()["mobilenet_v2"].files, file.name, digest)
    datasets.add(f"mobilenet_v2={tmp_path}", tmp_path / "data")
    publish(tmp_path / "data")
    assert run(
        """
        import os
        from unittest import mock
        with mock.patch.dict(os.environ, TORCH_HOME="home"):
            model = models.mobilenet_v2(weights="DEFAULT")
            found = [model.classifier[1].bias.sum().item(), os.listdir()]
            os.makedirs("home/hub/checkpoints")
            torch.save({"mine": 1}, "home/hub/checkpoints/mobilenet_v2-7ebf99e0.pth")
            found.append(models.MobileNet_V2_Weights.DEFAULT.get_state_dict())
        found
        """,
        "cpu",
    ) == [1000, [], {"mine": 1}]


@pytest.mark.parametrize(
    ("name", "weights", "advice"),
    [
        ("resnet18", "DEFAULT", "--with resnet18`"),
        ("vgg16", "DEFAULT", "--with vgg16`.*download.pytorch.org/models/vgg16-397923af.pth.*offline"),
        ("resnet50", "IMAGENET1K_V1", "--with resnet50-v1`"),
    ],
)
def test_weights_that_cannot_be_had_raise(run, publish, tmp_path, name, weights, advice):
    publish(tmp_path)
    with pytest.raises(RemoteError, match=advice) as raised:
        run("models.get_model(name, weights=weights)", name=name, weights=weights)
    assert {"URLError", "RuntimeError"} <= set(raised.value.kinds)


def test_safetensors_files_are_the_real_librarys(run, references, backend):
    theirs = base64.b64decode(references["safetensors"]["file"])
    written, read, metadata = run(
        f"""
        from safetensors import safe_open
        from safetensors.torch import load_file, save_file
        save_file({{k: v + 0 if v.dtype == torch.float32 else v for k, v in eval({CHECKPOINT!r}).items()}}, "a", {{"format": "pt"}})
        with safe_open("a", framework="pt") as file:
            metadata = file.metadata()
        open("a", "rb").read(), load_file("a"), metadata
        """,
        backend,
    )
    assert written == theirs and metadata == {"format": "pt"}
    assert_same(dict(sorted(read.items())), dict(sorted(eval(CHECKPOINT, {"torch": torch}).items())))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda file: file[:-1], "but the file has"),
        (lambda file: file[:20], "cut short"),
        (lambda file: b"", "cut short"),
        (lambda file: b"PK\3\4" + file, "torch.load"),
        (lambda file: file.replace(b"[2,3]", b"[2,4]"), "do not match its shape"),
        (lambda file: file.replace(b'"I64"', b'"I99"'), "dtype I99"),
    ],
)
def test_a_damaged_safetensors_file_names_the_cause(run, references, damage, cause):
    with pytest.raises(RemoteError, match=f"SafetensorError.*{cause}"):
        run(
            "import safetensors.torch; safetensors.torch.load(file)",
            file=damage(base64.b64decode(references["safetensors"]["file"])),
        )
