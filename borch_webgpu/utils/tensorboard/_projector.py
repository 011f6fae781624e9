"""The files of TensorBoard's embedding projector, which lie beside the event files."""

import json
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..._core.calls import warn
from ._arrays import as_array, as_batch, tiled


def _write_table(path: Path, rows: Iterable[Iterable[object]]) -> None:
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def write_embedding(
    logdir: str, tag: str, step: int, points: Any, labels: Any, header: Any, images: Any
) -> str:
    """Returns its entry for `projector_config.pbtxt`."""
    matrix = as_array(points)
    if matrix.ndim != 2:
        raise AssertionError("mat should be 2D, where mat.size(0) is the number of data points")
    for what, given in {"labels": labels, "images": images}.items():
        if given is not None and len(given) != len(matrix):
            raise AssertionError(f"#{what} should equal with #data points")
    if header and labels is not None and len(header) != len(labels[0]):
        raise AssertionError("len of header must be equal to the number of columns in metadata")

    number = str(step).zfill(5)
    place = number + "/" + re.sub(r"[%/\\]", lambda found: f"%{ord(found[0]):02x}", tag)
    folder = Path(logdir, place)
    if folder.is_dir():
        warn("Embedding dir exists, did you set global_step for add_embedding()?")
    folder.mkdir(parents=True, exist_ok=True)

    _write_table(folder / "tensors.tsv", matrix.tolist())
    fields = [f"tensor_name: {_quoted(f'{tag}:{number}')}", f"tensor_path: {_quoted(f'{place}/tensors.tsv')}"]
    if labels is not None:
        _write_table(folder / "metadata.tsv", [header, *labels] if header else ([label] for label in labels))
        fields.append(f"metadata_path: {_quoted(f'{place}/metadata.tsv')}")
    if images is not None:
        batch = as_batch(images, "NCHW")
        columns = math.ceil(math.sqrt(len(batch)))
        sheet = tiled(batch, columns)
        # The projector takes only a square.
        sheet.crop((0, 0, max(sheet.size), max(sheet.size))).save(folder / "sprite.png")
        sides = f"single_image_dim: [{batch.shape[2]}, {batch.shape[1]}]"
        fields.append(f"sprite {{ image_path: {_quoted(f'{place}/sprite.png')} {sides} }}")
    return "embeddings {\n" + "".join(f"  {field}\n" for field in fields) + "}\n"
