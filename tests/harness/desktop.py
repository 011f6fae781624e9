"""Import this before torchvision, timm or transformers on the desktop's side of a comparison.

PyPI's torchvision is compiled against CUDA. Beside the CPU build of PyTorch its Python works, once the two operators
that it looks for on import are declared.
"""

import torch

for _name in ("nms", "qnms"):
    if not hasattr(torch.ops.torchvision, _name):
        torch.library.define(
            f"torchvision::{_name}", "(Tensor boxes, Tensor scores, float overlap) -> Tensor"
        )
