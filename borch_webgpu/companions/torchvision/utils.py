"""Many images as one."""

from typing import Any

import torch
from torch.nn.functional import pad

from .transforms.functional import to_pil_image


def _normalized(images: torch.Tensor, value_range: tuple[float, float] | None, each: bool) -> torch.Tensor:
    if value_range is not None:
        if not isinstance(value_range, tuple):
            raise TypeError("value_range has to be a tuple (min, max) if specified. min and max are numbers")
        low, high = value_range
        return (images.clamp(low, high) - low) / max(high - low, 1e-5)
    dims = (1, 2, 3) if each else (0, 1, 2, 3)
    above_lowest = images - images.amin(dims, keepdim=True)
    return above_lowest / above_lowest.amax(dims, keepdim=True).clamp(min=1e-5)


@torch.no_grad()
def make_grid(
    tensor: torch.Tensor | list[torch.Tensor],
    nrow: int = 8,
    padding: int = 2,
    normalize: bool = False,
    value_range: tuple[float, float] | None = None,
    scale_each: bool = False,
    pad_value: float = 0.0,
) -> torch.Tensor:
    """A batch of images laid out with `nrow` in each row. Grey images become RGB."""
    images = torch.stack(tensor) if isinstance(tensor, list) else tensor
    if not isinstance(images, torch.Tensor):
        raise TypeError(f"tensor or list of tensors expected, got {type(tensor)}")
    images = images[(None,) * (4 - images.ndim)].detach()
    if images.shape[1] == 1:
        images = images.repeat(1, 3, 1, 1)
    if normalize:
        images = _normalized(images, value_range, scale_each)
    count, channels, height, width = images.shape
    if count == 1:
        return images[0]
    columns = min(nrow, count)
    rows = -(-count // columns)
    cells = pad(images, (padding, 0, padding, 0, 0, 0, 0, rows * columns - count), value=pad_value)
    cells = cells.reshape(rows, columns, channels, height + padding, width + padding).permute(2, 0, 3, 1, 4)
    return pad(
        cells.reshape(channels, rows * (height + padding), -1), (0, padding, 0, padding), value=pad_value
    )


def save_image(
    tensor: torch.Tensor | list[torch.Tensor], fp: Any, format: str | None = None, **grid_options: Any
) -> None:
    """Writes an image whose values are between 0 and 1, or a batch of them as a grid."""
    to_pil_image((make_grid(tensor, **grid_options) * 255 + 0.5).clamp(0, 255).byte()).save(fp, format)
