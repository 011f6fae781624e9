"""Values and memory that pass between tensors and NumPy, whose default integer has 32 bits in a browser."""

import numpy as np
import pytest
import torch
from harness import Case
from harness.tab import RemoteError

INTEGERS = [
    Case(
        "every-way-in-gives-int64",
        """
        a = np.array([50000, -7])
        made = [torch.tensor(a), torch.from_numpy(a), torch.as_tensor(a), torch.asarray(a), torch.tensor(list(a)),
                torch.tensor([a, a]), torch.tensor(a[0]), torch.as_tensor(a[0]), torch.tensor(np.argsort(a)),
                torch.from_numpy(np.where(a > 0)[0]), torch.utils.data.default_collate([a, a]),
                torch.utils.data.default_collate(list(a)), torch.LongTensor(a), torch.from_numpy(a[:0])]
        [t * 50257 for t in made]""",
    ),
    Case(
        "int32-when-asked-for",
        """
        a = np.array([1, 2])
        [torch.tensor(a, dtype=torch.int32), torch.IntTensor(a), torch.from_numpy(a.astype(np.intc)),
         torch.from_numpy(torch.ones(2).int().numpy()), torch.tensor(torch.ones(2).int().numpy()),
         torch.frombuffer(bytearray(8), dtype=torch.int32), torch.as_tensor(a, dtype=torch.int32)]""",
    ),
    Case(
        "from-numpy-still-shares",
        """
        a = np.arange(12).reshape(3, 4)
        t, column = torch.from_numpy(a), torch.from_numpy(a[:, 1])
        a[0] = -5
        seen = [t.clone(), t[0, 1].item(), column.tolist(), t[[0, 2]], t @ t.T, t.sort()[0]]
        t[1] *= -3
        column += 100
        t.view(-1)[torch.tensor([11])] = 9
        t.index_add_(0, torch.tensor([0]), t[2:].clone())
        t.numpy()[2, 0] = 77
        seen, t, a.tolist(), np.shares_memory(a, t.numpy())""",
    ),
    Case(
        "a-tensor-that-outlives-its-array-has-all-64-bits",
        """
        a = np.array([[50000, 7]])
        t, u = torch.from_numpy(a[0]), torch.from_numpy(np.array([3]))
        a += 1
        del a
        np.full(2, -1)
        t *= 50257
        u[0] = 2 ** 40
        t, u, t.numpy().dtype.name""",
    ),
    Case(
        "converting-an-int32-array-copies",
        """
        a = np.array([1, 2], np.int32)
        for t in (torch.from_numpy(a).long(), torch.from_numpy(a).to(torch.int64), torch.as_tensor(a, dtype=torch.long)):
            t -= 1
        torch.from_numpy(a).to("cpu").add_(10)
        a.tolist()""",
    ),
    Case(
        "numpy-computes-on-a-shared-tensor-in-64-bits",
        "a = np.array([10**5] * 2)\nt = torch.as_tensor(a)\nt * a, np.square(t), np.array(t) * 10**5",
    ),
    Case(
        "two-tensors-go-on-sharing-without-their-array",
        "a = np.arange(4)\nt, u = torch.from_numpy(a), torch.from_numpy(a[2:])\ndel a\nt += 1\nu",
    ),
    Case("beyond-64-bits", "torch.ones(1).long() + 2 ** 70", raises=True),
]

UNSIGNED = [
    Case(
        f"{name}-holds-its-whole-range",
        f"""
        a = np.array([0, 3, np.iinfo(np.{name}).max, np.iinfo(np.{name}).max // 2 + 1], np.{name})
        t = torch.from_numpy(a)
        print(t, torch.iinfo(t.dtype), t.type(), t.dtype.is_signed, t.element_size())
        (t.tolist(), t[2].item(), t.long(), t.double(), t.float(), t.int(), t.bool(), t == int(a[2]), t == t.flatten(),
         torch.cat([t, t])[1::3].tolist(), t[[2, 0]].tolist(), t.sort()[0].tolist(), (t * 3).tolist(), t / 2,
         torch.tensor(a.tolist(), dtype=t.dtype).tolist(), torch.tensor([-1, 70000]).to(t.dtype).tolist(),
         torch.tensor([3.7, 6e4]).to(t.dtype).tolist(), torch.full((2,), int(a[2]), dtype=t.dtype).tolist(),
         t.numpy().dtype.name, torch.tensor(a, dtype=torch.float64), t.sum(), copy.deepcopy(t).tolist(),
         torch.where(t.bool(), t, t).tolist(), torch.zeros(4).long().copy_(t))""",
    )
    for name in ("uint16", "uint32", "uint64")
] + [
    Case(
        "unsigned-mixes-with-no-other-integer",
        "torch.ones(1, dtype=torch.uint16) == torch.ones(1).long()",
        raises=True,
    ),
    Case(
        "a-token-file",
        """
        tokens = np.arange(70_000).astype(np.uint16)
        batch = torch.stack([torch.from_numpy(tokens[i : i + 4]) for i in (5, 65_530)])
        F.embedding(batch.long(), torch.arange(65_536.0)[:, None]), torch.arange(9)[tokens[2:5]]""",
    ),
]

OPERATORS = [
    *(
        Case(f"array{operator}tensor", f"a = np.ones(2)\na {operator} torch.ones(2)", raises=1)
        for operator in ("+", "-", "*", "@", "**", "<", "+=", "-=", "*=")
    ),
    Case("tensor>array", "torch.ones(2) > np.ones(2)", raises=4),
    Case("array-and-gradients", "x(2) * np.ones(2)", raises=True),
    Case("np.mean", "np.mean(torch.ones(2))", raises=6),
    Case(
        "what-does-work",
        """
        a, t = np.array([1.0, 2.0]), torch.tensor([3.0, 2.0])
        t + a, t * a, t @ a, a / t, t == a, a == t, np.float32(2) * t, np.exp(t), np.argmax(t), np.clip(t, 0, 2.5)""",
    ),
    Case(
        "linspace",
        "t = torch.tensor([0.0, 4.0])\nnp.linspace(t.min(), t.max(), 5), np.linspace(0, stop=t.max(), num=3), np.concatenate([t, np.ones(1)])",
    ),
]

SHARING = [
    Case(
        "rows-stay-shared-across-gpu-work",
        """
        data = torch.zeros(40, 3)
        seen = []
        for i in range(3):
            data[i].numpy()[:] = i + 1
            seen.append((data * 2).sum())
            data += 1
            row = data[i].numpy()
            data *= 2
            seen += [row.tolist(), (data[i] * 2).tolist()]
            del row
        seen, data""",
    ),
]


@pytest.mark.parametrize("case", INTEGERS + UNSIGNED + OPERATORS + SHARING)
def test_matches_pytorch(case, tab, backend):
    case.check(tab, backend)


def test_a_value_that_the_shared_array_cannot_hold_is_refused(tab):
    with pytest.raises(RemoteError, match="2512850000 does not fit the NumPy array"):
        tab.run("a = np.array([50000])\ntorch.from_numpy(a).mul_(50257)")
    assert tab.run("""
        import contextlib
        a = np.array([1, 50000])
        t = torch.from_numpy(a)
        with contextlib.suppress(RuntimeError):
            t *= 50257
        a.tolist(), t.tolist()""") == ([1, 50000], [1, 50000])


@pytest.mark.parametrize("name", ["uint16", "uint32", "uint64"])
def test_unsigned_arithmetic_that_pytorch_lacks_is_numpys(name, tab, backend):
    top = np.iinfo(name).max
    a, b = np.array([top, 3, top // 2 + 1], name), np.array([2, 5, top], name)
    source = "t, u = torch.tensor(a), torch.tensor(b)\n[r.tolist() for r in (t + u, t - u, t // u, t % u, t < u, t > 4, t.max(), t.argmin(), t >> 1, ~t, t @ u)]"
    with np.errstate(over="ignore"):
        expected = [a + b, a - b, a // b, a % b, a < b, a > 4, a.max(), a.argmin(), a >> 1, ~a, a @ b]
    assert tab.run(source, backend, a=a, b=b) == [r.tolist() for r in expected]


def test_rows_of_a_data_set_move_its_storage_once(tab):
    source = """
        from torch import _numpy
        data, moves, move = torch.arange(600.0).view(100, 6), [], _numpy._TensorHome.__init__
        _numpy._TensorHome.__init__ = lambda *args: moves.append(move(*args))
        try: total = sum(data[i].numpy().sum() for i in range(100))
        finally: _numpy._TensorHome.__init__ = move
        float(total), len(moves)"""
    assert tab.run(source) == (torch.arange(600.0).sum().item(), 1)


def test_shared_memory_is_given_back(tab, backend):
    source = """
        from torch._core.handles import lent_objects
        def work():
            kept = np.arange(4)
            torch.from_numpy(kept).add_(1), torch.from_numpy(np.arange(4)).numpy(), torch.ones(9)[:1].numpy()
            torch.ones(4).view(torch.int8).numpy(), torch.ones(4).bfloat16().view(torch.int16).numpy()
        before = torch.memory(), len(lent_objects)
        work()
        before, (torch.memory(), len(lent_objects))"""
    before, after = tab.run(source, backend)
    assert after == before


@pytest.mark.parametrize("name", ["uint8", "uint16", "uint32", "uint64"])
def test_unsigned_extremes_leave_the_old_value_out(name, tab):
    top = int(np.iinfo(name).max)
    source = f"""
        old, new = torch.ones(2, dtype=torch.{name}), torch.tensor([3, {top}], dtype=torch.{name})
        [old.scatter_reduce(0, torch.arange(2), new, how, include_self=False).tolist() for how in ("amax", "amin")]"""
    assert tab.run(source, "cpu") == [[3, top], [3, top]]
