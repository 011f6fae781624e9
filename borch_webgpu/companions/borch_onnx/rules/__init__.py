"""How each op becomes ONNX nodes, by family."""

from . import indexing, pointwise, products, reduction, sequence, spatial, structure
from .table import RANDOM_FACTORIES, Rule, rule_for
