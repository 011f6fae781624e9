"""The old home of `hub.load_state_dict_from_url`, which copies of the ResNet source still import."""

from ..hub import load_state_dict_from_url as load_url

__all__ = ["load_url"]
