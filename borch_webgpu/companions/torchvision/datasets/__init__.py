"""Data sets that come with the site, and folders of the user's own images."""

from . import folder
from .cifar import CIFAR10
from .folder import DatasetFolder, ImageFolder
from .mnist import MNIST, FashionMNIST
from .vision import VisionDataset

_ELSEWHERE = {
    *("CIFAR100", "Caltech101", "Caltech256", "CelebA", "DTD", "EMNIST", "EuroSAT", "Flowers102", "Food101"),
    *(
        "GTSRB",
        "ImageNet",
        "Imagenette",
        "KMNIST",
        "LSUN",
        "OxfordIIITPet",
        "QMNIST",
        "STL10",
        "SVHN",
        "USPS",
    ),
}


def __getattr__(name: str) -> type:
    """torchvision's other data sets can be imported, and say what to do instead when they are made."""
    if name not in _ELSEWHERE:
        raise AttributeError(
            f"module 'torchvision.datasets' has no attribute '{name}': "
            "here it has MNIST, FashionMNIST, CIFAR10, ImageFolder and DatasetFolder"
        )

    def refuse(*args: object, **keywords: object) -> None:
        raise RuntimeError(
            f"{name} cannot be downloaded from a browser tab. Upload the images that you need as a zip, with "
            "a folder for each class, and read them with torchvision.datasets.ImageFolder('images.zip')."
        )

    return type(name, (VisionDataset,), {"__init__": refuse})
