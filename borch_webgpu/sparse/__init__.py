"""Sparse tensors in COO layout, computed by dense ops on their indices and values."""

from .._absent import absent as _absent
from . import _arithmetic, _copies, _structure  # noqa: F401  (they register their ops)
from ._conversion import LEGACY_TYPES as _LEGACY_TYPES
from ._conversion import check_sparse_tensor_invariants
from ._products import sparse_addmm as addmm
from ._products import sparse_mm as mm
from ._reductions import log_softmax, softmax
from ._reductions import sparse_sum as sum

__all__ = ["addmm", "check_sparse_tensor_invariants", "log_softmax", "mm", "softmax", "sum"]

globals().update(_LEGACY_TYPES)
__getattr__ = _absent(__name__)
