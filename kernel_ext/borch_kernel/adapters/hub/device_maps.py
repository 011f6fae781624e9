"""accelerate's `device_map="auto"`, which would ask psutil. There is one device, and nothing to offload to."""

from typing import Any

_UNLIMITED = 2**62


def adapt(modeling: Any) -> None:
    def get_max_memory(max_memory: dict[Any, Any] | None = None) -> dict[Any, int]:
        limits = max_memory or {"cpu": _UNLIMITED}
        in_bytes = modeling.convert_file_size_to_int
        return {device: in_bytes(size) if isinstance(size, str) else size for device, size in limits.items()}

    modeling.get_max_memory = get_max_memory
