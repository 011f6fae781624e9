"""TensorBoard's event files, without its server. `torch.utils.tensorboard` writes them, and `%tensorboard` shows them.

Libraries look for a package of this name before they log.
"""

__version__ = "2.22.0+borch"
