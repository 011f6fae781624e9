"""Data sets in memory skip PIL where they can, and nobody may be able to tell."""

import pytest
from harness import RemoteError

DATA_SET = """
from PIL import ImageFilter, ImageOps
from torch.utils.data import DataLoader, default_collate
from torchvision.datasets._shortcut import Shortcut
from torchvision.datasets.vision import InMemoryDataset

class Noise(InMemoryDataset):
    def __init__(self, channels, transform):
        super().__init__(None, transform)
        self.data, self.targets = torch.randint(256, (6, channels, 28, 28)).byte(), [3, 1, 4, 1, 5, 9]

    def _pixels(self, index):
        return self.data[index]

class Whitening(transforms.ToTensor):
    def __call__(self, image):
        return (x := super().__call__(image)) - x.mean()

def hooked(stage):
    stage.register_forward_hook(lambda stage, inputs, image: ImageOps.mirror(image))
    return stage

T = transforms
"""

# Each with whether its last stages run on the whole batch at once.
PIPELINES = {
    "T.ToTensor(), T.Normalize((0.1307,), (0.3081,))": True,
    "T.PILToTensor(), T.Resize(9)": True,
    "T.Resize(28), T.Compose([T.Resize(64), T.ToTensor()])": True,
    "T.Resize(13, Mode.BICUBIC), T.Resize((31, 17), Mode.NEAREST), T.ToTensor()": True,
    "T.Resize((9, 30)), T.Resize(20, Mode.LANCZOS), T.ToTensor()": True,
    "T.Pad(2, padding_mode='reflect'), T.Pad((1, -3), 7), T.Pad(1, -1), T.CenterCrop((35, 9)), T.ToTensor()": True,
    "T.Grayscale(), T.ToTensor()": True,
    "v2.Grayscale(3), v2.Resize(33), v2.ToImage(), v2.ToDtype(torch.float32, True), v2.Normalize([0.5], [0.5])": True,
    "T.RandomCrop(28, 4), T.RandomHorizontalFlip(), T.ToTensor()": True,
    "v2.RandomRotation(45, expand=True), v2.Resize((9, 9)), v2.ToImage()": False,
    "ImageOps.invert, lambda image: image.filter(ImageFilter.BLUR), T.Resize(9), T.ToTensor()": True,
    "lambda image: image.convert('P'), T.Resize(9), T.ToTensor()": False,
    "np.array, T.ToTensor()": False,
    "hooked(T.Resize(9)), T.ToTensor()": True,
    "T.ToTensor(), T.Lambda(torch.flatten)": False,
    "T.RandomCrop(20), T.ToTensor(), T.RandomErasing(1)": False,
    "Whitening(),": False,
}


@pytest.mark.parametrize(("stages", "at_once"), PIPELINES.items())
def test_samples_and_batches_are_exactly_those_of_pil_images(run, backend, stages, at_once):
    outcomes = run(
        f"""{DATA_SET}
outcomes, places = [], [5, 0, -2]
for channels in (1, 3):
    data = Noise(channels, T.Compose([{stages}]))
    ways = (
        lambda: [torch.stack([data.transform(T.ToPILImage()(data.data[i])) for i in places]), torch.tensor([9, 3, 5])],
        lambda: default_collate([data[i] for i in places]),
        lambda: next(iter(DataLoader(data, 3, sampler=places, generator=torch.Generator()))),
    )
    batches = []
    for way in ways:
        torch.manual_seed(0)
        batches.append([fingerprint(part) for part in way()])
    with unittest.mock.patch.object(Shortcut, "_at_once") as at_once:
        data._collated(places)
    outcomes.append((batches, at_once.called))
outcomes
""",
        backend,
    )
    for (plain, samples, loaded), made_at_once in outcomes:
        assert (samples, loaded, made_at_once) == (plain, plain, at_once)


def test_a_sample_is_a_pil_image_and_shares_nothing_with_the_data(run):
    assert run(f"""{DATA_SET}
data = Noise(3, T.PILToTensor())
before = data.data.clone()
data[0][0].zero_()
data.transform = None
data[1][0].paste(0, (0, 0, 28, 28))
type(data[0][0]) is Image.Image, data[0][0].mode, torch.equal(data.data, before)
""") == (True, "RGB", True)


def test_data_with_alpha_is_treated_as_pillow_treats_it(run):
    assert run(f"""{DATA_SET}
data = Noise(4, T.Compose([T.Resize(9), T.Grayscale(), T.ToTensor()]))
torch.equal(data[0][0], data.transform(T.ToPILImage()(data.data[0])))
""")


def test_the_data_and_the_labels_may_be_replaced(run):
    assert run(f"""{DATA_SET}
data = Noise(1, T.ToTensor())
data.data, data.targets = list(data.data[:2]), np.array([7, 8])
images, labels = next(iter(DataLoader(data, 5)))
tuple(images.shape), labels.tolist()
""") == ((2, 1, 28, 28), [7, 8])


def test_an_error_in_a_batch_has_the_shape_of_one_sample(run):
    with pytest.raises(RemoteError, match=r"output with shape \[1, 28, 28\] doesn't match"):
        run(
            f"{DATA_SET}next(iter(DataLoader(Noise(1, T.Compose([T.ToTensor(), T.Normalize([0] * 3, [1] * 3)])), 2)))"
        )
