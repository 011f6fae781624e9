"""What users log, as NumPy arrays and as pictures."""

import io
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from ..._tensor import Tensor


def as_array(values: Any) -> Any:
    if isinstance(values, Tensor):
        is_narrow = values.is_floating_point() and values.element_size() < 4
        return (values.float() if is_narrow else values).detach().numpy()
    if not isinstance(values, np.ndarray) and not np.isscalar(values):
        raise NotImplementedError(f"Got {type(values)}, but numpy array or torch tensor are expected.")
    return np.asarray(values)


def as_batch(images: Any, dataformats: str) -> Any:
    """Bytes in the order NHWC, in colour. Any other dtype than uint8 runs from 0 to 1."""
    array, order = as_array(images), dataformats.upper()
    if (
        array.ndim != len(order)
        or set(order) not in map(set, ("HW", "CHW", "NCHW"))
        or len(set(order)) < array.ndim
    ):
        raise AssertionError(
            "size of input tensor and input format are different. "
            f"tensor shape: {array.shape}, input_format: {dataformats}"
        )
    missing = "".join(letter for letter in "NC" if letter not in order)
    array = array[(None,) * len(missing)].transpose([(missing + order).index(letter) for letter in "NHWC"])
    if array.dtype != np.uint8:
        array = (array.astype(np.float32) * 255).clip(0, 255).astype(np.uint8)
    return array.repeat(3, axis=3) if array.shape[3] == 1 else array


def tiled(batch: Any, columns: int = 8) -> Image.Image:
    count, height, width, channels = batch.shape
    columns = min(columns, count)
    rows = -(-count // columns)
    cells = np.pad(batch, [(0, rows * columns - count), (0, 0), (0, 0), (0, 0)])
    grid = cells.reshape(rows, columns, height, width, channels).swapaxes(1, 2)
    return Image.fromarray(grid.reshape(rows * height, columns * width, channels))


def draw_boxes(picture: Image.Image, boxes: Any, labels: list[str] | None) -> None:
    pen = ImageDraw.Draw(picture)
    for i, (left, top, right, bottom) in enumerate(as_array(boxes)[:, :4].tolist()):
        pen.polygon([(left, top), (right, top), (right, bottom), (left, bottom)], outline="red", width=2)
        if labels and labels[i]:
            pen.rectangle(pen.textbbox((left, bottom), labels[i], anchor="lb"), fill="red")
            pen.text((left, bottom), labels[i], fill="black", anchor="lb")


def rendered(figures: list[Any], close: bool) -> Any:
    """The pixels of matplotlib's figures, in the order NHWC."""
    from matplotlib import pyplot
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    pictures = []
    for figure in figures:
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        pictures.append(np.array(canvas.buffer_rgba())[..., :3])
        if close:
            pyplot.close(figure)
    return np.stack(pictures)


def encoded(picture: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()
