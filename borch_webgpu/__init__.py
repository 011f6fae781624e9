"""PyTorch's Python surface, forwarded to borch.ts. In the kernel this package is `torch`."""

import builtins as _builtins
import typing as _typing
from math import e, inf, nan, pi

from . import _absent, _aliases
from ._assertions import *
from ._construct import LEGACY_TYPES as _LEGACY_TYPES
from ._construct import (
    as_tensor,
    asarray,
    broadcast_shapes,
    from_numpy,
    frombuffer,
    is_tensor,
    tensor,
    typename,
)
from ._core.errors import OutOfMemoryError
from ._core.forwarding import forward_module as _forward_module
from ._core.types import CONSTANTS as _CONSTANTS
from ._core.types import Size, device, dtype, layout, memory_format
from ._float8 import DTYPES as _FLOAT8_DTYPES
from ._limits import finfo, iinfo
from ._printing import *
from ._scopes import keep_alive, scope
from ._settings import *
from ._submodules import load_on_use as _load_on_use
from ._tensor import Tensor
from .amp import GradScaler
from .amp.autocast_mode import (
    autocast,
    get_autocast_cpu_dtype,
    get_autocast_dtype,
    get_autocast_gpu_dtype,
    is_autocast_cpu_enabled,
    is_autocast_enabled,
)
from .autograd import enable_grad, inference_mode, no_grad, set_grad_enabled
from .autograd.anomaly_mode import is_anomaly_enabled
from .compiler import compile
from .func import vmap
from .random import *
from .serialization import *
from .sparse._conversion import sparse_coo_tensor
from .sparse._products import spmm
from .sparse._tensor import sparse_coo
from .storage import STORAGE_TYPES as _STORAGE_TYPES
from .storage import TypedStorage, UntypedStorage, is_storage
from .version import __version__

newaxis = None
legacy_contiguous_format = _CONSTANTS["contiguous_format"]
# No tensor has these layouts, but programs ask.
sparse_csr, sparse_csc, sparse_bsr, sparse_bsc = (
    layout(f"sparse_{kind}") for kind in ("csr", "csc", "bsr", "bsc")
)

_CONSTANTS_AND_TYPES = {**_CONSTANTS, **_FLOAT8_DTYPES, **_LEGACY_TYPES, **_STORAGE_TYPES}
globals().update(_CONSTANTS_AND_TYPES)
_forwarded, __dir__ = _forward_module(globals(), "torch")


def _softmax_backward_data(
    grad_output: Tensor, output: Tensor, dim: _builtins.int, input_dtype: dtype
) -> Tensor:
    """For a `Function` of a library's own whose forward is a softmax."""
    grad, shares = (one.float() if one.dtype.itemsize == 2 else one for one in (grad_output, output))
    return (shares * (grad - (grad * shares).sum(dim, keepdim=True))).to(input_dtype)


def _other_name(name: str) -> object:
    if name.startswith("_foreach_") and name in (ops := _get("_foreach")).NAMES:
        return globals().setdefault(name, ops.function_named(name))
    # It is a `Module`, and `torch.nn` loads only when it is used.
    return _get("jit").ScriptModule if name == "ScriptModule" else _forwarded(name)


_get = _load_on_use(__name__, _other_name)
if _typing.TYPE_CHECKING:
    from _borch_ops.torch import *
else:
    # This is called as the op that it wraps is.
    from .sparse._embedding import embedding_of_table as embedding

    __getattr__ = _get
_absent.install()
_aliases.install()
