"""Bounding boxes, as rows of (x1, y1, x2, y2)."""

import torch

__all__ = ["batched_nms", "box_area", "box_convert", "box_iou", "masks_to_boxes", "nms"]

_FORMATS = ("xyxy", "xywh", "cxcywh")


def box_convert(boxes: torch.Tensor, in_fmt: str, out_fmt: str) -> torch.Tensor:
    if in_fmt not in _FORMATS or out_fmt not in _FORMATS:
        raise ValueError(
            f"Unsupported Bounding Box Conversions for given in_fmt {in_fmt} and out_fmt {out_fmt}"
        )
    if in_fmt == out_fmt:
        return boxes.clone()
    first, second = boxes[..., :2], boxes[..., 2:]
    if in_fmt != "xyxy":
        first, second = (
            (first, first + second) if in_fmt == "xywh" else (first - second / 2, first + second / 2)
        )
    if out_fmt != "xyxy":
        first, second = first if out_fmt == "xywh" else (first + second) / 2, second - first
    return torch.cat([first, second], -1)


def box_area(boxes: torch.Tensor) -> torch.Tensor:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def box_iou(boxes1: torch.Tensor, boxes2: torch.Tensor) -> torch.Tensor:
    """The intersection over the union, for every pair."""
    rows, columns = boxes1[..., :, None, :], boxes2[..., None, :, :]
    sides = (rows[..., 2:].minimum(columns[..., 2:]) - rows[..., :2].maximum(columns[..., :2])).clamp(min=0)
    shared = sides[..., 0] * sides[..., 1]
    return shared / (box_area(rows) + box_area(columns) - shared)


def batched_nms(
    boxes: torch.Tensor, scores: torch.Tensor, idxs: torch.Tensor, iou_threshold: float
) -> torch.Tensor:
    """The indices of the boxes that no better kept box of the same class overlaps by more, the best first."""
    remaining, kept = scores.argsort(descending=True, stable=True), []
    while len(remaining):
        best, rest = remaining[:1], remaining[1:]
        kept.append(best)
        is_hidden = (box_iou(boxes[best], boxes[rest])[0] > iou_threshold) & (idxs[rest] == idxs[best])
        remaining = rest[~is_hidden]
    return torch.cat([*kept, remaining])


def nms(boxes: torch.Tensor, scores: torch.Tensor, iou_threshold: float) -> torch.Tensor:
    return batched_nms(boxes, scores, torch.zeros_like(scores), iou_threshold)


def masks_to_boxes(masks: torch.Tensor) -> torch.Tensor:
    """The smallest box around each mask, or zeros for an empty one."""
    boxes = torch.zeros(len(masks), 4, dtype=torch.float32)
    for box, mask in zip(boxes, masks, strict=True):
        if len(points := mask.nonzero().flip(1)):
            box.copy_(torch.cat([points.amin(0), points.amax(0)]))
    return boxes
