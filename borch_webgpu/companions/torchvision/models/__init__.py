"""Image classifiers with torchvision's layers and `state_dict` keys, so that its checkpoints load.

After `torch.manual_seed`, a model also starts from the weights that it starts from in torchvision.
"""

from ._registry import get_model, get_model_builder, get_model_weights, get_weight, list_models
from ._weights import WeightsEnum
from .alexnet import *
from .densenet import *
from .efficientnet import *
from .mobilenetv2 import *
from .resnet import *
from .vgg import *
from .vision_transformer import *
