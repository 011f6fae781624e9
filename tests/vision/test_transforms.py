import pytest
from harness.vision_cases import TEXTS, TRANSFORMS

# How far one value, and the mean of all, may be off. Pictures follow Pillow's whole-number arithmetic
# exactly, except where float arithmetic is cut to a byte: there its last bit can decide a level.
EXACT, FLOAT, LAST_BIT = (0, 1e-7), (2e-5, 1e-5), (1, 0.02)
CUT_TO_BYTES = ("Jitter(0.5", "Blur", "Sharpness", "gamma", "Augment", "Mode.BILINEAR, expand")


def tolerance(source, kind, expected):
    if "float" in expected["kinds"][0]:
        return FLOAT
    return EXACT if kind == "picture" and not any(word in source for word in CUT_TO_BYTES) else LAST_BIT


@pytest.mark.parametrize("source", TRANSFORMS)
def test_agrees_with_torchvision(run, references, backend, source):
    runs = [(version, kind) for version in ("v1", "v2") for kind in TRANSFORMS[source]]
    results = run("[transformed(expression, *one) for one in runs]", backend, expression=source, runs=runs)
    for (version, kind), ours in zip(runs, results, strict=True):
        theirs = references["transforms"][f"{source} {version} {kind}"]
        each, mean = tolerance(source, kind, theirs)
        assert (ours["kinds"], ours["next draw"]) == (theirs["kinds"], theirs["next draw"]), (version, kind)
        assert ours["some"] == pytest.approx(theirs["some"], rel=0, abs=each), (version, kind)
        assert ours["mean"] == pytest.approx(theirs["mean"], rel=0, abs=mean), (version, kind)


@pytest.mark.parametrize("source", TEXTS)
def test_prints_and_raises_as_torchvision_does(run, references, source):
    assert run("text_of(expression)", expression=source) == references["texts"][source]


def test_every_level_survives_the_trip_through_floats(run, backend):
    assert run(
        """
        levels = transforms.ToPILImage()(torch.arange(256).byte().view(16, 16))
        transforms.ToPILImage()(transforms.ToTensor()(levels)) == levels
        """,
        backend,
    )


def test_a_pil_image_goes_in_and_comes_out(run):
    """Pillow has no wheel for this Pyodide, so a stand-in has the few members that are used."""
    assert run("""
        import sys, types
        class Pil:
            def __init__(self, mode, size, data): self.mode, self.size, self.tobytes = mode, size, lambda: data
        with unittest.mock.patch.dict(sys.modules, {"PIL.Image": types.SimpleNamespace(Image=Pil, frombytes=Pil)}):
            flipped = transforms.RandomHorizontalFlip(1)(Pil("RGB", (2, 1), bytes(range(6))))
            result = type(flipped) is Pil, list(flipped.tobytes()), v2.ToImage()(flipped).tolist()
        result
    """) == (True, [3, 4, 5, 0, 1, 2], [[[3, 0]], [[4, 1]], [[5, 2]]])


def test_the_longer_paths_of_tutorials_import(run):
    assert run("""
        from torchvision.transforms import transforms as inner
        inner.Compose is transforms.Compose, torchvision.io.image.ImageReadMode.RGB.value
    """) == (True, 3)
