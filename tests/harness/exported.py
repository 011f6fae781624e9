"""Exports a model in the tab, and holds what ONNX Runtime makes of the file to real PyTorch's answer."""

import textwrap

import onnx
import onnxruntime
import torch
from torch.utils._pytree import tree_leaves

from . import portable
from .compare import assert_same

# A seed gives the same weights on both sides. `Of` makes a module of a function, which takes the layers first.
PRELUDE = """\
import io
torch.manual_seed(0)
class Of(nn.Module):
    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)
    def forward(self, *args):
        return self.function(*self.layers, *args)
def exported(model, args, **options):
    file = io.BytesIO()
    torch.onnx.export(model, args, file, **options)
    return file.getvalue()
def unsettled(model):
    '''Norms start as the identity, which would hide a mix-up of their tensors.'''
    for layer in model.modules():
        if "Norm" in type(layer).__name__:
            for tensor in (*layer.parameters(False), *layer.buffers(False)):
                if tensor.is_floating_point():
                    tensor.data.uniform_(0.5, 1.5)
    return model
"""


def on_desktop(source):
    """The variables that `source` leaves."""
    scope = {}
    exec(f"{portable.PRELUDE}\n{PRELUDE}{textwrap.dedent(source)}", scope)
    return scope


def in_tab(tab, *sources, backend="cpu", **variables):
    return tab.run(PRELUDE + "\n".join(map(textwrap.dedent, sources)), backend, **variables)


class File:
    def __init__(self, content):
        self.proto = onnx.load_from_string(content)
        onnx.checker.check_model(self.proto, full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self._session = onnxruntime.InferenceSession(content, options)
        self.inputs, self.outputs = (
            {port.name: port.shape for port in ports}
            for ports in (self._session.get_inputs(), self._session.get_outputs())
        )
        self.initialisers = [tensor.name for tensor in self.proto.graph.initializer]

    def __call__(self, *args):
        tensors = [leaf for leaf in tree_leaves(args) if isinstance(leaf, torch.Tensor)]
        feed = {name: tensor.detach().numpy() for name, tensor in zip(self.inputs, tensors, strict=True)}
        return [torch.from_numpy(array) for array in self._session.run(None, feed)]

    def check(self, model, *args):
        expected = [torch.as_tensor(leaf).detach() for leaf in tree_leaves(model(*args)) if leaf is not None]
        assert_same(self(*args), expected)
        for declared, tensor in zip(self.proto.graph.output, expected, strict=True):
            dims = declared.type.tensor_type.shape.dim
            assert all(dim.dim_param or dim.dim_value == n for dim, n in zip(dims, tensor.shape, strict=True))
