"""Import this before torchvision, timm or transformers on the desktop's side of a comparison.

PyPI's torchvision is compiled against CUDA. Beside the CPU build of PyTorch its Python works, once the two operators
that it looks for on import are declared.
"""

import os

import torch

# Or transformers would fetch native kernels from the Hub, and they would be the oracle.
os.environ["USE_HUB_KERNELS"] = "NO"

if torch.version.cuda is None:
    for _name in ("nms", "qnms"):
        torch.library.define(
            f"torchvision::{_name}", "(Tensor boxes, Tensor scores, float overlap) -> Tensor"
        )
