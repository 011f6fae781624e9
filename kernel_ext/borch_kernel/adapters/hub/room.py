"""Refuses a download that the browser could not keep, or weights that the machine could not hold."""

import json
import re
from collections.abc import Callable
from io import BufferedReader

import huggingface_hub
import js
from torch._core.bridge import wait
from torch._core.forwarding import runtime
from torch._fetch import Response, quietly

from .addresses import Address
from .site_models import Entry

_WEIGHTS = re.compile(r".*(\.safetensors|pytorch_model[^/]*\.bin)")
_SHARD = re.compile(r"-\d+-of-\d+")
_LONGEST_HEADER = 100_000_000
# A full store could not save a notebook.
_KEPT_FOR_THE_USERS_FILES = 50_000_000
_accepted: set[Address] = set()


def _size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"


def _refusal(name: str, total: int, cause: str) -> OSError:
    """transformers passes on this type with its message, and hides that of any other."""
    return OSError(f"{name} was not downloaded, since it cannot fit: it takes {_size(total)}, and {cause}.")


def _largest_tensor(response: Response) -> tuple[int, str]:
    """From the header of a safetensors file, after which the download is broken off."""
    with BufferedReader(response) as file:
        length = int.from_bytes(file.read(8), "little")
        if response.status != 200 or length > _LONGEST_HEADER:
            # The download or the loading will say what is wrong with it.
            return 0, ""
        entries = json.loads(file.read(length))
    spans = {name: entry["data_offsets"] for name, entry in entries.items() if name != "__metadata__"}
    return max((end - start, name) for name, (start, end) in spans.items())


def _check_memory(name: str, total: int) -> None:
    if total > (memory := getattr(js.navigator, "deviceMemory", float("inf")) * 2**30):
        raise _refusal(name, total, f"the browser reports {_size(memory)} of memory. Choose a smaller model")


def _check_tensors(name: str, total: int, shards: list[Entry], open_file: Callable[[str], Response]) -> None:
    limit = runtime.largest_gpu_tensor() or float("inf")
    for entry in shards:
        if entry["size"] > limit and entry["path"].endswith(".safetensors"):
            with quietly():
                size, tensor = _largest_tensor(open_file(entry["path"]))
            if size > limit:
                cause = f"{tensor} alone takes {_size(size)}, where this GPU's limit for one tensor is {_size(limit)}"
                raise _refusal(
                    name, total, f'{cause}. Choose a smaller model, or call torch.set_backend("cpu") first'
                )


def _check_gpu(name: str, total: int) -> None:
    if (granted := runtime.gpu_room(total)) < total:
        advice = "Choose a smaller model, or restart the kernel to free what it holds"
        raise _refusal(name, total, f"the GPU has room for {_size(granted)}. {advice}")


def _check_storage(address: Address, files: list[Entry]) -> None:
    def is_kept(path: str) -> bool:
        kept = huggingface_hub.try_to_load_from_cache(
            address.name, path, revision=address.revision, repo_type=address.kind
        )
        return isinstance(kept, str)

    # Plain http:// does not tell.
    if not hasattr(js.navigator, "storage"):
        return
    needed = sum(entry["size"] for entry in files if not is_kept(entry["path"]))
    estimate = wait(js.navigator.storage.estimate())
    if needed > (free := max(estimate.quota - estimate.usage - _KEPT_FOR_THE_USERS_FILES, 0)):
        advice = "File > Delete Downloaded Models frees room"
        raise _refusal(address.name, needed, f"this browser lets the site store {_size(free)} more. {advice}")


def check(address: Address, listing: list[Entry], open_file: Callable[[str], Response]) -> None:
    """`listing` is of the file's folder. A shard is judged with all its fellows, before the first is fetched."""
    whole = address._replace(path=_SHARD.sub("", address.path))
    if whole != address and whole in _accepted:
        return
    files = [entry for entry in listing if _SHARD.sub("", entry["path"]) == whole.path]
    files = [entry for entry in files if (entry["path"] == whole.path) == (address == whole)]
    total = sum(entry["size"] for entry in files)
    if are_weights := address.kind == "model" and _WEIGHTS.fullmatch(address.path):
        _check_memory(address.name, total)
        _check_tensors(address.name, total, files, open_file)
    _check_storage(address, files)
    # Last, since it takes the memory for a moment.
    if are_weights:
        _check_gpu(address.name, total)
    _accepted.add(whole)
