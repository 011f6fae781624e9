"""The options of `linear_cross_entropy`, in the file that PyTorch's pickles name."""

from dataclasses import dataclass

from ..._core.types import dtype


@dataclass(frozen=True, slots=True)
class LinearCrossEntropyOptions:
    """How PyTorch trades memory for speed in this loss. Here they change nothing: all scores are kept."""

    allow_retain_graph: bool = False
    batch_chunk_size: int | None = None
    chunking_method: str | None = "auto"
    acc_policy: str = "auto"
    acc_dtype: dtype | None = None
