"""Elementwise ops where `op_db`'s samples do not go: extreme values, float64 and second derivatives."""

import pytest
from harness import Case

EDGES = """
sizes = [0, 1e-20, 1e-3, 0.25, 0.5, 0.999, 1, 1.5, 2, 3, 6, 9.25, 20.5, 80.25, torch.inf]
edges = torch.tensor([*sizes, *(-float(size) for size in sizes), torch.nan], dtype=torch.float64)
"""

UNARY = [
    "abs",
    "sign",
    "floor",
    "ceil",
    "round",
    "trunc",
    "frac",
    "sqrt",
    "rsqrt",
    "reciprocal",
    "exp",
    "exp2",
    "expm1",
    "log",
    "log2",
    "log10",
    "log1p",
    "logit",
    "sigmoid",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "sinh",
    "cosh",
    "tanh",
    "asinh",
    "acosh",
    "atanh",
    "sinc",
    "erf",
    "erfc",
    "erfinv",
    "lgamma",
    "digamma",
    "special.entr",
    "special.erfcx",
    "special.ndtr",
    "special.ndtri",
    "special.log_ndtr",
    "special.i0e",
    "special.i1e",
]
ACTIVATIONS = [
    "relu6",
    "elu",
    "selu",
    "celu",
    "leaky_relu",
    "softplus",
    "logsigmoid",
    "silu",
    "mish",
    "softsign",
    "hardtanh",
    "hardsigmoid",
    "hardswish",
    "hardshrink",
    "softshrink",
]
BINARY = [
    "div",
    "pow",
    "atan2",
    "hypot",
    "copysign",
    "fmax",
    "fmin",
    "maximum",
    "remainder",
    "fmod",
    "logaddexp",
    "xlogy",
]

FUNCTIONS = [f"torch.{name}" for name in UNARY] + [f"F.{name}" for name in ACTIVATIONS]

CASES = [
    *(Case(name, EDGES + f"{name}(edges), {name}(edges.float())") for name in FUNCTIONS),
    *(
        Case(
            name,
            EDGES
            + f"[torch.{name}(t[:, None], t) for t in (edges[edges.abs() != 1e-20], edges.float()[2:15:2])]",
        )
        for name in BINARY
    ),
    Case(
        "polygamma",
        "t = torch.tensor([-7.3, -0.4, 0.01, 1, 50], dtype=torch.float64); [t.polygamma(n) for n in range(4)]",
    ),
]

SMOOTH = [
    *(
        f"torch.{name}(a)"
        for name in [
            "rsqrt",
            "exp2",
            "log1p",
            "logit",
            "asin",
            "sinh",
            "cosh",
            "atanh",
            "sinc",
            "erf",
            "erfinv",
            "lgamma",
            "i0",
        ]
    ),
    *(
        f"F.{name}(a - 0.5)"
        for name in ["gelu", "silu", "mish", "softplus", "logsigmoid", "elu", "hardswish", "softsign"]
    ),
    *[
        "a.atan2(a.flip(0))",
        "a.var(0)",
        "a.std()",
        "a.norm()",
        "a.norm(3,1)",
        "a.logsumexp(1)",
        "a.logcumsumexp(1)",
        "a.prod()",
    ],
    *[
        "F.normalize(a)",
        "a.amax(0)**2",
        "a.max(1)[0]**2",
        "a.median()**2",
        "a.sort()[0]**2",
        "(a%a[0])**2",
        "a.clamp(0.3,0.6)**2",
    ],
]


@pytest.mark.parametrize("case", CASES)
def test_extreme_values(case, tab, backend):
    case.check(tab, backend)


@pytest.mark.parametrize("expression", SMOOTH)
def test_second_derivative(expression, tab):
    Case(expression, f"a = x(3, 4, dtype=torch.float64).sigmoid(); second_grads({expression}, a)").check(
        tab, "cpu"
    )


def test_nodes_have_pytorchs_names(tab):
    calls = [f"{name}(a)" for name in FUNCTIONS] + [f"torch.{name}(a, a)" for name in BINARY] + SMOOTH
    source = f"a = x(4, 4).sigmoid()\nfor call in {calls}: print(call, type(eval(call).grad_fn).__name__)"
    Case("names", source).check(tab, "cpu")


LAYERS = [
    "ReLU(True)",
    "LeakyReLU(0.2,True)",
    "PReLU(3)",
    "RReLU()",
    "Threshold(0.1,2)",
    "Hardtanh(-2,1)",
    "ReLU6()",
    "ReLU6(True)",
    "ELU(0.5)",
    "CELU(2.0)",
    "SELU()",
    "GELU()",
    "GELU('tanh')",
    "SiLU(True)",
    "Mish()",
    "GLU()",
    "Sigmoid()",
    "LogSigmoid()",
    "Tanh()",
    "Hardsigmoid(True)",
    "Hardswish()",
    "Softplus(2)",
    "Softsign()",
    "Hardshrink()",
    "Softshrink(0.2)",
    "Tanhshrink()",
    "Softmax(1)",
    "Softmin(0)",
    "LogSoftmax(-1)",
    "Softmax2d()",
]


@pytest.mark.parametrize("layer", LAYERS)
def test_activation_layer(layer, tab):
    source = f"torch.manual_seed(0); m = torch.nn.{layer}; a = x(2, 3, 4); repr(m), grads(m(a * 3), a, *m.parameters())"
    Case(layer, source).check(tab, "webgpu")
