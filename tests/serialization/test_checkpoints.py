"""Checkpoints make the trip between this package and real PyTorch, in both directions."""

import io
import pickle
import zipfile

import pytest
import torch
from harness import assert_same
from harness.checkpoints import real, saved
from harness.tab import RemoteError

STATE = """
import collections, io, pickle
torch.manual_seed(0)
base = torch.arange(12.).view(3, 4) * 2
net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2))
optimizer = torch.optim.Adam(net.parameters())
net(torch.ones(3)).sum().backward(); optimizer.step()
dtypes = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128".split()
obj = {
    "base": base, "view": base.t()[1:], "empty": torch.ones(0, 2), "scalar": torch.tensor(2 ** 40 + 1),
    "dtypes": [torch.arange(5).to(getattr(torch, name)) for name in dtypes],
    "model": net.state_dict(), "optimizer": optimizer.state_dict(), "parameter": net[0].bias,
    "plain": [torch.Size([2]), torch.device("cpu"), torch.int8, {1}, b"\\xff", 1j, collections.Counter("aab"), None],
}
"""
INSPECT = """
obj["base"].add_(1)
obj["plain"] = repr(obj["plain"])
obj, obj["view"].stride(), type(obj["parameter"]).__name__, obj["model"]._metadata
"""
MODEL = """
import io
torch.manual_seed(0)
class_free = [nn.Embedding(5, 4), nn.TransformerEncoderLayer(4, 2, 8, activation="gelu"), nn.Conv1d(3, 3, 1), nn.BatchNorm1d(3), nn.LazyLinear(2), nn.ReLU(), nn.utils.weight_norm(nn.Linear(2, 2))]
obj = nn.Sequential(*class_free).eval()
"""
RUN_MODEL = "torch.manual_seed(1); repr(obj), obj(torch.tensor([[0, 4, 2]]))"
WAYS = {
    "zip": ("f = io.BytesIO(); torch.save(obj, f); f.getvalue()", "obj = torch.load(io.BytesIO(data))"),
    "whole": ("f = io.BytesIO(); torch.save(obj, f); f.getvalue()", "obj = torch.load(io.BytesIO(data), weights_only=False)"),
    "pickle": ("pickle.dumps(obj)", "obj = pickle.loads(data)"),
}  # fmt: skip


@pytest.mark.parametrize("direction", ["out", "in"])
@pytest.mark.parametrize(
    ("way", "make", "use"),
    [("zip", STATE, INSPECT), ("pickle", STATE, INSPECT), ("whole", MODEL, RUN_MODEL)],
    ids=["state", "plain-pickle", "whole-model"],
)
def test_the_trip(way, make, use, direction, tab, backend):
    def ours(source, **variables):
        return tab.run(source, backend, **variables)

    save, load = make + WAYS[way][0], f"import io, pickle\n{WAYS[way][1]}\n{use}"
    writer, reader = (ours, real) if direction == "out" else (real, ours)
    assert_same(reader(load, data=writer(save)), real(load, data=real(save)))


def test_reads_the_format_before_zip(tab):
    data = real(
        STATE + "f = io.BytesIO(); torch.save(obj, f, _use_new_zipfile_serialization=False); f.getvalue()"
    )
    load = f"import io\n{WAYS['zip'][1]}\n{INSPECT}"
    assert_same(tab.run(load, data=data), real(load, data=data))


def test_reads_a_file_from_cuda(tab, monkeypatch):
    monkeypatch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
    data = saved(torch.arange(3))
    assert b"cuda:0" in data
    assert tab.run("import io; torch.load(io.BytesIO(data), 'cpu').tolist()", data=data) == [0, 1, 2]


def test_pytorch_can_map_our_file_into_memory(tab, tmp_path):
    data = tab.run("torch.save([torch.ones(3), torch.arange(5)], 'a.pt'); open('a.pt', 'rb').read()")
    (tmp_path / "a.pt").write_bytes(data)
    loaded = torch.load(tmp_path / "a.pt", mmap=True)
    assert_same(loaded, [torch.ones(3), torch.arange(5)])
    assert [tensor.data_ptr() % 64 for tensor in loaded] == [0, 0]


def test_other_classes_load_only_when_allowed(tab):
    data = saved(torch.nn.Identity())
    with pytest.raises(RemoteError, match="Weights only load failed.*torch.nn.modules.linear.Identity"):
        tab.run("import io; torch.load(io.BytesIO(data))", data=data)
    source = """
        import io
        with torch.serialization.safe_globals([nn.Identity]):
            model = torch.load(io.BytesIO(data))
        repr(model), torch.serialization.get_safe_globals()
    """
    assert tab.run(source, data=data) == ("Identity()", [])


def other_zip():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("notes/readme.txt", "hello")
    return file.getvalue()


BAD_FILES = {
    "empty": b"",
    "cut short or damaged": saved(torch.ones(500))[:-300],
    "cut short": saved(torch.ones(500), _use_new_zipfile_serialization=False)[:-300],
    "Bad CRC": saved(torch.ones(500)).replace(b"\0\0\x80?" * 500, bytes(2000)),
    "no data.pkl": other_zip(),
    "plain pickle": pickle.dumps([1]),
    "HTML": b"\n<!doctype html>",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1",
    "safetensors": bytes(8) + b'{"weight":',
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_gets_its_cause_named(cause, tab):
    with pytest.raises(RemoteError) as caught:
        tab.run("import io; torch.load(io.BytesIO(data))", data=BAD_FILES[cause])
    assert cause in caught.value.message


def test_a_failed_save_keeps_the_old_file(tab):
    assert tab.run("""
        import contextlib, os, pathlib, pickle, tempfile
        path = pathlib.Path(tempfile.mkdtemp()) / "model.pt"
        torch.save(torch.zeros(1), path)
        torch.save(torch.ones(2), path)
        with contextlib.suppress(pickle.PicklingError):
            torch.save([torch.zeros(3), lambda: 0], path)
        torch.load(path).tolist(), os.listdir(path.parent)
    """) == ([1.0, 1.0], ["model.pt"])


LAYERS = """
import io
torch.manual_seed(0)
images, rows = torch.randn(2, 4, 6, 6), torch.randn(2, 3, 4)
pairs = [(layer, images) for layer in (
    nn.Conv2d(4, 2, 3, padding="same", padding_mode="reflect"), nn.ConvTranspose2d(4, 2, 3, 2), nn.BatchNorm2d(4),
    nn.GroupNorm(2, 4), nn.InstanceNorm2d(4), nn.MaxPool2d(2), nn.AvgPool2d(2), nn.AdaptiveAvgPool2d(1),
    nn.Upsample(scale_factor=2), nn.PixelShuffle(2), nn.ZeroPad2d(1), nn.Flatten(), nn.Dropout2d(), nn.PReLU(),
    nn.LeakyReLU(), nn.GELU(), nn.Softmax(1), nn.DataParallel(nn.SiLU()), nn.utils.spectral_norm(nn.Linear(6, 2)),
)] + [(layer, rows) for layer in (
    nn.LSTM(4, 3, 2, bidirectional=True), nn.GRU(4, 3), nn.RNN(4, 3), nn.LayerNorm(4), nn.RMSNorm(4), nn.Dropout(),
    nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8), 2),
)]
obj = [(layer.eval(), given) for layer, given in pairs]
"""


@pytest.mark.parametrize("direction", ["out", "in"])
def test_every_kind_of_layer_makes_the_trip(direction, tab):
    save, load = WAYS["whole"]
    use = f"import io\n{load}\n[(repr(layer), layer(given)) for layer, given in obj]"
    writer, reader = (tab.run, real) if direction == "out" else (real, tab.run)
    assert_same(reader(use, data=writer(LAYERS + save)), real(use, data=real(LAYERS + save)))


def test_loads_from_a_url_once(tab):
    source = "import js; torch.hub.load_state_dict_from_url(js.location.origin + name).tolist()"
    tab.files["/weights.pt"] = saved(torch.arange(3))
    first = tab.run(source, name="/weights.pt")
    del tab.files["/weights.pt"]
    assert first == tab.run(source, name="/weights.pt") == [0, 1, 2]
    with pytest.raises(RemoteError, match="HTTPError: HTTP Error 404"):
        tab.run(source, name="/missing.pt")


def test_map_location_may_move_each_storage_to_the_cpu(tab):
    source = """
        import io
        file = io.BytesIO()
        torch.save(torch.arange(3), file)
        file.seek(0)
        torch.load(file, map_location=lambda storage, location: storage.cpu()).tolist()"""
    assert tab.run(source) == [0, 1, 2]
