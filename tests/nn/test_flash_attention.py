"""Attention that stores no weights gives PyTorch's values, gradients and layouts, in each of its kernels."""

import random

import pytest
from harness import Case
from harness.compare import HELPERS, assert_same

SETUP = """\
sdpa, inf = F.scaled_dot_product_attention, torch.inf
def heads(*shape, **options): return x(*shape[:-3], shape[-2], shape[-3], shape[-1], **options).transpose(-2, -3)
def shifted(*shape): return x(*shape[:-1], shape[-1] + 1)[..., 1:]
def across(*shape): return x(*shape[:-2], shape[-1], shape[-2]).mT
def flags(*shape): return x(*shape, grad=False) > -0.5
def biases(*shape): return x(*shape, grad=False).masked_fill(~flags(*shape), -inf)
"""


def case(name, source):
    return Case(name, SETUP + source)


def random_case(seed):
    draw = random.Random(seed)
    batch = draw.choice([(), (2,), (2,), (2, 2)])
    shared, sharing = draw.choice([1, 2]), draw.choice([1, 1, 3])
    queries, keys = draw.choice([1, 3, 20, 70]), draw.choice([1, 9, 64, 75])
    size = draw.choice([5, 8, 24, 64, 67, 128, 256])
    value_size = draw.choice([size, size, 12])
    weights = (*batch, shared * sharing, queries, keys)
    mask_shape = tuple(draw.choice([1, full]) for full in weights[draw.randrange(len(weights) - 1) :])
    masking = draw.choice(["None", "is_causal=True", f"flags{mask_shape}", f"biases{mask_shape}"])
    makers = draw.choices(["x", "heads", "shifted", "across"], [5, 5, 1, 1], k=3)
    memory = (*(draw.choice([1, full, full]) for full in batch), shared, keys)
    return case(
        f"random-{seed}",
        f"q, k, v = {makers[0]}{(*weights[:-1], size)}, {makers[1]}{(*memory, size)}, {makers[2]}{(*memory, value_size)}\n"
        f"attend = lambda: sdpa(q, k, v, {masking}, scale={draw.choice([None, 0.05])}, enable_gqa=True)\n"
        "grads(attend(), q, k, v), torch.no_grad()(attend)()",
    )


def special(name, edit, arguments="m"):
    return case(
        name,
        f"q, k, v, m = [x(1, 1, 6, 4, grad=False) for _ in 'qkv'] + [torch.zeros(6, 6)]; {edit}\n"
        f"sdpa(q, k, v, {arguments}), grads(sdpa(*[t.requires_grad_() for t in (q, k, v)], {arguments}), q, k, v)",
    )


SPECIAL = [
    special("row-that-is-all-masked", "m[1] = -inf"),
    special("infinite-bias", "m[1, 2] = inf"),
    special("nan-in-a-query", "q[0, 0, 1, 0] = torch.nan"),
    special("a-mask-hides-no-nan-key", "k[0, 0, 2, 0] = torch.nan; m[:, 2] = -inf"),
    special("nor-does-a-boolean-one", "k[0, 0, 2, 0] = torch.nan; m[:, 2] = 1", "m == 0"),
    special("a-mask-hides-no-nan-value", "v[0, 0, 2, 0] = torch.nan; m[1] = -inf"),
    special("infinite-value", "v[0, 0, 5, 0] = inf"),
    special("huge-logits", "m[:, 3] = 1e4; m[:, 0] = torch.finfo().min"),
    case(
        "row-of-lowest-biases-is-even",
        "q, m = x(1, 6, 4), torch.zeros(6, 6); m[2] = torch.finfo().min; grads(sdpa(q, q, q, m), q)",
    ),
]


@pytest.fixture(params=["barrier-free", "tiled"])
def gpu_tab(request):
    """A software adapter takes seconds to compile a tile of the usual size."""
    tab = request.getfixturevalue("tab" if request.param == "barrier-free" else "hardware_tab")
    tab.javascript("if (borch.gpuIfAny().software) borch.tuning.attentionTile = [8, 32, 4, 1, 4, 1]")
    yield tab
    tab.javascript("borch.tuning.attentionTile = []")


@pytest.mark.parametrize("case", [*map(random_case, range(3)), *SPECIAL])
def test_the_kernels_agree_with_torch(case, gpu_tab):
    case.check(gpu_tab, "webgpu")


@pytest.mark.parametrize("groups", [1, 6])
def test_the_queries_gradient_is_summed_from_parts(hardware_tab, groups):
    """Each workgroup is dealt several blocks of keys, and the parts have room for only some of the queries."""
    source = """
q, k, v = heads(2, 2, 270, 4), x(2, 1, 280, 4), x(2, 1, 280, 4)
grads(sdpa(q, k, v, biases(2, 1, 1, 280), is_causal=True, enable_gqa=True), q, k, v)"""
    usual = hardware_tab.javascript("return { ...borch.tuning }")
    tried = {"attentionGroups": groups, "attentionPartBytes": 1, "attentionTile": [4, 4, 4, 2, 2, 1]}
    hardware_tab.javascript(f"Object.assign(borch.tuning, {tried})")
    try:
        case("parts", source).check(hardware_tab, "webgpu")
    finally:
        hardware_tab.javascript(f"Object.assign(borch.tuning, { {name: usual[name] for name in tried} })")


CASES = [
    case(
        "layouts-and-names",
        """
a, b, c = x(2, 3, 5, 4), heads(2, 3, 5, 4), x(5, 2, 3, 4).permute(1, 2, 0, 3)
calls = [(a, b, b), (b, a, a), (c, c, c), (b, across(2, 3, 5, 4), a), (b, a[:, :1], a[:, :1]), (b, a[:1], a[:1])]
calls += [(b, b, b, flags(3, 5, 5)), (b, b, b, flags(5, 5)), (b[0],) * 3, (b[0, 0],) * 3, (b[None],) * 3]
[(out, out.stride(), out.grad_fn.name()) for out in (sdpa(*call) for call in calls)]""",
    ),
    case("unfused-output-may-be-overwritten", "q = x(3, 5, 4); grads(sdpa(q, q, q).mul_(2), q)"),
    case(
        "boolean-mask-may-be-overwritten",
        "q, m = x(1, 3, 5, 4), flags(5, 5); out = sdpa(q, q, q, m.expand(1, 3, 5, 5)); m.logical_not_(); grads(out, q)",
    ),
    case("only-the-values-learn", "q, v = x(3, 5, 4, grad=False), x(3, 5, 4); grads(sdpa(q, q, v), v)"),
    case(
        "unequal-groups",
        "q, k, v = x(6, 5, 4), x(3, 5, 4), x(2, 5, 4); grads(sdpa(q, k, v, enable_gqa=True), q, k, v)",
    ),
    case(
        "second-derivative",
        "q, k, v = x(4, 5, 4), x(2, 7, 4), x(2, 7, 3)\n"
        "second_grads(sdpa(q, k, v, is_causal=True, enable_gqa=True), q, k, v)",
    ),
    case(
        "half-precision",
        "q, k, v = [x(3, 5, 4, dtype=torch.bfloat16) for _ in 'qkv']; grads(sdpa(q, k, v, biases(5, 5)), q, k, v)",
    ),
]


@pytest.mark.parametrize("case", CASES)
def test_the_op_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)


@pytest.mark.parametrize("case", SPECIAL)
def test_the_cpu_agrees_on_special_values(case, tab):
    case.check(tab, "cpu")


def test_the_passes_may_run_on_different_processors(tab):
    source = """
q, m = x(2, 5, 4), biases(5, 5); m[1] = -inf
move = getattr(torch, "set_backend", lambda name: None)
from torch.utils.checkpoint import checkpoint
outs = sdpa(q, q, q, m), checkpoint(sdpa, q, q, q, m, use_reentrant=False)
move("webgpu"); [grads(out, q) for out in outs]"""
    case("moved", source).check(tab, "auto")


def test_the_cpu_takes_a_long_sequence_in_blocks(tab):
    source = """
q, k, v = heads(1, 4, 1030, 4), x(1, 2, 1040, 4), x(1, 2, 1040, 4)
grads(sdpa(q, k, v, flags(1, 1040), is_causal=True, enable_gqa=True), q, k, v)"""
    case("blocks", source).check(tab, "cpu")


def with_and_without_weights(tab, backend, length):
    """A mask that needs a gradient makes attention keep its weights."""
    source = f"""
q, k, v = heads(2, 2, {length}, 4), x(2, 1, {length + 3}, 4), x(2, 1, {length + 3}, 4)
def attend(learns):
    torch.manual_seed(1)
    out = sdpa(q, k, v, torch.zeros(1, 1, requires_grad=learns), 0.25, enable_gqa=True)
    return out, torch.autograd.grad(out, (q, k, v), q.detach()), torch.rand(2)
attend(False), attend(True)"""
    return tab.run(HELPERS + SETUP + source, backend)


def test_the_kernels_drop_the_weights_that_dropout_would(gpu_tab):
    assert_same(*with_and_without_weights(gpu_tab, "webgpu", 130))


def test_blocks_drop_the_weights_that_dropout_would(tab):
    assert_same(*with_and_without_weights(tab, "cpu", 1030))
