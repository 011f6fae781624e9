"""The transforms' short ways give, bit for bit, what the long ones do."""

import pytest
import torch
from harness.compare import reference
from harness.portable import loads

PICTURES = """
from PIL import Image, ImageEnhance, ImageOps
from torchvision import transforms as T
from torchvision.transforms import functional as TF
torch.manual_seed(0)
"""
DRAWS = """
torch.manual_seed(1)
torch.set_default_dtype(torch.{dtype})
try:
    drawn = [(uniform(-0.3, 1.7), uniform(0, 1), uniform(2, 2), below(9), below(2**30), order(4)) for _ in range(200)]
finally:
    torch.set_default_dtype(torch.float32)
repr(drawn), torch.randint(2**40, (2,))
"""
OUR_DRAWS = """
from torch._core.forwarding import runtime
from torchvision.transforms._base import below, uniform
order = lambda n: list(runtime.draw_order(n))
"""
THEIR_DRAWS = """
uniform = lambda low, high: torch.empty(1).uniform_(low, high).item()
below, order = lambda limit: torch.randint(limit, (1,)).item(), lambda n: torch.randperm(n).tolist()
"""


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_draws_are_pytorchs(tab, dtype):
    ours, our_next = tab.run(OUR_DRAWS + DRAWS.format(dtype=dtype), "cpu")
    theirs, their_next = loads(reference(THEIR_DRAWS + DRAWS.format(dtype=dtype))["value"])
    assert torch.equal(our_next, their_next)
    for mine, real in zip(eval(ours), eval(theirs), strict=True):
        assert mine[:3] == pytest.approx(real[:3], abs=2e-7) and mine[3:] == real[3:]


@pytest.mark.parametrize("side", [9, 40])
def test_one_kernel_gives_what_separate_ops_do(tab, side):
    """A subclass takes the separate ops. The larger picture reaches the SIMD kernels."""
    source = f"""
class Marked(torch.Tensor): pass
floats = torch.rand(2, 3, {side}, {side})
changes = [lambda x: TF.adjust_brightness(x, 1.3), lambda x: TF.adjust_contrast(x, 0.7), TF.rgb_to_grayscale,
           lambda x: TF.adjust_saturation(x, 1.9), lambda x: TF.adjust_hue(x, -0.45), lambda x: TF.adjust_hue(x, 0.5)]
pairs = [(change, x) for change in changes for x in (floats, (floats * 255).byte())]
pairs.append((T.Normalize([0.1, 0.2, 0.3], [0.3, 0.7, 0.9]), floats))
[torch.equal(change(x), change(x.as_subclass(Marked))) for change, x in pairs]"""
    assert tab.run(PICTURES + source, "cpu") == [True] * 13


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_pictures_are_as_pillows_own_steps_leave_them(tab, mode):
    source = f"""
picture = TF.to_pil_image(torch.rand(3, 11, 14)).convert({mode!r})
same = [TF.adjust_contrast(picture, f).tobytes() == ImageEnhance.Contrast(picture).enhance(f).tobytes() for f in (0, 1.6)]
torch.manual_seed(2)
short = [T.RandomCrop(9, (1, 2, 3, 4))(picture).tobytes() for _ in range(20)]
torch.manual_seed(2)
same + [short == [T.RandomCrop(9)(ImageOps.expand(picture, (1, 2, 3, 4))).tobytes() for _ in range(20)]]"""
    assert tab.run(PICTURES + source, "cpu") == [True] * 3


def test_a_jitter_is_pillows_enhancements_in_turn(tab):
    source = """
picture, jitter, same = TF.to_pil_image(torch.rand(3, 19, 23)), T.ColorJitter(0.9, 0.9, 1.5), []
for seed in range(60):
    torch.manual_seed(seed)
    order, *factors = jitter.get_params(jitter.brightness, jitter.contrast, jitter.saturation, None)
    expected = picture
    for i in order[order < 3].tolist():
        expected = (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color)[i](expected).enhance(factors[i])
    torch.manual_seed(seed)
    same.append(jitter(picture) == expected)
same"""
    assert tab.run(PICTURES + source, "cpu") == [True] * 60


def test_a_jitter_that_draws_in_its_own_way_is_asked(tab):
    source = """
class Dark(T.ColorJitter):
    get_params = staticmethod(lambda *ranges: (torch.arange(4), 0.5, None, None, None))
Dark(0.1)(torch.ones(3, 2, 2)).unique().tolist()"""
    assert tab.run(PICTURES + source, "cpu") == [0.5]
