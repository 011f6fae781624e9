"""Sequences of different lengths: as a list, padded into one tensor, or packed step by step."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

from ..._construct import as_tensor
from ..._core.forwarding import runtime
from ..._core.types import DTYPES
from ..._tensor import Tensor

__all__ = [
    "PackedSequence",
    "invert_permutation",
    "pack_padded_sequence",
    "pack_sequence",
    "pad_packed_sequence",
    "pad_sequence",
    "unpack_sequence",
    "unpad_sequence",
]


class _PackedFields(NamedTuple):
    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


class PackedSequence(_PackedFields):
    """A batch with no padding. Step `t` is the next `batch_sizes[t]` rows, longest sequence first."""

    def __new__(
        cls,
        data: Tensor,
        batch_sizes: Tensor,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> Self:
        if unsorted_indices is None:
            unsorted_indices = invert_permutation(sorted_indices)
        return super().__new__(cls, data, batch_sizes, sorted_indices, unsorted_indices)

    def to(self, *args: Any, **keywords: Any) -> Self:
        data = self.data.to(*args, **keywords)
        return self if data is self.data else self._replace(data=data)

    def cpu(self) -> Self:
        return self

    def pin_memory(self) -> Self:
        return self

    def cuda(self) -> Self:
        return self.to("cuda")

    @property
    def is_cuda(self) -> bool:
        return False

    def double(self) -> Self:
        return self.to(DTYPES["float64"])

    def float(self) -> Self:
        return self.to(DTYPES["float32"])

    def half(self) -> Self:
        return self.to(DTYPES["float16"])

    def long(self) -> Self:
        return self.to(DTYPES["int64"])

    def int(self) -> Self:
        return self.to(DTYPES["int32"])


def invert_permutation(permutation: Tensor | None) -> Tensor | None:
    return None if permutation is None else permutation.argsort()


def pack_padded_sequence(
    input: Tensor, lengths: Tensor | Sequence[int], batch_first: bool = False, enforce_sorted: bool = True
) -> PackedSequence:
    """Drops the padding, so that a recurrent layer stops at the end of each sequence."""
    counts = as_tensor(lengths, dtype=DTYPES["int64"])
    return PackedSequence(*runtime.pack_padded(input, counts, batch_first, enforce_sorted))


def pad_packed_sequence(
    sequence: PackedSequence,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Undoes `pack_padded_sequence`: the padded batch and its lengths."""
    padded, lengths = runtime.pad_packed(
        sequence.data, sequence.batch_sizes, sequence.sorted_indices, batch_first, padding_value, total_length
    )
    return padded, lengths


def pad_sequence(
    sequences: Tensor | Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stacks sequences, padded to the length of the longest."""
    return runtime.pad_sequence(list(sequences), batch_first, padding_value, padding_side)


def unpad_sequence(padded_sequences: Tensor, lengths: Tensor, batch_first: bool = False) -> list[Tensor]:
    """Undoes `pad_sequence`."""
    batch = padded_sequences if batch_first else padded_sequences.transpose(0, 1)
    return [batch[i, :length].clone() for i, length in enumerate(as_tensor(lengths).tolist())]


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Packs a list of sequences."""
    lengths = [len(sequence) for sequence in sequences]
    return pack_padded_sequence(pad_sequence(sequences), lengths, enforce_sorted=enforce_sorted)


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """Undoes `pack_sequence`."""
    return unpad_sequence(*pad_packed_sequence(packed_sequences))
