"""The summaries that need NumPy or Pillow, which a program that logs only scalars should not wait for."""

import io
import math
import wave
from typing import Any

import numpy as np
from tensorboard._messages import FLOAT, Message, encode

from ..._core.calls import warn
from ._arrays import as_array, as_batch, draw_boxes, encoded, tiled
from .summary import for_plugin, histogram_raw, shape_of, summary_of

MOST_THRESHOLDS = 127
# TensorBoard's edges: from 1e-12 to 1e20 on each side of zero, each a tenth beyond the last.
_POSITIVE_EDGES = np.cumprod([1e-12, *[1.1] * 773])
DEFAULT_EDGES = np.concatenate([-_POSITIVE_EDGES[::-1], [0], _POSITIVE_EDGES])


def histogram(tag: str, values: Any, bins: Any, max_bins: int | None) -> Message:
    flat = as_array(values).astype(float).ravel()
    if not flat.size:
        raise ValueError("The input has no element.")
    counts, edges = np.histogram(
        flat, DEFAULT_EDGES if isinstance(bins, str) and bins == "tensorflow" else bins
    )
    if max_bins is not None and len(counts) > max_bins:
        starts = np.arange(0, len(counts), len(counts) // max_bins)
        counts, edges = np.add.reduceat(counts, starts), np.append(edges[starts], edges[-1])
    filled = np.flatnonzero(counts)
    if not filled.size:
        raise ValueError("The histogram is empty: no value is a finite number within its bins.")
    first, end = filled[0], filled[-1] + 1
    # The file has only right edges, so an empty bucket in front gives the first left one.
    buckets = edges[first : end + 1], [0, *counts[first:end]]
    return histogram_raw(tag, flat.min(), flat.max(), flat.size, flat.sum(), flat @ flat, *buckets)


def _picture(tag: str, picture: Any, content: bytes) -> Message:
    size = {"height": picture.height, "width": picture.width, "colorspace": len(picture.getbands())}
    return summary_of(tag, image={**size, "encoded": content})


def image(
    tag: str, images: Any, dataformats: str, boxes: Any = None, labels: Any = None, rescale: float = 1
) -> Message:
    picture = tiled(as_batch(images, dataformats))
    if boxes is not None:
        draw_boxes(picture, boxes, labels)
    scaled = picture.resize((int(picture.width * rescale), int(picture.height * rescale)))
    return _picture(tag, picture, encoded(scaled, "PNG"))


def video(tag: str, clips: Any, fps: float) -> Message:
    array = as_array(clips)
    if array.ndim != 5:
        raise ValueError(f"A video has the shape (N, T, C, H, W), not {array.shape}")
    columns = math.ceil(math.sqrt(len(array)))
    first, *rest = (tiled(as_batch(frame, "NCHW"), columns) for frame in array.swapaxes(0, 1))
    content = encoded(first, "GIF", save_all=True, append_images=rest, duration=1000 / fps, loop=0)
    return _picture(tag, first, content)


def audio(tag: str, sound: Any, sample_rate: int) -> Message:
    samples = as_array(sound).squeeze()
    if samples.ndim != 1:
        raise AssertionError("input tensor should be 1 dimensional.")
    if abs(samples).max() > 1:
        warn("audio amplitude out of range, auto clipped.")
    file = io.BytesIO()
    with wave.open(file, "wb") as recording:
        recording.setparams((1, 2, sample_rate, len(samples), "NONE", ""))
        recording.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())
    described = {"sample_rate": sample_rate, "num_channels": 1, "length_frames": len(samples)}
    return summary_of(tag, audio={**described, "encoded": file.getvalue(), "content_type": "audio/wav"})


def pr_curve_raw(tag: str, rows: list[Any], num_thresholds: int) -> Message:
    """`rows` are the true and false positives, the true and false negatives, precision and recall."""
    table = np.stack([np.asarray(row, dtype=float) for row in rows])
    content = encode("PrCurve", {"num_thresholds": min(num_thresholds, MOST_THRESHOLDS)})
    tensor = {"dtype": FLOAT, "tensor_shape": shape_of(table.shape), "float_val": table.ravel().tolist()}
    return summary_of(tag, tensor=tensor, metadata=for_plugin("pr_curves", content))


def pr_curve(tag: str, labels: Any, predictions: Any, num_thresholds: int, weights: Any) -> Message:
    count = min(num_thresholds, MOST_THRESHOLDS)
    passed = np.floor(as_array(predictions) * (count - 1))
    truth, weight = as_array(labels).astype(float), np.asarray(1.0 if weights is None else weights)
    hits, alarms = (
        np.histogram(passed, count, (0, count - 1), weights=share * weight)[0][::-1].cumsum()[::-1]
        for share in (truth, 1 - truth)
    )
    precision, recall = hits / np.maximum(hits + alarms, 1e-7), hits / max(hits[0], 1e-7)
    return pr_curve_raw(tag, [hits, alarms, alarms[0] - alarms, hits[0] - hits, precision, recall], count)
