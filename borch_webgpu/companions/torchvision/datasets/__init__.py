"""Published data sets, and folders of the user's own images."""

from . import folder, utils
from .cifar import CIFAR10, CIFAR100
from .folder import DatasetFolder, ImageFolder
from .mnist import EMNIST, KMNIST, MNIST, FashionMNIST
from .svhn import SVHN
from .vision import VisionDataset

_ELSEWHERE = {
    *("Caltech101", "Caltech256", "CelebA", "DTD", "EuroSAT", "Flowers102", "Food101", "GTSRB"),
    *("ImageNet", "Imagenette", "LSUN", "OxfordIIITPet", "QMNIST", "STL10", "USPS"),
}


def __getattr__(name: str) -> type:
    """torchvision's other data sets can be imported, and say what to do instead when they are made."""
    if name not in _ELSEWHERE:
        raise AttributeError(
            f"module 'torchvision.datasets' has no attribute '{name}': "
            "here it has MNIST, FashionMNIST, KMNIST, EMNIST, CIFAR10, CIFAR100, SVHN, ImageFolder and DatasetFolder"
        )

    def refuse(*args: object, **keywords: object) -> None:
        raise RuntimeError(
            f"{name} is not offered in a browser tab. Upload the images that you need as a zip, with "
            "a folder for each class, and read them with torchvision.datasets.ImageFolder('images.zip')."
        )

    return type(name, (VisionDataset,), {"__init__": refuse})
