import pytest
from harness import Case


def shown(name, *values, options=""):
    prints = "".join(f"    print({value})\n" for value in values)
    reset = "torch.set_printoptions(profile='default')"
    return Case(name, f"torch.set_printoptions({options})\ntry:\n{prints}finally:\n    {reset}")


def of(*literals):
    return [f"torch.tensor({literal})" for literal in literals]


CASES = [
    shown("scalars", *of("3", "3.0", "-0.0", "2.5", "True", "1e-7", "1e9", "math.nan", "1 + 2j")),
    shown("integers", *of("[1, -20, 300]", "[[True, False]]", "[2**62, 1]"), "torch.arange(100)"),
    shown(
        "whole-floats",
        *of("[1.0, 200.0]", "[1.0, 2000.0]", "[1e8, 1e7]", "[2e8, 1e9]", "[0.0, 0.0]", "[0.0, -15.0]"),
    ),
    shown(
        "fractions",
        *of("[0.5, -12.25]", "[1e-5, 2e-5]", "[1e-3, 2.0]", "[0.0, 0.1]", "[0.0, 1e-6, 1.0]", "[1e-4, 1e-3]"),
    ),
    shown(
        "not-finite",
        *of(
            "[math.nan, 1.0]",
            "[-math.inf, 0.5]",
            "[math.inf, math.nan]",
            "[-math.inf, 1e-9, 1.0]",
            "[[0.0, -math.inf]] * 2",
        ),
    ),
    shown(
        "wrapping",
        "x(30)",
        "x(2, 19)",
        "torch.zeros(50)",
        "x(2, 2, 2, 3)",
        "torch.ones(30, dtype=torch.bool)",
    ),
    shown(
        "suffix-wrapping",
        *[f"x({n}, dtype=torch.float64)" for n in range(1, 18)],
        *[f"x(2, {n}) * 2" for n in range(4, 9)],
    ),
    shown(
        "summarised",
        "torch.arange(1001)",
        "x(40, 50)",
        "x(7, 2, 100)",
        "torch.zeros(2000, 1)",
        "torch.arange(1000) % 7",
    ),
    shown(
        "empty",
        "torch.empty(0)",
        "torch.empty(2, 0)",
        "torch.empty(0, dtype=torch.int64)",
        "torch.empty(0, 3, dtype=torch.bool)",
    ),
    shown(
        "dtypes",
        *[
            f"(x(3, grad=False).abs() * 9).to(torch.{name})"
            for name in ("half", "bfloat16", "double", "int", "uint8")
        ],
    ),
    shown(
        "complex",
        *of("[1 + 2j, -3.5 - 10j]", "[1j, 100]", "[1e-6j, 1 + 1j]", "[1j], dtype=torch.cdouble"),
        "torch.view_as_complex(x(20, 2, grad=False))",
    ),
    shown(
        "grad-fn",
        *[
            f"x(3, 3){call}"
            for call in (
                "[0]",
                "[:, 1]",
                "[1:]",
                "[[0]]",
                ".flip(0)",
                ".repeat(1, 2)",
                ".tril()",
                ".diag()",
                ".trace()",
                ".roll(1)",
                ".flatten()",
                ".T",
                ".chunk(2)",
                ".gather(0, torch.tensor([[0]]))",
                ".double()",
                ".t().reshape(-1)",
                ".repeat_interleave(2)",
                ".unbind()",
                ".mT",
            )
        ],
    ),
    shown(
        "layers",
        "nn.Embedding.from_pretrained(x(3, 2), False)(torch.tensor([1]))",
        "F.pad(x(1, 3), (1, 1))",
        "F.pad(x(1, 3), (1, 1), 'reflect')",
        "nn.Parameter(x(2))",
    ),
    shown("precision", "x(3)", "x(3) * 1e-6", "torch.ones(2)", options="precision=2"),
    shown(
        "never-scientific",
        *of("[1e-6, 1.5]", "[1.0, 1e6]", "[1e-6, 1234.5]"),
        "x(3, 12) * 1024",
        options="sci_mode=False",
    ),
    shown(
        "always-scientific",
        *of("[1.0, 2.0]", "[0.5, 0.0]", "[0.0]", "[1, 2]"),
        "x(12)",
        options="sci_mode=True",
    ),
    shown("narrow", "x(5, 9)", "torch.arange(99)", options="threshold=10, edgeitems=1, linewidth=30"),
    shown("no-edges", "x(5, 9)", "torch.arange(99)", options="threshold=10, edgeitems=0"),
    shown("profiles", "x(40, 40)", options="profile='short'"),
    shown("format", "f'{torch.tensor(2.5):.2f} {torch.tensor(3)} {torch.ones(2)} {x()}'"),
    Case("format-needs-a-scalar", "f'{torch.ones(1):.2f}'", raises=1),
    shown(
        "limits",
        *[f"torch.finfo(torch.{name})" for name in ("half", "bfloat16", "float", "double", "cfloat")],
        "torch.finfo().eps, torch.finfo(float).max",
        *[f"torch.iinfo(torch.{name})" for name in ("uint8", "int", "long")],
        "torch.iinfo(torch.long).max",
    ),
    shown(
        "modules",
        "nn.Dropout(0.1), nn.Dropout2d(), nn.Flatten(), nn.Unflatten(1, (2, 3))",
        "nn.ZeroPad2d(1), nn.ConstantPad1d((1, 2), 3.5), nn.ReflectionPad2d(3), nn.CircularPad1d(1)",
        "nn.Embedding(4, 2, -1, 1.0), nn.EmbeddingBag(4, 2, mode='sum', padding_idx=0)",
    ),
]


@pytest.mark.parametrize("case", CASES)
def test_prints_as_torch(case, tab, backend):
    case.check(tab, backend)
