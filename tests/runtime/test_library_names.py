"""The parts of `torch` that libraries use and courses seldom do."""

import pkgutil
import runpy
from operator import attrgetter

import harness.desktop  # noqa: F401
import pytest
from harness import Case
from harness.tab import ROOT

FEATURES = runpy.run_path(ROOT / "borch_webgpu/_absent/table.py")["FEATURES"]
ABSENT = [
    (module, word, reason)
    for reason, modules in FEATURES.items()
    for module, words in modules.items()
    for word in words.split()
]

TREES = """
from collections import OrderedDict, defaultdict, deque, namedtuple
from torch.utils import _pytree as pytree
Point = namedtuple("Point", "x y")
class Box:
    def __init__(self, item):
        self.item = item
pytree.register_pytree_node(Box, lambda box: ([box.item], None), lambda items, _: Box(*items))
"""
SCALED = """
@torch.library.custom_op("cases::scaled", mutates_args=())
def scaled(parts: list[torch.Tensor], bias: torch.Tensor | None = None, *, by: float = 2) -> list[torch.Tensor]:
    print(torch.is_grad_enabled())
    return [torch.from_numpy(part.numpy(force=True) * by) for part in parts]
"""
LOGGED = """
class Logged(torch.overrides.TorchFunctionMode):
    def __init__(self, label=""):
        self.label = label
    def __torch_function__(self, func, types, args=(), kwargs=None):
        print(self.label, func.__name__, len(args) + len(kwargs or {}))
        return func(*args, **(kwargs or {}))
"""

CASES = [
    Case(
        "a tree keeps its kinds of container",
        TREES
        + """
tree = OrderedDict(b=[1, (2, None)], a=Point(3, deque([4], 2)), c=defaultdict(list, k=5), d=torch.Size([6]))
leaves, spec = pytree.tree_flatten(tree)
print(leaves, spec.num_leaves, spec == pytree.tree_structure(tree), spec == pytree.tree_structure([1]))
print(list(pytree.tree_map(repr, tree).items()), pytree.tree_map_only(int, str, Box([1, 2.0])).item)
print(pytree.tree_map(torch.neg, torch.ones(2).max(0)), pytree.tree_leaves([[1], (2,)], lambda one: one == [1]))
print(pytree.tree_map(lambda a, b: (a, b), {"p": 1, "q": 2}, {"q": [3], "p": 4}))""",
    ),
    Case("trees of two shapes", TREES + "pytree.tree_map(max, [1, 2], [1])", raises=3),
    Case("too few leaves", TREES + "pytree.tree_unflatten([1], pytree.tree_structure([1, 2]))", raises=5),
    Case(
        "torch.func sees into a registered class",
        TREES + "torch.func.grad(lambda box: box.item.square().sum())(Box(x(3, grad=False))).item",
    ),
    Case(
        "a custom op over lists has the gradient that was registered",
        SCALED
        + """
def setup(ctx, inputs, keyword_only_inputs, output):
    ctx.by = keyword_only_inputs["by"]
def backward(ctx, gradients):
    print(ctx.needs_input_grad[0])
    return [gradient * ctx.by for gradient in gradients], None
torch.library.register_autograd("cases::scaled", backward, setup_context=setup)
a = x(2)
first, second = torch.ops.cases.scaled([a, x(3, grad=False)], x(1), by=3.0)
grads(first, a), second, hasattr(torch.ops.cases, "other")""",
    ),
    Case("a custom op with no gradient", SCALED + "scaled([x(2)])[0].sum().backward()", raises=4),
    Case(
        "modes hear of plain calls, the innermost first, and only in their block",
        LOGGED
        + """
a = x(2, grad=False)
with Logged("outer"):
    b = torch.ones(2, dtype=torch.float32)
    with Logged("inner"):
        c = torch.cat([a + 1, 2 * b]).sum(dim=0)
    with torch._C.DisableTorchFunction():
        a.neg()
    a[0] = b[1]
    c.item(), a.tolist(), torch.tensor([1]), nn.init.constant_(a, 2)
a.exp()""",
    ),
    Case(
        "a mode comes before a subclass, and may answer for the op",
        LOGGED
        + """
class Tagged(torch.Tensor):
    pass
class Swapped(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        return (torch.cos if func is torch.sin else func)(*args, **(kwargs or {}))
a = x(2, grad=False).as_subclass(Tagged)
with Swapped():
    b = torch.sin(a)
type(b).__name__, b.as_subclass(torch.Tensor)""",
    ),
    Case(
        "the arguments of to",
        """
parse = torch._C._nn._parse_to
print(parse("cpu"), parse(torch.half, True), parse(x(1)), parse(dtype=float), parse("cuda:1", torch.int8))
print(parse(memory_format=torch.channels_last), parse(device="cpu", non_blocking=True))""",
    ),
    Case(
        "the limits of the 8-bit floats",
        """
for name in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz"):
    dtype = getattr(torch, f"float8_{name}")
    print(dtype, dtype.itemsize, dtype.is_floating_point, torch.finfo(dtype))""",
    ),
    Case(
        "a batch norm folds into the layer before it",
        """
from torch.nn.utils.fusion import fuse_conv_bn_eval, fuse_linear_bn_eval
torch.manual_seed(0)
norm = nn.BatchNorm2d(3)
norm(x(4, 3, 2, 2) * 3), nn.init.normal_(norm.weight), nn.init.normal_(norm.bias), norm.eval()
fused = [
    fuse_conv_bn_eval(nn.Conv2d(2, 3, 2, bias=False).eval(), norm),
    fuse_conv_bn_eval(nn.ConvTranspose2d(2, 3, 2).eval(), norm, transpose=True),
    fuse_linear_bn_eval(nn.Linear(2, 3).eval(), norm),
]
[list(layer.parameters()) for layer in fused]""",
    ),
    Case(
        "swapped tensors keep their identities",
        """
a, b = nn.Parameter(x(2, grad=False)), x(3, 1, grad=False)
a.label, table = "first", {a: 1}
torch.utils.swap_tensors(a, b)
a, b, type(a).__name__, type(b).__name__, b.label, table[a]""",
    ),
    Case("a failed check", "torch._check(False, lambda: 'too long')", raises=True),
    Case(
        "an image processor's bytes are resized to the same bytes",
        """
from torchvision.transforms.v2.functional import InterpolationMode, resize
picture = (x(3, 24, 20, grad=False) * 60 + 128).clamp(0, 255).byte()
ways = [("bilinear", True), ("bicubic", True), ("lanczos", True), ("bicubic", False), ("nearest-exact", True)]
[resize(picture, size, InterpolationMode(mode), antialias=smooth) for mode, smooth in ways for size in ([9, 16], [31, 7])]""",
    ),
    Case(
        "boxes",
        """
from torchvision import ops
corners = x(5, 2, grad=False)
boxes = torch.cat([corners, corners + 1 + x(5, 2, grad=False).abs()], 1)
formats = ("xyxy", "xywh", "cxcywh")
frozen = ops.FrozenBatchNorm2d(2)
frozen.load_state_dict({**nn.BatchNorm2d(2).state_dict(), "running_mean": corners[0], "weight": corners[1]})
(
    [ops.box_convert(boxes, source, target) for source in formats for target in formats],
    ops.box_iou(boxes, boxes[:2]), ops.masks_to_boxes(x(3, 4, 5) > 1.2), frozen(x(1, 2, 2, 2)), repr(frozen),
)""",
    ),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab):
    case.check(tab, "cpu")


def test_suppression_keeps_the_best_of_overlapping_boxes_of_a_class(tab):
    assert tab.run("""
        from torchvision.ops import batched_nms, nms
        boxes = torch.tensor([[0, 0, 4, 4], [1, 0, 5, 4], [2, 0, 6, 4], [9, 9, 10, 10.0]])
        scores = torch.tensor([0.9, 0.8, 0.7, 0.95])
        nms(boxes, scores, 0.5).tolist(), batched_nms(boxes, scores, torch.tensor([0, 1, 1, 0]), 0.5).tolist()
    """) == ([3, 0, 2], [3, 0, 1])


def test_pytorch_has_every_name_of_the_table():
    for module, word, _ in ABSENT:
        attrgetter(word.removesuffix("?"))(pkgutil.resolve_name(module))


def test_every_absent_name_can_be_subclassed_and_says_why_when_used(tab):
    answers = tab.run(
        """
        import importlib, operator
        def use(module, word):
            found = operator.attrgetter(word.removesuffix("?"))(importlib.import_module(module))
            if word.endswith("?"):
                return found()
            assert not isinstance(torch.ones(1), found)
            try:
                type("Mine", (found,), {})(1, option=2)
            except NotImplementedError as error:
                return str(error)
        [use(module, word) for module, word, _ in absent]""",
        absent=ABSENT,
    )
    assert answers == [
        not word.endswith("?") and f"{module}.{word} is not available: {reason}"
        for module, word, reason in ABSENT
    ]


def test_a_name_that_the_table_lacks_does_not_exist(tab):
    assert not tab.run("""
        import importlib.util
        modules = torch, torch.distributed, torch.distributed.tensor, torch.jit, torch.hub, torch.ops.aten
        any(hasattr(module, "other") for module in modules) or importlib.util.find_spec("torch.distributed.other")
    """)


@pytest.mark.parametrize(
    "call", ["torch.ones(1).to(dtype)", "torch.zeros(1, dtype=dtype)", "torch.tensor([1], dtype=dtype)"]
)
def test_no_tensor_is_of_8_bit_floats(call, tab):
    assert "float8_e5m2" in tab.execute(f"dtype = torch.float8_e5m2; {call}")["error"][1]
