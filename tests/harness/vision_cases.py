"""Source that runs both here and on real torchvision, whose answers `tools/vision_references.py` stores."""

PRELUDE = """\
import hashlib, random, unittest.mock
import numpy as np, torch, torchvision
from PIL import Image
from torch import nn
from torchvision import models, transforms
from torchvision.transforms import InterpolationMode as Mode, v2

def pixels(channels=3, height=23, width=31):
    noise = np.random.RandomState(channels).randint(0, 120, (channels, height, width))
    return torch.tensor((10 + noise + np.linspace(0, 120, width)).astype("uint8"))

KINDS = {"picture": transforms.functional.to_pil_image, "bytes": lambda x: x, "floats": lambda x: x / 255}

def summary(images):
    'The kinds and shapes, a few of the values, and a mean that every value and its place count towards.'
    arrays = [np.asarray(image) for image in images]
    kinds = [f"{'tensor' if torch.is_tensor(i) else i.mode} {a.dtype} {a.shape}" for i, a in zip(images, arrays)]
    flat = np.concatenate([array.ravel() for array in arrays]).astype("float64")
    some = flat[np.arange(1, 13) * 7919 % len(flat)]
    mean = np.average(flat, weights=np.arange(len(flat)) % 97 + 1)
    return {"kinds": sorted(set(kinds)), "some": [round(float(v), 6) for v in some], "mean": round(float(mean), 8)}

def repeats(source):
    return 40 if "Augment" in source else 5 if "Random" in source or "Jitter" in source else 1

def transformed(source, version, kind):
    T = {"v1": transforms, "v2": v2}[version]
    transform, results = eval(source, {**globals(), "T": T, "F": T.functional}), []
    torch.manual_seed(0)
    random.seed(0)
    for _ in range(repeats(source)):
        result = transform(KINDS[kind](pixels()))
        results += result if isinstance(result, tuple) else [result]
    return {**summary(results), "next draw": torch.randint(10**6, ()).item()}

MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "RGBX", "CMYK", "YCbCr", "HSV", "I", "I;16", "F")

def image_in(mode):
    if mode == "P":
        image = Image.frombytes("P", (31, 23), pixels(1).numpy().tobytes())
        image.putpalette(pixels(3, 16, 16).numpy().tobytes())
        return image
    if mode in ("1", "I", "I;16", "F"):
        grey = pixels(1)[0].numpy().astype("int32")
        wide = {"1": grey > 127, "I": grey * 999 - 5000, "I;16": (grey * 257).astype("uint16"), "F": (grey / 8).astype("float32")}
        return Image.fromarray(wide[mode])
    return Image.frombytes(mode, (31, 23), pixels(Image.getmodebands(mode)).permute(1, 2, 0).contiguous().numpy().tobytes())

def fingerprint(image):
    if isinstance(image, tuple):
        return [fingerprint(one) for one in image]
    if torch.is_tensor(image):
        return str(image.dtype), tuple(image.shape), digest(image.tolist())
    assert isinstance(image, Image.Image)
    return image.mode, image.size, digest(image.tobytes()), digest(image.getpalette())

def in_every_mode(source, version):
    'For each mode, a digest of all results to the last bit, or the type of the error.'
    T = {"v1": transforms, "v2": v2}[version]
    transform, outcomes = eval(source, {**globals(), "T": T, "F": T.functional}), []
    for image in map(image_in, MODES):
        results = []
        for seed in range(repeats(source)):
            torch.manual_seed(seed)
            try:
                results.append(fingerprint(transform(image)))
            except Exception as error:
                results.append(type(error).__name__)
        outcomes.append(results[0] if results == [str(results[0])] * len(results) else digest(results)[:6])
    return " ".join(outcomes)

def text_of(source):
    try:
        return repr(eval(source))
    except Exception as error:
        return f"{type(error).__name__}: {error}"

def read_in(path, mode, **options):
    return digest(fingerprint(torchvision.io.decode_image(path, mode, **options)))

def digest(value):
    return hashlib.sha256(str(value).encode()).hexdigest()[:16]

def structure(name):
    drawing = ("kaiming_uniform_", "kaiming_normal_", "xavier_uniform_", "normal_", "uniform_", "trunc_normal_")
    with unittest.mock.patch.multiple(nn.init, **dict.fromkeys(drawing, lambda tensor, *_, **__: tensor)):
        model = models.get_model(name)
    default = models.get_model_weights(name).DEFAULT
    state = [(key, tuple(value.shape)) for key, value in model.state_dict().items()]
    return {"repr": digest(model), "state": digest(state), "weights": repr(default), "transforms": digest(default.transforms())}

def logits(source):
    torch.manual_seed(0)
    model = eval(source)
    if hasattr(model, "heads"):
        nn.init.normal_(model.heads.head.weight)
    with torch.no_grad():
        return model(torch.randn(2, 3, 64, 64)).flatten().tolist()

def pretrained_logits(model):
    image = transforms.functional.to_pil_image(pixels(3, 300, 410))
    with torch.no_grad():
        return model.eval()(models.ResNet18_Weights.DEFAULT.transforms()(image)[None])[0].tolist()
"""

ALL = ("picture", "bytes", "floats")
WHOLE, TENSORS, PICTURE = ALL[:2], ALL[1:], ALL[:1]

# The kinds of input that each transform is given.
TRANSFORMS = {
    "T.ToTensor()": PICTURE,
    "T.PILToTensor()": PICTURE,
    "lambda x: T.ToTensor()(np.array(x)[::-1].copy())": PICTURE,
    "lambda x: T.ToPILImage()(np.array(x)[..., 0])": PICTURE,
    "T.ToPILImage()": TENSORS,
    "T.Compose([T.ToTensor(), T.Normalize((0.4, 0.5, 0.6), [0.2, 0.3, 0.25])])": PICTURE,
    "T.Normalize(0.5, 0.25) if T is transforms else T.Normalize([0.5], [0.25], inplace=True)": ("floats",),
    "T.ConvertImageDtype(torch.int16)": TENSORS,
    "T.Resize(10)": ALL,
    "T.Resize(12, max_size=14)": ALL,
    "T.Resize((40, 17), Mode.BICUBIC)": ALL,
    "T.Resize((9, 50), Mode.NEAREST)": ALL,
    "T.Resize((9, 11), antialias=False)": TENSORS,
    "lambda x: tuple(F.resize(x, [11, 44], mode) for mode in (Mode.LANCZOS, Mode.BOX, Mode.HAMMING, 3))": PICTURE,
    "lambda x: (x.resize((9, 7)), x.convert('L'), x.convert('LA'), x.crop((-2, 3, 9, 30)), x.rotate(20))": PICTURE,
    "lambda x: (F.resize(y := F.to_pil_image(pixels(4)), [9, 12]), F.rotate(y, 10, Mode.BILINEAR), F.adjust_brightness(y, 0.5))": PICTURE,
    "T.CenterCrop(10)": ALL,
    "T.CenterCrop((26, 14))": ALL,
    "T.TenCrop((5, 6))": ALL,
    "lambda x: F.crop(x, -2, 25, 9, 11)": ALL,
    "T.Pad((1, 2), fill=1)": ALL,
    "T.Pad(2, fill=(9, 8, 7))": PICTURE,
    "lambda x: tuple(F.pad(x, [1, 2, 3, 4], padding_mode=m) for m in ('edge', 'reflect', 'symmetric'))": ALL,
    "T.RandomHorizontalFlip()": ALL,
    "T.RandomVerticalFlip(0.7)": ALL,
    "T.RandomCrop(20, padding=4)": ALL,
    "T.RandomCrop((23, 9))": PICTURE,
    "T.RandomCrop(28, pad_if_needed=True, padding_mode='reflect')": ALL,
    "T.RandomResizedCrop(12)": ALL,
    "T.RandomResizedCrop(12, scale=(2, 3), ratio=(0.5, 0.8))": PICTURE,
    "T.RandomRotation(40)": ALL,
    "T.RandomRotation((10, 170), Mode.BILINEAR, expand=True, fill=1)": ALL,
    "T.RandomRotation(40, Mode.BICUBIC, center=(3, 5))": PICTURE,
    "lambda x: tuple(F.rotate(x, angle, expand=True) for angle in (90, 180, -90))": ALL,
    "T.RandomAffine(20, (0.1, 0.2), (0.8, 1.2), (-5, 5, -9, 9))": ALL,
    "T.RandomPerspective(0.6, 0.8, fill=1)": ALL,
    "T.RandomErasing(0.8)": TENSORS,
    "T.RandomErasing(1, value='random')": ("floats",),
    "T.Grayscale()": ALL,
    "T.RandomGrayscale(0.6)": ALL,
    "T.ColorJitter(0.5, 0.5, 0.5)": ALL,
    "T.ColorJitter(hue=0.4)": ALL,
    "T.GaussianBlur((3, 5))": ALL,
    "T.RandomInvert()": ALL,
    "T.RandomPosterize(3)": WHOLE,
    "T.RandomSolarize(100)": WHOLE,
    "T.RandomAutocontrast()": ALL,
    "T.RandomEqualize()": WHOLE,
    "T.RandomAdjustSharpness(1.7)": ALL,
    "lambda x: F.adjust_gamma(x, 0.7)": ALL,
    "T.TrivialAugmentWide()": PICTURE,
    "T.RandAugment()": PICTURE,
    **{f"T.AutoAugment(T.AutoAugmentPolicy.{name})": PICTURE for name in ("IMAGENET", "CIFAR10", "SVHN")},
    "T.RandomApply([T.Pad(1), T.Grayscale()])": PICTURE,
    "T.RandomChoice([T.Pad(1), T.Grayscale(), T.CenterCrop(4)])": PICTURE,
    "T.RandomOrder([T.Pad(3), T.Resize(8), T.CenterCrop(7)])": PICTURE,
    "lambda x: torchvision.utils.make_grid([x, x.flip(1), x.flip(2)], 2, 1, pad_value=1)": TENSORS,
    "lambda x: torchvision.utils.make_grid(x[:, None] * 3, normalize=True, scale_each=T is v2)": ("floats",),
    "lambda x: torchvision.utils.make_grid(x[0], normalize=True, value_range=(0.2, 0.6))": ("floats",),
}

# These are given a PIL image of each mode.
IN_EVERY_MODE = [
    "T.ToTensor()",
    "lambda x: T.PILToTensor()(x.convert('I') if x.mode == 'I;16' else x)",
    "lambda x: v2.ToImage()(x.convert('I') if x.mode == 'I;16' else x)",
    "lambda x: T.ToPILImage()(T.ToTensor()(x))",
    "lambda x: T.ToPILImage(x.mode)(T.ToTensor()(x))",
    "lambda x: T.ToPILImage()(np.array(x))",
    "lambda x: torch.tensor([*F.get_dimensions(x), *F.get_image_size(x)])",
    "T.Resize(10)",
    "lambda x: tuple(F.resize(x, [40, 17], mode) for mode in Mode)",
    "T.CenterCrop((26, 14))",
    "T.TenCrop((5, 6), vertical_flip=True)",
    "T.Pad((1, 2), fill=7)",
    "T.Pad((-2, 1, 3, 0), fill=(9, 8, 7))",
    "lambda x: tuple(F.pad(x, [1, -2, 3, 30], padding_mode=m) for m in ('edge', 'reflect', 'symmetric'))",
    "T.RandomHorizontalFlip()",
    "T.RandomCrop(20, padding=4)",
    "T.RandomResizedCrop(12)",
    "T.RandomRotation(40, fill=2.5)",
    "T.RandomRotation((10, 170), Mode.BILINEAR, expand=True)",
    "T.RandomAffine(20, (0.1, 0.2), (0.8, 1.2), (-5, 5, -9, 9), fill=3)",
    "T.RandomPerspective(p=0.8)",
    "lambda x: v2.RandomErasing(1)(x.convert('I') if x.mode == 'I;16' else x)",
    "T.Grayscale()",
    "T.Grayscale(3)",
    "T.RandomGrayscale(0.6)",
    "v2.RGB()",
    *(f"T.ColorJitter({name}=0.4)" for name in ("brightness", "contrast", "saturation", "hue")),
    "lambda x: T.GaussianBlur(3, 0.01)(x.convert('I') if x.mode == 'I;16' else x)",
    "T.RandomInvert(1)",
    "T.RandomPosterize(3, 1)",
    "T.RandomSolarize(100.5, 1)",
    "T.RandomAutocontrast(1)",
    "T.RandomEqualize(1)",
    "T.RandomAdjustSharpness(1.7, 1)",
    "lambda x: F.adjust_gamma(x, 0.7, 1.2)",
    "T.TrivialAugmentWide()",
]

# Expressions whose text must be the same.
TEXTS = [
    "transforms.Compose([transforms.Resize(8), transforms.RandomCrop(4, 2), transforms.ToTensor(), transforms.Normalize((0.5,), (0.5,))])",
    "[transforms.RandomResizedCrop(3), transforms.ColorJitter(0.1, hue=0.2), transforms.RandomRotation(3), transforms.RandomAffine(3, shear=2)]",
    "[transforms.TrivialAugmentWide(), transforms.RandomApply([transforms.RandomHorizontalFlip()]), transforms.ToPILImage()]",
    "[transforms.AutoAugment(), transforms.RandomPerspective()]",
    "v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])",
    "[(type(x).__name__, x.dtype, x.shape) for x in v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, True), v2.Resize(5)])(np.zeros((9, 9), 'uint8'), np.ones((9, 9, 3), 'uint8'))]",
    "v2.CenterCrop(1)({'image': pixels(), 'label': torch.tensor([3, 4]), 'name': 'a'})",
    "v2.ToDtype(torch.float32)(pixels(1, 1, 2), torch.tensor(3))",
    "torch.equal(*map(v2.ToImage(), v2.RandomRotation(90)(KINDS['picture'](pixels()), KINDS['picture'](pixels()))))",
    "transforms.ToTensor()(pixels())",
    "transforms.Normalize([0.5] * 3, [0.5] * 3)(torch.zeros(1, 4, 4))",
    "transforms.Normalize([0.5], [0.5])(pixels())",
    "transforms.Normalize([0.5], [0.5])(np.zeros((1, 2, 2)))",
    "transforms.Normalize([0.5], [0])(torch.zeros(1, 4, 4))",
    "transforms.Normalize([0.5], [0.5])(image_in('L'))",
    "transforms.ToPILImage('L')(pixels())",
    "transforms.RandomCrop(40)(pixels())",
    "transforms.ToPILImage()(torch.zeros(2, 3, 4, 4))",
    "models.resnet18(weights='DEFAULT', num_classes=10)",
]

MODELS = [
    *(
        "resnet18",
        "resnet34",
        "resnet50",
        "resnet101",
        "resnet152",
        "resnext50_32x4d",
        "wide_resnet50_2",
        "alexnet",
    ),
    *(f"vgg{depth}{norm}" for depth in (11, 13, 16, 19) for norm in ("", "_bn")),
    *(f"densenet{depth}" for depth in (121, 161, 169, 201)),
    *(f"efficientnet_b{size}" for size in range(4)),
    *("mobilenet_v2", "vit_b_16", "vit_b_32"),
]

# Seeded, in training mode: so these check the initial weights, the layers' wiring and the dropout.
SEEDED_MODELS = [
    "models.resnet18(num_classes=5)",
    "models.ResNet(models.resnet.Bottleneck, [1, 1, 2, 1], 5, groups=2, width_per_group=8, replace_stride_with_dilation=[False, True, False])",
    "models.DenseNet(8, (2, 3), 16, drop_rate=0.1, num_classes=5)",
    "models.mobilenet_v2(num_classes=5, width_mult=0.5)",
    "models.efficientnet_b0(num_classes=5)",
    "models.VisionTransformer(64, 16, 2, 2, 24, 40, num_classes=5, representation_size=12)",
]

CHECKPOINT = """{
    "b": torch.arange(6.0).view(2, 3), "a": torch.tensor(2**40 + 1), "half": torch.tensor([1.5, -2]).bfloat16(),
    "flags": torch.tensor([True, False, True]), "none": torch.zeros(0, 2), "층": torch.tensor([0.1], dtype=torch.float64),
    "f16": torch.tensor([0.25]).half(),
}"""
