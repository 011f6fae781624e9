"""Every kind of value that `torch.save` can write, and every way in which it can write one."""

import io
import zipfile

import pytest
import torch
from harness import Case, RemoteError, assert_same
from harness.checkpoints import real, saved

PRELUDE = """
import argparse, collections, io, pathlib, random, sys
torch.manual_seed(0); random.seed(0); np.random.seed(0)
e = torch.tensor([[0., 2.], [-3., 0.]])
class Marked(torch.Tensor):
    pass
sys.modules["__main__"].Marked = Marked
def tagged(tensor): tensor.tag = [1]; return tensor
def trained(make):
    p = nn.Parameter(e.clone())
    optimizer = make([p])
    step(optimizer)
    return optimizer
def step(optimizer):
    p = optimizer.param_groups[0]["params"][0]
    def closure():
        p.grad = p.detach() * 2
        return (p.detach() ** 2).sum()
    optimizer.step(closure)
    return p
S = torch.optim.lr_scheduler
"""

# What is saved, what is asked of it once loaded as `obj`, and whether it loads by default.
KINDS = {
    "plain": ("[bytearray(b'a'), torch.device('cuda', 1), torch.strided, torch.sparse_csr, torch.FloatTensor, 2 ** 70, '수업']", "repr(obj)", True),
    "flags": ("[torch.complex(e, e).conj(), torch.complex(e, e).conj().imag, e.expand(3, 2, 2)]", "[t.resolve_conj().resolve_neg() for t in obj]", True),
    "conjugate-beside-its-base": ("[z := torch.complex(e, e), z.conj()]", "[t.clone() for t in obj]", True),
    "unsigned": ("[u := torch.tensor([1, 65535], dtype=torch.uint16), u[1:], u.to(torch.uint32), u.to(torch.uint64), u[:0]]", "obj[0][1] = 7\n[(t.tolist(), t.dtype) for t in obj]", True),
    "storages": ("[e.storage(), e, torch.ones(1).untyped_storage()]", "obj[1].add_(1)\nobj[0].tolist(), obj[2].tolist()", True),
    "attributes": ("[tagged(e), tagged(nn.Parameter(e)), nn.Buffer(e.clone())]", "obj, obj[0].tag, obj[1].tag, [isinstance(t, nn.Parameter) for t in obj]", True),
    "sparse": ("[e.to_sparse(), torch.sparse_coo_tensor([[1, 1]], [1, 2], (3,)), nn.Parameter(e.to_sparse())]", "[(t.detach().to_dense(), t.is_coalesced(), isinstance(t, nn.Parameter)) for t in obj]", True),
    "subclass": ("tagged(e.as_subclass(Marked))", "type(obj).__name__, obj.tag, obj.tolist()", False),
    "version": ("torch.__version__", "type(obj).__name__, obj[:4], obj > '2.2'", False),
    "numpy": ("[np.float64(1.5), np.float32(2), np.arange(3, dtype='int64'), np.ones((2, 1)).T, np.dtype('f2').name]", "obj", False),
    "python": ("[argparse.Namespace(lr=.1), pathlib.PurePosixPath('a'), frozenset([1]), range(3), b'', collections.defaultdict(list), e.max(0)]", "repr(obj)", False),
    "generators": ("[torch.Generator().manual_seed(3), torch.get_rng_state(), random.getstate(), np.random.get_state(), np.random.default_rng(1)]", "torch.set_rng_state(obj[1]); random.setstate(obj[2]); np.random.set_state(obj[3])\ntorch.rand(2, generator=obj[0]), torch.rand(2), random.random(), np.random.rand(), obj[4].random()", False),
    "optimizers": ("[trained(lambda ps: getattr(torch.optim, name)(ps, lr=.1)) for name in 'SGD Adam AdamW Adagrad Adadelta Adamax ASGD NAdam RAdam RMSprop Rprop'.split()]", "[step(one) for one in obj]", False),
    "schedulers": ("[make(trained(lambda ps: torch.optim.SGD(ps, .1, .9))) for make in (lambda o: S.StepLR(o, 1), lambda o: S.MultiStepLR(o, [1]), lambda o: S.CosineAnnealingLR(o, 4), lambda o: S.OneCycleLR(o, 1, 9), lambda o: S.CosineAnnealingWarmRestarts(o, 2), lambda o: S.SequentialLR(o, [S.LinearLR(o), S.ExponentialLR(o, .5)], [1]))]", "[(one.step(), one.step(), one.get_last_lr()) for one in obj]", False),
    "data": ("torch.utils.data.DataLoader(torch.utils.data.Subset(torch.utils.data.TensorDataset(e), [1, 0]), shuffle=True)", "list(obj)", False),
    "compiled": ("torch.compile(nn.Linear(2, 1))", "obj.state_dict(), obj.in_features", False),
    "scaler": ("torch.amp.GradScaler('cpu', 8.)", "obj.scale(e), obj.state_dict()", False),
}  # fmt: skip


@pytest.mark.parametrize("direction", ["out", "in"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_trip(kind, direction, tab):
    make, use, is_plain = KINDS[kind]
    save = f"{PRELUDE}obj = {make}\nf = io.BytesIO(); torch.save(obj, f); f.getvalue()"
    load = f"{PRELUDE}obj = torch.load(io.BytesIO(data), weights_only={is_plain})\n{use}"
    writer, reader = (tab.run, real) if direction == "out" else (real, tab.run)
    assert_same(reader(load, data=writer(save)), real(load, data=real(save)))


@pytest.mark.parametrize("direction", ["out", "in"])
def test_every_protocol_in_both_formats(direction, tab):
    save = """
def saved(protocol, is_zip):
    f = io.BytesIO()
    obj = [e, e[1], e.to_sparse(), torch.complex(e, e).conj(), nn.Linear(1, 1)]
    for _ in range(2 - is_zip): torch.save(obj, f, pickle_protocol=protocol, _use_new_zipfile_serialization=is_zip)
    return f.getvalue(), 2 - is_zip
[saved(protocol, is_zip) for protocol in range(1, 6) for is_zip in (False, True)]"""
    load = """
def loaded(f):
    whole, row, sparse, z, layer = torch.load(f, weights_only=False)
    return whole.add_(1), row, sparse.to_dense(), z.clone(), layer(torch.ones(1))
[loaded(f) for raw, count in data for f in [io.BytesIO(raw)] * count]"""
    writer, reader = (tab.run, real) if direction == "out" else (real, tab.run)
    expected = real(PRELUDE + load, data=real(PRELUDE + save))
    assert_same(reader(PRELUDE + load, data=writer(PRELUDE + save)), expected)


def repacked(data, change):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        new.mkdir("archive")
        for name in old.namelist():
            new.writestr(*change(name, old.read(name)))
    return file.getvalue()


def test_files_that_were_written_in_other_ways(tab):
    obj = [
        torch.arange(1, 4),
        torch.full((2,), 1.1, dtype=torch.complex128),
        torch.ones(2, dtype=torch.int16),
    ]
    torch.serialization.set_crc32_options(False)
    try:
        unchecked = saved(obj)
    finally:
        torch.serialization.set_crc32_options(True)
    files = [
        unchecked,
        saved(obj) + b"trailing bytes",
        repacked(saved(obj), lambda name, data: (name.replace("data", "DATA"), data)),
        repacked(saved(obj), lambda name, data: (name, b"big" if "byteorder" in name else data)),
    ]
    load = "import io; [[t.view(torch.uint8) for t in torch.load(io.BytesIO(data))] for data in files]"
    assert_same(tab.run(load, files=files), real(load, files=files))


@pytest.mark.filterwarnings("ignore")
def test_a_value_that_cannot_exist_here_raises_only_when_used(tab):
    e = torch.eye(2)
    absent = {
        "torch.float8_e4m3fn": e.to(torch.float8_e4m3fn),
        "torch.complex32": torch.nn.Parameter(e.to(torch.complex32)),
        "torch.qint8": torch.qint8,
        "quantized tensor": torch.quantize_per_tensor(e, 0.1, 3, torch.qint32),
        "a quantized tensor": torch.quantize_per_channel(e, torch.ones(2), torch.arange(2), 0, torch.quint8),
        "torch.sparse_csr": e.to_sparse_csr(),
        "nested tensor": torch.nested.nested_tensor([e, e[:1]]),
        "a nested tensor": torch.nested.nested_tensor([e, e[:1]], layout=torch.jagged),
    }
    source = """
        import io
        absent, rest = torch.load(io.BytesIO(data))
        def complaint(use):
            try: use()
            except NotImplementedError as error: return str(error)
        rest, {
            name: [repr(v), *map(complaint, (lambda: v.shape, lambda: v + 1, lambda: rest @ v, lambda: torch.sum(v), lambda: torch.save(v, io.BytesIO())))]
            for name, v in absent.items()
        }
    """
    rest, messages = tab.run(source, data=saved([absent, e]))
    assert_same(rest, e)
    assert all(name in message for name in absent for message in messages[name]), messages


def test_every_name_that_pytorch_allows_by_default_is_allowed(tab):
    paths = sorted(torch._weights_only_unpickler._get_allowed_globals())
    names = b"".join(b"c%s\n%s\n" % tuple(path.encode().rsplit(b".", 1)) for path in paths)
    data = repacked(saved(0), lambda name, old: (name, b"\x80\x02(%st." % names if "pkl" in name else old))
    load = "import io; len(torch.load(io.BytesIO(data)))"
    assert tab.run(load, data=data) == real(load, data=data) == len(paths)


@pytest.mark.parametrize("place", ["'mps'", "{'cpu': 'cuda:0'}", "torch.device('cuda')"])
def test_a_device_that_is_not_there_is_refused(place, tab):
    with pytest.raises(RemoteError, match="RuntimeError: .* device"):
        tab.run(f"import io; torch.load(io.BytesIO(data), {place})", data=saved(torch.ones(1)))


def test_versions_compare_as_pytorchs(tab):
    source = """
        import operator as o
        others = ["2.13", "2.2", (2, 13), (2,), [2, 14], "2.13.0+cpu", "2.13.0a0", "2.13.0.dev1", "2.13.0rc1", "2.13.0.post1", "v10.0", "abc"]
        versions = map(type(torch.__version__), ["2.13.0+cpu", "2.13.0", "2.13.0b1"])
        [[f(v, other) for f in (o.eq, o.ne, o.lt, o.le, o.gt, o.ge)] for v in versions for other in others], torch.__version__ >= (2, 0)
    """
    Case("versions", source).check(tab, "cpu")


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_safetensors_holds_unsigned_integers(bits, tab):
    numbers, width = [1, 2**bits - 1], bits // 8
    header = b'{"ids":{"dtype":"U%d","shape":[2],"data_offsets":[0,%d]}}' % (bits, 2 * width)
    header += b" " * (-len(header) % 8)
    data = len(header).to_bytes(8, "little") + header + b"".join(n.to_bytes(width, "little") for n in numbers)
    source = "from safetensors.torch import load, save; ids = load(data)['ids']; str(ids.dtype), ids.tolist(), save({'ids': ids})"
    assert tab.run(source, data=data) == (f"torch.uint{bits}", numbers, data)
