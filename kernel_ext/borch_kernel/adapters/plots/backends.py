"""A tab has no windows, so asking for an interactive back end gives the inline one."""

import functools
from typing import Any

from ...language import say

# ipywidgets shows the figures of `interact` only if the back end goes by this name, and not by "inline".
INLINE = "module://matplotlib_inline.backend_inline"
IPYMPL = ("widget", "ipympl", "module://ipympl.backend_nbagg")


def keep_inline(matplotlib: Any) -> None:
    registry = matplotlib.backends.backend_registry
    interactive = {
        *IPYMPL,
        *registry.list_builtin(matplotlib.backends.BackendFilter.INTERACTIVE),
        *registry.list_gui_frameworks(),
    }

    def offered(name: Any) -> Any:
        if str(name).lower() in interactive:
            print(
                say(
                    "matplotlib's {name!r} back end does not work here, so figures show as still pictures.",
                    name=name,
                )
            )
            return INLINE
        return INLINE if name == "inline" else name

    use, resolve = matplotlib.use, registry.resolve_gui_or_backend

    @functools.wraps(use)
    def use_offered(backend: str, *, force: bool = True) -> None:
        use(offered(backend), force=force)

    matplotlib.use = use_offered
    # `%matplotlib name` asks this.
    registry.resolve_gui_or_backend = lambda name: resolve(offered(name))
