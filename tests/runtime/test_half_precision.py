"""float16 and bfloat16 take two bytes on the GPU, where two elements share a word that either may write."""

import pytest
from harness import Case

DTYPES = ["float16", "bfloat16"]

# Values are whole numbers or bits wherever a neighbour's loss could hide inside a tolerance.
CASES = [
    Case(
        "every value is loaded and stored as it is",
        """
        bits = torch.arange(-32768, 32768).short()
        values = torch.frombuffer(bytearray(bits.numpy().tobytes()), dtype=half).clone()
        normal = values.float().abs() > 1.2e-38
        moved = torch.where(normal, values.float().to(half), 0)
        moved.view(torch.int16).clone(), values.isnan(), values.float().to(half).isnan(), values.signbit() & normal
        """,
    ),
    Case(
        "a store rounds to even, and overflows and underflows as PyTorch's",
        """
        bits = torch.tensor(_rng.randint(0x30000000, 0x48000000, 4001)).int()
        ties = [bits >> drop << drop | 1 << drop - 1 for drop in (13, 16)]
        edges = torch.tensor([65504, 65519.9, 65520, 3.4e38, float("inf"), 2**-25, 1.0001 * 2**-25, 0.0])
        wide = torch.cat([torch.cat([bits, *ties]).view(torch.float32).clone(), edges])
        [(sign * wide).to(half).view(torch.int16).clone() for sign in (1, -1)]
        """,
    ),
    Case(
        "a write leaves the other half of its word",
        """
        results = []
        for start, stop, step in [(1, 2, 1), (1, 8, 1), (0, 7, 1), (3, 99, 2), (0, 99, 3), (4, 11, 1)]:
            row = torch.arange(99).to(half) + 1
            row[start:stop:step].neg_()
            results.append(row.long())
        table = torch.arange(35).to(half).view(5, 7) + 1
        table[:, 2] = table[:, 5].clone()
        table.T[3].mul_(2)
        results, table.long()
        """,
    ),
    Case(
        "products, reductions, scans, sorts and lookups of odd sizes",
        """
        a, b = (x(13, 9, grad=False) * 2).round().to(half), (x(9, 11, grad=False)).round().to(half)
        picks = torch.tensor([3, 0, 12, 3, 7])
        outputs = a @ b, (a[1:, 1:] @ b[1:]).relu() + 1, a.sum(1), a.amax(0), a.cumsum(1), a.sort().values, a[picks]
        [output.long() for output in outputs]
        """,
    ),
    Case(
        "one of several writes to an element wins whole",
        """
        values = torch.tensor([1.0, -2.5, 0.375, 96.0]).repeat(500).to(half) * 1
        table = torch.zeros(5, dtype=half).index_put_((torch.arange(2000) // 4 % 3 + 1,), values)
        torch.isin(table.float(), values.float()).tolist()
        """,
    ),
    Case(
        "a product is rounded before its epilogue",
        """
        a, b = torch.full((3, 2), 1 + 2**-7, dtype=half), torch.full((2, 5), 33.0 + 2**-2, dtype=half)
        ((a @ b).float() * 4096).long()
        """,
    ),
    Case(
        "a large product sums in float32",
        """
        a, b = torch.ones(17, 4096, dtype=half), torch.ones(4096, 9, dtype=half)
        (a @ b).long(), (a[:1] @ b).long(), F.linear(a, b.T, b[0] * 32).long()
        """,
    ),
    Case(
        "layers, forward and backward",
        """
        table, q = x(11, 8, dtype=half), x(1, 2, 5, 8, dtype=half)
        rows = F.embedding(torch.tensor([[1, 4, 4, 10, 0]]), table)[None]
        grads(F.layer_norm(rows, (8,)), table), F.scaled_dot_product_attention(q, q, q, is_causal=True)
        """,
    ),
]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("case", CASES)
def test_as_pytorch(tab, backend, case, dtype):
    with_dtype(case, dtype).check(tab, backend)


@pytest.mark.parametrize("dtype", DTYPES)
def test_in_the_kernels_for_real_gpus(hardware_tab, dtype):
    for case in CASES[:6]:
        with_dtype(case, dtype).check(hardware_tab, "webgpu")


def with_dtype(case, dtype):
    return Case(case.id, f"\n        half = torch.{dtype}{case.source}")


def test_part_of_a_numpy_array_is_uploaded_from_an_odd_place(tab):
    source = """
    shared = torch.from_numpy(np.arange(9, dtype=np.float16))
    (shared[1:4] * 2 + shared[4:7]).long(), (shared[7:] + 1).long()
    """
    Case("", source).check(tab, "webgpu")


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_checkpoint_takes_a_view_from_an_odd_place(tab, dtype):
    source = f"""
    from safetensors.torch import load, save
    row = torch.arange(12).to(torch.{dtype}) + 1
    load(save({{"odd": row[3:8]}}))["odd"].long()
    """
    Case("", source).check(tab, "webgpu")


@pytest.mark.parametrize("dtype", DTYPES)
def test_two_bytes_an_element(tab, dtype):
    source = f"""
    import gc
    gc.collect()
    torch.empty_cache()  # The pool would lend a larger buffer that an earlier test left.
    held = torch.ones(2**21, dtype=torch.{dtype})
    assert held.max().item() == 1
    torch.empty_cache()
    del held
    torch.pooled()["bytes"] / 2**21
    """
    assert tab.run(source, "webgpu") == pytest.approx(2, abs=0.05)
