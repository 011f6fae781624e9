"""Photos for a user who has none: handwritten digits."""

import functools
import io
from typing import IO

from torchvision import datasets

from ..language import say
from .sources import File

MISFILED_EVERY = 40


def _as_png(mnist: datasets.MNIST, index: int) -> IO[bytes]:
    mnist[index][0].save(png := io.BytesIO(), "PNG")
    png.seek(0)
    return png


def digits(count: int, *, filed: bool) -> list[File]:
    """Those that are `filed` are in a folder for each class, a few in the wrong one. The others are new ones."""
    mnist = datasets.MNIST("data", train=False, download=True)
    indices = (mnist.targets < 4).nonzero().flatten().tolist()
    files = []
    for number, index in enumerate(indices[:count] if filed else indices[-count:]):
        digit = (int(mnist.targets[index]) + (number % MISFILED_EVERY == 7)) % 4
        folders = (say("sample"), str(digit)) if filed else (say("sample"),)
        files.append(File((*folders, f"{index}.png"), 0, functools.partial(_as_png, mnist, index)))
    return files
