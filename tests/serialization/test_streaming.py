"""Saving and loading move bytes in pieces, and a save that fails leaves the file before it."""

import io

import pytest
import torch
from harness import assert_same
from harness.tab import RemoteError

SETUP = """
import contextlib, io, os, pathlib, tempfile, tracemalloc
import safetensors.torch
folder = pathlib.Path(tempfile.mkdtemp())
path = folder / "model.pt"
"""
FORMATS = {
    "torch": "save, load = torch.save, torch.load\n",
    "safetensors": "save, load = safetensors.torch.save_file, safetensors.torch.load_file\n",
}
STATES = {
    "one": "{'w': torch.arange(4_000_000, dtype=torch.int32) + 1}",
    "many": "{f'w{i:02}': torch.full((100_000,), i, dtype=torch.int32) + 1 for i in range(40)}",
}
SIZE = 16_000_000
WATCH_BUFFERS = """
const { createBuffer } = GPUDevice.prototype, { destroy } = GPUBuffer.prototype;
const alive = new Set();
globalThis.watched = { peak: 0, alive: () => [...alive].reduce((sum, { size }) => sum + size, 0) };
GPUDevice.prototype.createBuffer = function (descriptor) {
  const buffer = createBuffer.call(this, descriptor);
  if (descriptor.usage & GPUBufferUsage.MAP_READ) alive.add(buffer);
  watched.peak = Math.max(watched.peak, watched.alive());
  return buffer;
};
GPUBuffer.prototype.destroy = function () { alive.delete(this); destroy.call(this); };
watched.stop = () => { GPUDevice.prototype.createBuffer = createBuffer; GPUBuffer.prototype.destroy = destroy; };
"""


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("format_", FORMATS)
def test_memory_grows_by_under_a_quarter_of_the_file(tab, backend, format_, state):
    source = f"""
import js
from torch._core.forwarding import runtime
save({{"w": torch.ones(1)}}, path); load(path)
state = {STATES[state]}
runtime.synchronize()
before = torch.pooled()["bytes"] + torch.memory()["bytes"]
tracemalloc.start()
save(state, path)
grown = torch.pooled()["bytes"] + torch.memory()["bytes"] - before
staging = js.watched.peak, js.watched.alive()
loaded = load(path)
heap = tracemalloc.get_traced_memory()[1]
tracemalloc.stop()
path.unlink()
reads = runtime.statistics().get("reads")
for tensor in state.values(): tensor[0].item()
reads = runtime.statistics().get("reads") - reads
torch.set_backend("cpu")
heap, grown, *staging, reads / len(state), all(torch.equal(loaded[name], state[name]) for name in state)
"""
    tab.javascript(WATCH_BUFFERS)
    try:
        heap, grown, staging, left, reads, same = tab.run(SETUP + FORMATS[format_] + source, backend)
    finally:
        tab.javascript("watched.stop()")
    assert same and grown == 0 and heap + staging < SIZE / 4 and left <= 8192
    # An element of a storage that had kept a CPU copy would need no read.
    assert reads == (backend == "webgpu")


DTYPES = [
    "bool",
    "uint8",
    "int8",
    "int16",
    "int32",
    "int64",
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "complex64",
]
SEVERAL_PIECES = """
numbers = torch.arange(300_003, dtype=torch.int32) % 251 - 100
state = {name: numbers.to(getattr(torch, name)) for name in dtypes}
state["rows"] = (numbers.float() + 1)[3:].view(2, 3, -1)
state["turned"] = (numbers.float() + 2)[3:].view(-1, 2).t()
"""


def test_pieces_join_up_for_every_dtype_and_layout(tab, backend):
    source = """
torch.save(state, path)
safetensors.torch.save_file(state, folder / "other")
torch.set_backend("cpu")
same = [
    [name for name in state if loaded[name].dtype == state[name].dtype and torch.equal(loaded[name], state[name])]
    for loaded in (torch.load(path), safetensors.torch.load_file(folder / "other"))
]
data = path.read_bytes()
path.unlink(); (folder / "other").unlink()
data, same
"""
    data, same = tab.run(SETUP + SEVERAL_PIECES + source, backend, dtypes=DTYPES)
    expected = {"torch": torch, "dtypes": DTYPES}
    exec(SEVERAL_PIECES, expected)
    loaded = torch.load(io.BytesIO(data))
    assert all(torch.equal(loaded[name], tensor) for name, tensor in expected["state"].items())
    assert same == [list(expected["state"])] * 2


def test_files_that_cannot_seek_get_few_large_writes(tab):
    source = """
class Pipe:
    def __init__(self): self.chunks = []
    def write(self, data): self.chunks.append(data)
class Trickle(io.RawIOBase):
    def __init__(self): self.file = io.BytesIO()
    def write(self, data): return self.file.write(data[:100_000])
    def readinto(self, into): return self.file.readinto(memoryview(into)[:100_000])
state = [torch.full((1000,), i) for i in range(300)]
pipe, trickle = Pipe(), Trickle()
torch.save(state, pipe); torch.save(state, trickle)
trickle.file.seek(0)
same = b"".join(pipe.chunks) == trickle.file.getvalue()
[len(chunk) for chunk in pipe.chunks], same, torch.stack(torch.load(trickle))[:, -1]
"""
    sizes, same, loaded = tab.run(SETUP + source, "cpu")
    assert same and len(sizes) <= 10 and max(sizes) < sum(sizes) / 4
    assert_same(loaded, torch.arange(300))


def test_large_records_stay_aligned(tab, tmp_path):
    source = """
from torch._checkpoints import writing
usual, writing._ZIP64_FROM = writing._ZIP64_FROM, 10
try: torch.save([torch.ones(3), torch.arange(5)], path)
finally: writing._ZIP64_FROM = usual
path.read_bytes()
"""
    (tmp_path / "a.pt").write_bytes(tab.run(SETUP + source))
    loaded = torch.load(tmp_path / "a.pt", mmap=True)
    assert_same(loaded, [torch.ones(3), torch.arange(5)])
    assert [tensor.data_ptr() % 64 for tensor in loaded] == [0, 0]


@pytest.mark.parametrize("format_", FORMATS)
def test_a_save_that_is_stopped_midway_keeps_the_old_file(tab, format_):
    source = """
from torch._pieces import Gatherer
save({"w": torch.ones(2)}, path)
drain, seen = Gatherer.drain, []
def stop(self):
    drain(self)
    seen.append({name: os.path.getsize(folder / name) > 100_000 for name in os.listdir(folder)})
    raise KeyboardInterrupt
Gatherer.drain = stop
try: save({"w": torch.zeros(1_000_000)}, path)
except KeyboardInterrupt: pass
finally: Gatherer.drain = drain
seen, os.listdir(folder), load(path)["w"].tolist()
"""
    during = {"model.pt": False, "model.pt.saving": True}
    assert tab.run(SETUP + FORMATS[format_] + source, "cpu") == ([during], ["model.pt"], [1.0, 1.0])


def test_links_and_devices_are_written_through(tab):
    source = """
path.write_bytes(b"old"); path.chmod(0o640)
(folder / "latest.pt").symlink_to(path)
torch.save(1, folder / "latest.pt"); torch.save(2, os.devnull)
(folder / "latest.pt").is_symlink(), torch.load(path), path.stat().st_mode & 0o777, os.path.isfile(os.devnull)
"""
    assert tab.run(SETUP + source) == (True, 1, 0o640, False)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("/missing/a.pt", "Parent directory .*missing does not exist"),
        ("", "open file failed with strerror: Is a directory"),
        ("/", "invalid file name"),
    ],
)
def test_a_bad_path_raises_as_in_pytorch(tab, tmp_path, name, message):
    with pytest.raises(RuntimeError, match=message):
        torch.save(1, f"{tmp_path}{name}")
    with pytest.raises(RemoteError, match=f"RuntimeError: .*{message}"):
        tab.run(SETUP + "torch.save(1, f'{folder}{name}')", name=name)
