import pytest
from harness import Case

EQUATIONS = {
    "bhqd,bhkd->bhqk": [(2, 3, 5, 7), (2, 3, 4, 7)],
    "nqhd, nkhd -> nhqk": [(2, 5, 3, 7), (2, 4, 3, 7)],
    "ba,Bc": [(2, 3), (4, 5)],
    "iji,j": [(3, 2, 3), (2,)],
    "...ij,...jk": [(2, 1, 3, 4), (5, 4, 2)],
    "i...,i->": [(3, 2, 4), (3,)],
    "ij,jk->ik": [(2, 1), (5, 3)],
    "ij,jk->ki": [(2, 0), (0, 3)],
    "ab,bc,cd,da->": [(2, 3), (3, 4), (4, 5), (5, 2)],
    "i,i,i": [(4,), (4,), (4,)],
    ",i": [(), (3,)],
}

MISTAKES = {
    "sizes-differ": "'ij,jk', x(2, 3), x(2, 3)",
    "too-many-subscripts": "'ij', x(2)",
    "too-few-operands": "'ij,jk', x(2, 2)",
    "not-a-letter": "'i->1', x(2)",
    "unknown-output": "'i->j', x(2)",
    "repeated-output": "'i->ii', x(2)",
    "diagonal-not-square": "'ii', x(2, 3)",
    "broken-ellipsis": "'..i', x(2)",
    "dtypes-differ": "'ij,jk', x(2, 2), x(2, 2).double()",
    "no-operand": "'i'",
    "subscript-out-of-range": "x(2), [52]",
}

CASES = [
    *(
        Case(equation, f"ts = [x(*s) for s in {shapes}]; grads(torch.einsum({equation!r}, *ts), *ts)")
        for equation, shapes in EQUATIONS.items()
    ),
    *(Case(name, f"torch.einsum({arguments})", raises=True) for name, arguments in MISTAKES.items()),
    Case("operands-in-a-list", "torch.einsum('ij,j', [x(2, 3), x(3)])"),
    Case(
        "sublists",
        "a = x(2, 3, 3); E = torch.einsum; "
        "E(a, [..., 0, 1], a, [..., 1, 2], [..., 2, 0]), E(a, [2, 1, 0]), E(a, [0, 1, 1], [1]), E(a, [0, 1, 2], [])",
    ),
    Case("int64-is-exact", "t = torch.tensor([[2**30, 1], [3, 5]]); torch.einsum('ij,jk', t, t)"),
    Case("bilinear", "ts = x(2, 5, 3), x(2, 5, 4), x(6, 3, 4), x(6); grads(F.bilinear(*ts), *ts)"),
    Case("cdist-by-product", "a, b = x(2, 31, 9), x(7, 9); grads(torch.cdist(a, b), a, b)"),
    Case("cdist-of-a-point-to-itself", "a = x(4, 3); grads(torch.cdist(a, a), a)"),
    Case("zero-beta-ignores-nan", "torch.addmm(torch.tensor(float('nan')), x(2, 3), x(3, 2), beta=0)"),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)
