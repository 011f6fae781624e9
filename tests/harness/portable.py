"""Runs on both sides, with whichever `torch` is there: executes source, and moves values between them."""

import ast
import base64
import contextlib
import gc
import io
import pickle
import traceback
import warnings

import numpy as np
import torch

PRELUDE = "import copy, math, numpy as np, torch; import torch.nn as nn, torch.nn.functional as F"


def _rebuild_tensor(raw, dtype, shape, strides, offset, requires_grad):
    flat = torch.tensor(np.frombuffer(raw, "float32" if dtype == "bfloat16" else dtype).copy()).to(
        getattr(torch, dtype)
    )
    return flat.as_strided(shape, strides, offset).detach().requires_grad_(requires_grad)


def _rebuild_array(raw, dtype, shape):
    values = np.frombuffer(raw, dtype).reshape(shape or ()).copy()
    return values[()] if shape is None else values


def _torch_attribute(name):
    return getattr(torch, name)


class _Pickler(pickle.Pickler):
    """Tensors keep their strides; named tuples of tensors become tuples."""

    def reducer_override(self, value):
        if isinstance(value, torch.Tensor):
            tensor = value.detach()
            if hasattr(torch, "_C") and tensor.is_complex():
                tensor = tensor.resolve_conj()
            shape, strides = tuple(tensor.shape), tuple(tensor.stride())
            length = (
                1 + sum((n - 1) * step for n, step in zip(shape, strides, strict=True))
                if tensor.numel()
                else 0
            )
            flat = tensor.as_strided((length,), (1,)).clone()
            raw = (flat.float() if flat.dtype == torch.bfloat16 else flat).numpy().tobytes()
            return _rebuild_tensor, (raw, str(tensor.dtype)[6:], shape, strides, 0, value.requires_grad)
        if isinstance(value, (torch.dtype, torch.layout, torch.memory_format)):
            return _torch_attribute, (str(value)[6:],)
        if isinstance(value, (np.ndarray, np.generic)):
            return _rebuild_array, (
                value.tobytes(),
                value.dtype.name,
                value.shape if isinstance(value, np.ndarray) else None,
            )
        if isinstance(value, tuple) and type(value).__module__ == "torch.return_types":
            return tuple, (tuple(value),)
        return NotImplemented


def dumps(value):
    file = io.BytesIO()
    _Pickler(file, protocol=4).dump(value)
    return base64.b64encode(file.getvalue()).decode()


def loads(text):
    return pickle.loads(base64.b64decode(text))


def _parse(source):
    """Python 3.11 fails if a finaliser parses too, as those of PyTorch's compiler do."""
    gc.disable()
    try:
        return ast.parse(source)
    finally:
        gc.enable()


def execute(source, variables):
    """What `source` printed, and the value of its last expression or the exception that it raised."""
    scope = {"__name__": "__main__", **variables}
    printed = io.StringIO()
    try:
        tree = _parse(source)
        last = (
            tree.body.pop().value if tree.body and isinstance(tree.body[-1], ast.Expr) else ast.Constant(None)
        )
        exec(PRELUDE, scope)
        with contextlib.redirect_stdout(printed), torch.enable_grad(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            exec(compile(tree, "<case>", "exec"), scope)
            value = eval(compile(ast.fix_missing_locations(ast.Expression(last)), "<case>", "eval"), scope)
        # Reading the values is what raises a fault that the GPU reports late.
        return {"printed": printed.getvalue(), "value": dumps(value)}
    except Exception as error:
        kinds = [kind.__name__ for kind in type(error).__mro__]
        return {"printed": printed.getvalue(), "error": (kinds, str(error), traceback.format_exc()[-3000:])}
    finally:
        scope.clear()


def serve(request):
    source, variables, backend = loads(request)
    torch.set_backend(backend)
    return dumps(execute(source, loads(variables)))
