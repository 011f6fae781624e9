"""Our safetensors, held to the real one."""

import pytest

FILE = """
import safetensors, safetensors.numpy, safetensors.torch, tempfile
from safetensors import safe_open
path = tempfile.mkdtemp() + "/m.safetensors"
"""
TIED = """
class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.b, self.a, self.c = nn.Linear(2, 2), nn.Linear(2, 2), nn.Linear(2, 1)
        self.a.weight = self.b.weight
torch.manual_seed(0)
model = Tied()
safetensors.torch.save_model(model, path, {"note": "kept"})
"""
SOURCES = {
    "slices": """
safetensors.torch.save_file({"a": torch.ones(3), "w": torch.arange(60.0).view(5, 4, 3).bfloat16(), "s": torch.tensor(2)}, path)
with safe_open(path, framework="pt", backend="mmap") as file:
    w, s = file.get_slice("w"), file.get_slice("s")
w.get_shape(), w.get_dtype(), s[...], w[...], w[:], w[1:], w[-1], w[2, 1:], w[1:5:2, 0], w[3:3], w[7:], w[..., 1], w[:, ::2], w[[0, 3]]
""",
    "arrays": """
arrays = {"d": np.arange(6.0).reshape(2, 3) / 7, "i": np.array([2**40 + 1]), "big": np.arange(3, dtype=">i4"), "b": np.array(True)}
safetensors.numpy.save_file(arrays, path)
raw = safetensors.numpy.save(arrays)
raw, safetensors.numpy.load_file(path), sorted(safetensors.numpy.load(raw).items()), safe_open(path, "np").get_slice("d")[1:]
""",
    "tied weights": TIED
    + """
other = Tied()
lacking = safetensors.torch.load_model(other, path)
file = safe_open(path, "pt")
file.keys(), sorted(file.metadata().items()), lacking, other.state_dict(), other.a.weight is other.b.weight
""",
    "another model": TIED
    + """
try:
    safetensors.torch.load_model(nn.Linear(2, 2), path)
except RuntimeError as error:
    message = str(error)
message, safetensors.torch.load_model(nn.Linear(2, 2), path, strict=False)
""",
    "buffers over one array": """
values, model = np.arange(4.0), nn.Module()
model.register_buffer("a", torch.from_numpy(values[:2]))
model.register_buffer("b", torch.from_numpy(values))
safetensors.torch.save_model(model, path)
sorted(safetensors.torch.load_file(path).items())
""",
    "storages": """
from safetensors.torch import storage_ptr, storage_size
whole, other = torch.ones(4), torch.ones(4)
storage_size(whole[1:]), storage_ptr(whole[1:]) == storage_ptr(whole), storage_ptr(other) == storage_ptr(whole)
""",
    "unknown backend": """
safetensors.torch.save_file({}, path)
try:
    safe_open(path, "pt", backend="tape")
except safetensors.SafetensorError as error:
    message = str(error)
message
""",
}


@pytest.mark.parametrize("name", SOURCES)
def test_as_the_real_one(agree, name, backend):
    agree(FILE + SOURCES[name], backend)
