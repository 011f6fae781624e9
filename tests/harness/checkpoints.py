"""Real PyTorch's side of a checkpoint's trip."""

import io

import torch

from .compare import reference
from .portable import loads


def real(source, **variables):
    outcome = reference(source, **variables)
    assert "error" not in outcome, outcome["error"][2]
    return loads(outcome["value"])


def saved(obj, **options):
    file = io.BytesIO()
    torch.save(obj, file, **options)
    return file.getvalue()
