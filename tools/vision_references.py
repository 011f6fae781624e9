"""Writes real torchvision's answers to `tests/vision/references.json`.

PyPI's torchvision does not import beside the CPU build of torch that the tests use, so run this in an
environment of its own, with the site's version of Pillow:

    python -m venv ../references
    ../references/bin/pip install torch==2.14.1 torchvision==0.29.1 pillow==12.2.0 safetensors huggingface_hub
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
from PIL import Image, ImageOps

TESTS = Path(__file__).parents[1] / "tests"
EXIF_ORIENTATION = 0x0112

cases = runpy.run_path(str(TESTS / "harness/vision_cases.py"))
scope: dict[str, Any] = {}
exec(cases["PRELUDE"], scope)


def image_file(
    picture: Image.Image, format: str, orientation: int | None = None, reads: str = "", **options: Any
) -> dict[str, Any]:
    """A file, the picture that a person sees in it, and what `decode_image` gives in the modes of `reads`."""
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][EXIF_ORIENTATION] = orientation
    picture.save(file := io.BytesIO(), format, **options)
    upright = ImageOps.exif_transpose(Image.open(file)).convert("RGB")
    data = torch.frombuffer(bytearray(file.getvalue()), dtype=torch.uint8)
    return {
        "file": base64.b64encode(file.getvalue()).decode(),
        "upright": scope["digest"](scope["fingerprint"](upright)),
        "read": {mode: scope["read_in"](data, mode) for mode in reads.split()},
        "read upright": orientation and reads and scope["read_in"](data, "RGB", apply_exif_orientation=True),
    }


def image_files() -> dict[str, Any]:
    grey, grey_alpha, rgb, rgba = (scope["KINDS"]["picture"](scope["pixels"](n, 9, 14)) for n in (1, 2, 3, 4))
    rgba.putalpha(rgba.getchannel("A").point(lambda alpha: 0 if alpha < 100 else alpha))
    opaque = "UNCHANGED GRAY RGB"
    every = f"{opaque} GRAY_ALPHA RGB_ALPHA"
    return {
        "colour.JPG": image_file(rgb, "JPEG", reads=opaque),
        "grey.jpeg": image_file(grey, "JPEG", reads=opaque, progressive=True),
        "print.jpg": image_file(rgb.convert("CMYK"), "JPEG", reads=opaque),
        **{f"phone-{turn}.jpg": image_file(rgb, "JPEG", turn, opaque) for turn in (3, 5, 6, 8)},
        "turned.png": image_file(rgb, "PNG", 6, every),
        **{f"alpha-turned-{turn}.png": image_file(rgba, "PNG", turn, every) for turn in (3, 6)},
        "turned.webp": image_file(rgba, "WEBP", 8, lossless=True),
        "bits.png": image_file(grey.convert("1"), "PNG", reads=opaque),
        "grey.png": image_file(grey, "PNG", reads=every),
        "grey-alpha.png": image_file(grey_alpha, "PNG", reads=every),
        "deep.png": image_file(grey.convert("I").point(lambda level: level * 257).convert("I;16"), "PNG"),
        "alpha.PNG": image_file(rgba, "PNG", reads=every),
        "palette.png": image_file(rgb.quantize(40), "PNG", reads=opaque),
        "palette-alpha.png": image_file(rgba.quantize(40), "PNG", reads=every),
        "lossy.webp": image_file(rgb, "WEBP", reads=every),
        "alpha.webp": image_file(rgba, "WEBP", reads=every, lossless=True, exact=True),
        "png-misnamed.jpg": image_file(rgb, "PNG", reads=every),
        "palette.gif": image_file(rgb.quantize(16), "GIF", reads=every),
        "moving.gif": image_file(grey, "GIF", reads=opaque, save_all=True, append_images=[grey.rotate(180)]),
        "plain.bmp": image_file(rgb, "BMP"),
        "plain.ppm": image_file(rgb, "PPM"),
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
        "modes": {
            source: [scope["in_every_mode"](source, version) for version in ("v1", "v2")]
            for source in cases["IN_EVERY_MODE"]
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
    (TESTS / "vision/references.json").write_text("{\n" + ",\n".join(sections) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
