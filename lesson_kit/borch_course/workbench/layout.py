"""Tells from a file's folders which class it is of, and whether it is for training or for testing."""

import re
from typing import NamedTuple

from torchvision._layout import wrapper_of

Parts = tuple[str, ...]

_CONTENTS = r"((data)?[\W_]?sets?|data|images?|imgs?|photos|dir|folder|데이터\s?셋?|사진|이미지)"
_TRAIN, _TEST = (
    re.compile(rf"(.*[\W_])?({words})용?([\W_]?{_CONTENTS})?([\W_]?\d+)?", re.IGNORECASE)
    for words in ("train(ing)?|학습|훈련", "test(ing)?|val(id(ation)?)?|eval|테스트|검증|평가")
)


class Place(NamedTuple):
    label: str
    is_test: bool


def _in_folders(paths: dict[Parts, Parts]) -> dict[Parts, Parts]:
    """From each file that is in a folder to its path, less any folders that only wrap the others."""
    wrapper = wrapper_of(list(paths.values()))
    depth = len(wrapper)
    return {
        file: path[depth:] for file, path in paths.items() if path[:depth] == wrapper and path[depth + 1 :]
    }


def places(files: list[Parts]) -> dict[Parts, Place]:
    """A file that is in no class's folder has no place."""
    paths = _in_folders({file: file for file in files})
    tops = {path[0] for path in paths.values()}
    train, test = ({top for top in tops if pattern.fullmatch(top)} for pattern in (_TRAIN, _TEST))
    # Beside `car` and `plane`, `train` is a class like any other.
    if not (train and test):
        return {file: Place(path[0], False) for file, path in paths.items()}
    found: dict[Parts, Place] = {}
    for top in train | test:
        inside = _in_folders({file: path[1:] for file, path in paths.items() if path[0] == top})
        found |= {file: Place(path[0], top in test) for file, path in inside.items()}
    return found
