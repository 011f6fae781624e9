"""The names of PyTorch's compiled core that libraries reach for."""


def _log_api_usage_once(event: str) -> None:
    """PyTorch hands this to a logger, and installs none by default."""
