"""After each cell pyplot redraws its windows. Here there are none, and that is one draw of a figure's three."""

from typing import Any


def adapt(pyplot: Any) -> None:
    pyplot._draw_all_if_interactive = lambda: None
