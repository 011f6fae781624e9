"""Fits libraries to a browser tab, each just after its import, so that start-up pays for none of them."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# A library's module, and the module of this package whose `adapt(module)` is then called.
ADAPTERS: dict[str, str] = {
    # Packages
    "micropip": "micropip_install",
    # Plots
    "matplotlib": "plots",
    "matplotlib._afm": "plots.font_metrics",
    "matplotlib.animation": "plots.animations",
    "matplotlib.font_manager": "plots.korean_fonts",
    "matplotlib.pyplot": "plots.redraws",
    "matplotlib.text": "plots.korean_text",
    "tensorboard": "tensorboard_view",
    # Downloads
    "http.client": "http_client",
    "urllib.request": "urllib_request",
    "urllib3.connection": "urllib3_connections",
    "urllib3.contrib.emscripten": "urllib3_connections",
    "requests.adapters": "requests_responses",
    "httpx": "httpx_transports",
    "httpx2": "httpx_transports",
    "torch._fetch.progress": "download_progress",
    # Models
    "transformers.integrations.hub_kernels": "native_kernels",
    "transformers.utils.import_utils": "trainer_progress",
    # Hugging Face
    "accelerate.utils.modeling": "hub.device_maps",
    "huggingface_hub._snapshot_download": "hub.downloads",
    "huggingface_hub.constants": "hub",
    "huggingface_hub.file_download": "hub.downloads",
    "huggingface_hub.utils._http": "hub.transport",
    "transformers.core_model_loading": "hub.pretrained",
    "transformers.modeling_utils": "hub.pretrained",
    "transformers.utils": "hub.model_code",
    "transformers.utils.hub": "hub.pretrained",
    # Completion and debugging
    "IPython.core.guarded_eval": "completion",
    "pdb": "debugger",
    # Threads and processes
    "fcntl": "file_locks",
    "concurrent.futures.process": "processes",
    "concurrent.futures.thread": "thread_executor",
    "IPython.core.magics.packaging": "pip_magic",
    "IPython.core.magics.script": "script_magic",
    "multiprocessing": "semaphores",
    "multiprocessing.context": "processes",
    "multiprocessing.pool": "thread_pool",
    "queue": "simple_queue",
    "rich.console": "rich_displays",
    "rich.live": "rich_displays",
    "rich.progress": "rich_displays",
    "subprocess": "processes",
    "threading": "threads",
    "tqdm.std": "tqdm_monitor",
}


def _adapt(module: ModuleType, name: str) -> None:
    importlib.import_module(f"{__name__}.{ADAPTERS[name]}").adapt(module)


class _AdaptingLoader:
    def __init__(self, spec: ModuleSpec) -> None:
        self._spec, self._loader = spec, spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        # Libraries find their own files through their loader, so they get the real one.
        module.__loader__ = self._spec.loader = self._loader
        self.__getattr__("exec_module")(module)
        _adapt(module, self._spec.name)


class _AdaptingFinder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in ADAPTERS:
            return None
        others = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        if spec := next(filter(None, others), None):
            spec.loader = _AdaptingLoader(spec)  # type: ignore[assignment]
        return spec


def install() -> None:
    sys.meta_path.insert(0, _AdaptingFinder())
    for name in [name for name in ADAPTERS if name in sys.modules]:
        _adapt(sys.modules[name], name)
