"""Tensors from Python data, and the memory that they share with NumPy."""

import pytest
from harness import Case


def made(*sources):
    return [Case(source, source) for source in sources]


def refused(*sources, words=True):
    return [Case(source, source, raises=words) for source in sources]


FROM_DATA = [
    *made(
        "[torch.tensor(v) for v in (1, 1.0, True, 1j, [], [[]], (1, 2.5), [True, 2], range(3), [range(2), (3, 4)])]",
        "torch.tensor([2**63 - 1, -2**63]), torch.tensor([2**53 + 1, 0.5], dtype=torch.float64)",
        "torch.tensor([2**70], dtype=torch.float32)",
        "torch.tensor([1.7, -1.7], dtype=torch.int32), torch.tensor([0.0, 0.2, -3], dtype=torch.bool)",
        "torch.tensor([0.1], dtype=torch.float64), torch.tensor([0.1, 7e4], dtype=torch.half), torch.tensor([1, 2], dtype=float)",
        "torch.tensor([torch.tensor(1.0), torch.tensor([2.0])]), torch.tensor([x(), 3]), torch.tensor([torch.tensor(1), 2.5])",
        "torch.tensor([np.float64(1), 2.0]), torch.tensor([np.float32(1), 2]), torch.tensor(np.int16(3)), torch.tensor([np.bool_(1)])",
        "torch.tensor([np.ones(3), np.zeros(3)]), torch.tensor([np.ones((2, 2), 'f')] * 2), torch.tensor([np.ones(1, 'uint8'), [2]])",
        "torch.tensor(np.ones((2, 3)).T, dtype=torch.float32), torch.tensor(np.zeros((0, 2))), torch.tensor(np.array(2.0))",
        "torch.tensor(bytearray(b'ab')), torch.tensor(torch.Size([2, 3])), torch.tensor(x(2)), torch.tensor([1.0], requires_grad=True)",
        "t = x(2); torch.as_tensor(t) is t, torch.as_tensor(t, dtype=torch.float64), torch.as_tensor([1, 2]), torch.as_tensor(np.float32(1))",
        "t = torch.ones(2); torch.asarray(t, copy=True).add_(1), torch.asarray(t).add_(2), t, torch.asarray([1, 2], dtype=torch.half)",
        "b = bytearray(8); torch.frombuffer(b, dtype=torch.int16, offset=2)[1] = 258; bytes(b)",
        "torch.Tensor([1, 2]), torch.Tensor(2, 3).shape, torch.Tensor(), torch.Tensor(torch.Size([2])).shape, torch.Tensor(np.ones(2))",
        "torch.LongTensor([1.9]), torch.FloatTensor(range(2)), torch.BoolTensor([2, 0]), torch.ByteTensor(np.ones(2)), torch.IntTensor(3).shape",
        "torch.FloatTensor([np.ones(2), np.ones(2)]), torch.LongTensor(np.array([1, 2], 'int32')), torch.FloatTensor(np.int64(2)).shape",
        "torch.FloatTensor(size=(2, 3)).shape, torch.Tensor(data=[1, 2]), torch.DoubleTensor([torch.tensor(1), 2])",
        "isinstance(torch.ones(1), torch.FloatTensor), isinstance(torch.ones(1), torch.LongTensor), torch.ones(1).type(torch.LongTensor)",
        "t = torch.ones(1, dtype=torch.int16); t.new([1, 2]), t.new(2, 3).zero_(), t.new(), t.new_tensor([1.5]), t.new_full((2,), 3)",
        "torch.broadcast_shapes((2, 1), (3,), 1), torch.broadcast_shapes(), torch.result_type(torch.ones(1).int(), 1.0)",
        "torch.promote_types(torch.uint8, torch.int8), torch.can_cast(torch.float32, torch.int64), torch.ones(3).nbytes",
    ),
    *refused(
        "torch.tensor([[1, 2], [3]])",
        "looped = []; looped.append(looped); torch.tensor(looped)",
        "torch.tensor([[1], 2])",
        "torch.tensor([1.0, [2]])",
        "torch.tensor(None)",
        "torch.tensor({1, 2})",
        "torch.tensor({1: 2})",
        "torch.tensor(i for i in [1])",
        "torch.tensor('ab')",
        "torch.tensor(['a'])",
        "torch.tensor([2**63])",
        "torch.tensor([300], dtype=torch.uint8)",
        "torch.tensor([math.nan], dtype=torch.int32)",
        "torch.tensor([torch.ones(2), torch.ones(2)])",
        "torch.tensor([1], requires_grad=True)",
        "torch.Tensor(2.0)",
        "torch.from_numpy([1])",
        "torch.from_numpy(np.ones(3)[::-1])",
        "x(2).numpy()",
        "torch.ones(1).bfloat16().numpy()",
    ),
    *refused("torch.tensor(np.array([None]))", "torch.from_numpy(np.array(['a']))", words=6),
]

# At this size `auto` computes on the GPU too.
BIG = "n = np.arange(70_001, dtype='f') % 13; "

SHARING = [
    Case(
        "array-writes-reach-kernels",
        BIG + "t = torch.from_numpy(n); a = t * 2; n[5] = -1; a, t * 2, t[3:9] + 1",
    ),
    Case(
        "tensor-writes-reach-the-array",
        BIG + "t = torch.from_numpy(n); t.mul_(t + 1); t[::2] = (t * 3)[::2]; n",
    ),
    Case(
        "gpu-result-is-shared",
        BIG + "t = torch.tensor(n) + 1; m = t.numpy(); t.add_(t * 2); m[0] = 99; m, t.sum()",
    ),
    Case(
        "two-arrays-of-one-tensor",
        "t = torch.zeros(3, 4); a, b = t.t().numpy(), t[1].numpy(); a[2, 1] = 5; t, b",
    ),
    Case("round-trip", "t = torch.zeros(4); u = torch.from_numpy(t[1:].numpy()); u += 1; t[1] = 7; t, u"),
    Case(
        "strided-array",
        "n = np.zeros((4, 6)); t = torch.from_numpy(n[1:, ::2].T); t += torch.arange(3); n, t.stride()",
    ),
    Case(
        "array-outlives-the-tensor",
        "m = (torch.ones(5) * 3).numpy(); junk = [torch.zeros(5).numpy() for _ in range(9)]; m",
    ),
    Case(
        "tensor-outlives-the-array",
        "t = torch.from_numpy(np.ones(5)); junk = [np.zeros(5) for _ in range(9)]; t",
    ),
    Case(
        "unpinned-keeps-its-values",
        BIG + "t = torch.tensor(n) * 2; m = t.numpy(); m += 1; del m; t.mul_(3); t, t.numpy()",
    ),
    Case(
        "copies-do-not-share",
        "n = np.ones(2); t, u = torch.tensor(n), torch.Tensor(n); m = np.array(t); n += 1; m += 5; t, u",
    ),
    Case("as-tensor-shares", "n = np.ones(2); t = torch.as_tensor(n); m = np.asarray(t); n += 1; t, m"),
    Case("parameter-through-data", "p = nn.Parameter(torch.ones(3)); m = p.data.numpy(); p.data -= 0.5; m"),
    Case(
        "random-fill-is-shared",
        "n = np.zeros(20, 'f'); torch.manual_seed(0); torch.from_numpy(n).normal_(); n",
    ),
    Case(
        "dtypes",
        "[torch.from_numpy(np.arange(3).astype(d)).clone().numpy() for d in '? u1 u2 u4 u8 i1 i2 intc i8 f2 f4 f8 c8 c16'.split()]",
    ),
    Case(
        "addresses",
        "n = np.ones(4); t = torch.from_numpy(n); t.data_ptr() == n.ctypes.data, t[1:].data_ptr() - t.data_ptr(), t.clone().data_ptr() == t.data_ptr()",
    ),
    Case(
        "an-address-is-not-kept-when-its-memory-is-given-up",
        """
        tensors = [torch.ones(1000) for _ in range(8)]
        for t in tensors:
            shown = t.numpy(); t.data_ptr(); del shown; t.add_(1)
        len({t.data_ptr() for t in tensors})""",
    ),
    Case(
        "numpy-scalars",
        "t = torch.ones(np.int64(2), np.int32(3)); t * np.float64(2), np.float32(2) * t, t.sum(np.int32(0)), t.view(np.prod(t.shape))",
    ),
    Case(
        "array-operands",
        "t = torch.ones(3); t + np.ones(3), t * np.ones(3, 'f'), np.exp(t), np.mean(t.numpy())",
    ),
    Case(
        "int32-indices",
        "i = torch.from_numpy(np.array([2, 0], 'intc')); a = x(3, 2); a[i], a.index_select(0, i), F.embedding(i, a), a.gather(0, i[None])",
    ),
]


@pytest.mark.parametrize("case", FROM_DATA + SHARING)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)


def test_sharing_outlasts_a_growing_heap(tab, backend):
    source = """
        array = np.ones(70_001, "f")
        ours, theirs = torch.from_numpy(array), torch.ones(70_001) * 2
        shown = theirs.numpy()
        import pyodide_js
        size = pyodide_js._module.HEAPU8.length
        ballast = np.empty(size, "u1")
        grew = pyodide_js._module.HEAPU8.length > size
        ours += theirs
        shown += 3
        grew, float(array.sum()), theirs.sum().item()
    """
    assert tab.run(source, backend) == (True, 3 * 70_001, 5 * 70_001)


def test_shared_memory_is_given_back(tab, backend):
    source = """
        import gc, weakref
        gc.collect()
        before = torch.memory()
        array = np.ones(9)
        alive = weakref.ref(array)
        tensor = torch.from_numpy(array) [1:]
        shown = (tensor * 2).numpy()
        del array
        held = alive() is not None
        del tensor, shown
        held, alive() is None, torch.memory() == before
    """
    assert tab.run(source, backend) == (True, True, True)
