import pytest
from harness import RemoteError
from harness.vision_cases import IN_EVERY_MODE, TEXTS, TRANSFORMS

# How far one value, and the mean of all, may be off. PIL images are exact, except that a blur is made of
# tensors. Where their float arithmetic is cut to a byte, its last bit can decide a level.
EXACT, FLOAT, LAST_BIT = (0, 1e-7), (2e-5, 1e-5), (1, 0.02)


def tolerance(source, kind, expected):
    if "float" in expected["kinds"][0]:
        return FLOAT
    return EXACT if kind == "picture" and "Blur" not in source else LAST_BIT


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


@pytest.mark.parametrize("source", IN_EVERY_MODE)
def test_every_mode_gives_the_result_or_the_error_of_torchvision(run, references, source):
    modes, *ours = run("MODES, in_every_mode(case, 'v1'), in_every_mode(case, 'v2')", "cpu", case=source)
    for mine, theirs in zip(ours, references["modes"][source], strict=True):
        assert dict(zip(modes, mine.split(), strict=True)) == dict(zip(modes, theirs.split(), strict=True))


def test_sixteen_bits_that_no_tensor_can_hold_are_refused(run):
    with pytest.raises(RemoteError, match=r"TypeError.*uint16.*convert\('I'\)"):
        run("transforms.PILToTensor()(image_in('I;16'))")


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


def test_the_longer_paths_of_tutorials_import(run):
    assert run("""
        from torchvision.transforms import transforms as inner
        inner.Compose is transforms.Compose, torchvision.io.image.ImageReadMode.RGB.value
    """) == (True, 3)
