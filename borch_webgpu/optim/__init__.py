"""Optimisers, in files named as PyTorch's are, because a pickled optimiser names them."""

from typing import Any as _Any
from typing import NoReturn as _NoReturn

from .._submodules import load_on_use
from ._adafactor import Adafactor
from ._muon import Muon
from .adadelta import Adadelta
from .adagrad import Adagrad
from .adam import Adam
from .adamax import Adamax
from .adamw import AdamW
from .asgd import ASGD
from .lbfgs import LBFGS
from .nadam import NAdam
from .optimizer import Optimizer
from .radam import RAdam
from .rmsprop import RMSprop
from .rprop import Rprop
from .sgd import SGD

__getattr__ = load_on_use(__name__)


def SparseAdam(*args: _Any, **keywords: _Any) -> _NoReturn:
    raise NotImplementedError("SparseAdam needs sparse gradients, and here every gradient is dense: use Adam")
