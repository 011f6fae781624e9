"""The dispatcher's operators."""

from ._absent import absent

__getattr__ = absent(__name__, "there is no dispatcher here. Call the function of the same name in torch.")
