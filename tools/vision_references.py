"""Writes real torchvision's answers to `tests/vision/references.json`.

PyPI's torchvision does not import beside the CPU build of torch that the tests use, so run this in an
environment of its own:

    python -m venv ../references
    ../references/bin/pip install torch==2.14.1 torchvision==0.29.1 safetensors huggingface_hub
    ../references/bin/python tools/vision_references.py
"""

import base64
import io
import json
import runpy
import warnings
from pathlib import Path
from typing import Any

import huggingface_hub
import safetensors.torch
import torch
import torchvision
from PIL import Image, ImageOps  # type: ignore[import-not-found, unused-ignore]

TESTS = Path(__file__).parents[1] / "tests"
EXIF_ORIENTATION = 0x0112

cases = runpy.run_path(str(TESTS / "harness/vision_cases.py"))
scope: dict[str, Any] = {}
exec(cases["PRELUDE"], scope)


def image_file(
    picture: Image.Image, format: str, orientation: int | None = None, **options: Any
) -> dict[str, Any]:
    """A file, the picture that a person sees in it, and the tensor that `decode_image` gives."""
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][EXIF_ORIENTATION] = orientation
    picture.save(file := io.BytesIO(), format, **options)
    upright = ImageOps.exif_transpose(Image.open(file)).convert("RGB")
    entry = {"file": base64.b64encode(file.getvalue()).decode(), "upright": scope["summary"]([upright])}
    if format != "BMP" and picture.mode != "P":
        data = torch.frombuffer(bytearray(file.getvalue()), dtype=torch.uint8)
        entry["unchanged"] = scope["summary"]([torchvision.io.decode_image(data)])
    return entry


def image_files() -> dict[str, Any]:
    grey, grey_alpha, rgb, rgba = (scope["KINDS"]["picture"](scope["pixels"](n, 9, 14)) for n in (1, 2, 3, 4))
    rgba.putalpha(rgba.getchannel("A").point(lambda alpha: 0 if alpha < 100 else alpha))
    return {
        "colour.JPG": image_file(rgb, "JPEG"),
        "grey.jpeg": image_file(grey, "JPEG", progressive=True),
        **{f"phone-{turn}.jpg": image_file(rgb, "JPEG", turn) for turn in (3, 5, 6, 8)},
        "turned.png": image_file(rgb, "PNG", 6),
        "grey.png": image_file(grey, "PNG"),
        "grey-alpha.png": image_file(grey_alpha, "PNG"),
        "alpha.PNG": image_file(rgba, "PNG"),
        "palette.png": image_file(rgb.quantize(16), "PNG"),
        "lossy.webp": image_file(rgb, "WEBP"),
        "alpha.webp": image_file(rgba, "WEBP", lossless=True, exact=True),
        "png-misnamed.jpg": image_file(rgb, "PNG"),
        "palette.gif": image_file(rgb.quantize(16), "GIF"),
        "plain.bmp": image_file(rgb, "BMP"),
    }


def pretrained() -> dict[str, Any]:
    model = torchvision.models.resnet18()
    weights = huggingface_hub.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    model.load_state_dict(safetensors.torch.load_file(weights))
    return {
        "logits": [round(logit, 5) for logit in scope["pretrained_logits"](model)],
        "categories": scope["digest"](torchvision.models.ResNet18_Weights.DEFAULT.meta["categories"]),
    }


def references() -> dict[str, dict[str, Any]]:
    checkpoint = safetensors.torch.save(eval(cases["CHECKPOINT"]), {"format": "pt"})
    return {
        "versions": {"torch": torch.__version__, "torchvision": torchvision.__version__},
        "transforms": {
            f"{source} {version} {kind}": scope["transformed"](source, version, kind)
            for source, kinds in cases["TRANSFORMS"].items()
            for version in ("v1", "v2")
            for kind in kinds
        },
        "texts": {source: scope["text_of"](source) for source in cases["TEXTS"]},
        "structures": {name: scope["structure"](name) for name in cases["MODELS"]},
        "logits": {source: scope["logits"](source) for source in cases["SEEDED_MODELS"]},
        "pretrained": pretrained(),
        "files": image_files(),
        "safetensors": {"file": base64.b64encode(checkpoint).decode()},
    }


def main() -> None:
    warnings.simplefilter("ignore")
    # An entry on each line keeps the file small and its changes readable.
    sections = [
        f'"{section}": {{\n'
        + ",\n".join(json.dumps({key: value})[1:-1] for key, value in entries.items())
        + "\n}"
        for section, entries in references().items()
    ]
    (TESTS / "vision/references.json").write_text("{\n" + ",\n".join(sections) + "\n}\n")


if __name__ == "__main__":
    main()
