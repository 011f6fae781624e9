"""The layers, in files named as PyTorch's are, because a pickled model names them."""

from typing import TYPE_CHECKING

from .activation import *
from .attention import *
from .batchnorm import *
from .container import *
from .conv import *
from .distance import *
from .dropout import *
from .flatten import *
from .fold import *
from .instancenorm import *
from .lazy import *
from .linear import *
from .loss import *
from .module import *
from .normalization import *
from .padding import *
from .pixelshuffle import *
from .pooling import *
from .rnn import *
from .sparse import *
from .transformer import *
from .upsampling import *

# The files' own names stay here: `utils` would hide `nn.utils`.
if not TYPE_CHECKING:
    __all__ = [name for name, value in globals().items() if isinstance(value, type)]
