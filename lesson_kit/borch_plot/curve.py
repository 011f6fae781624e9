"""A plot that grows while a model trains."""

import sys
import time
from typing import Any

from .panel import Points, panel
from .svg import Figure, heading, printable

MOST_POINTS = 200
REDRAW_SECONDS = 0.5


def thinned(points: Points) -> Points:
    """Long series are drawn as the means of equal stretches."""
    size = -(-len(points) // MOST_POINTS)
    stretches = (points[start : start + size] for start in range(0, len(points), size))
    return [(stretch[-1][0], sum(y for _, y in stretch) / len(stretch)) for stretch in stretches]


def reading(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"


class Panels:
    """Pictures that flow like words, so that those which do not fit go on to the next row at full size."""

    def __init__(self, figures: list[Figure], title: str) -> None:
        self.figures, self.title = figures, printable(title)

    def __repr__(self) -> str:
        return f"<Curve {self.title!r}>" if self.title else "<Curve>"

    def _repr_html_(self) -> str:
        return heading(self.title) + " ".join(figure._repr_html_() for figure in self.figures)


class Curve:
    """Call `add(loss=loss)` as often as you like: it redraws twice a second, and when the cell ends.

    Names that end in the same word, such as `train_loss` and `test_loss`, share a panel.
    """

    def __init__(self, title: str = "", x_label: str = "step") -> None:
        self.title, self.x_label = title, x_label
        self._series: dict[str, Points] = {}
        self._unread: list[tuple[str, float, Any]] = []
        self._step = 0.0
        self._counted: str | None = None
        self._redraw_at = 0.0
        self._display: Any = None

    def add(self, step: float | None = None, **values: Any) -> None:
        """Without `step`, each value of the first name ever added is a new step."""
        self._counted = self._counted or next(iter(values), None)
        self._step = step if step is not None else self._step + (self._counted in values)
        for name, value in values.items():
            # A tensor is read at the next redraw, so that adding one does not wait for the GPU.
            self._unread.append(
                (
                    name,
                    self._step,
                    value.detach().clone().reshape(()) if hasattr(value, "detach") else float(value),
                )
            )
        if time.monotonic() >= self._redraw_at:
            self._redraw()

    @property
    def series(self) -> dict[str, Points]:
        """Each name's `(step, value)` pairs."""
        tensors = [value.float() for _, _, value in self._unread if not isinstance(value, float)]
        read = iter(self._read_together(tensors))
        for name, step, value in self._unread:
            self._series.setdefault(name, []).append(
                (step, value if isinstance(value, float) else next(read))
            )
        self._unread.clear()
        return self._series

    @staticmethod
    def _read_together(tensors: list[Any]) -> list[float]:
        if not tensors:
            return []
        import torch

        return torch.stack(tensors).tolist()

    def figure(self) -> Panels:
        panels: dict[str, dict[str, Points]] = {}
        for name, points in self.series.items():
            label = f"{name.replace('_', ' ')} {reading(points[-1][1])}"
            panels.setdefault(name.rpartition("_")[2], {})[label] = thinned(points)
        return Panels([panel(series, self.x_label) for series in panels.values()], self.title)

    def _redraw(self) -> None:
        figure, shell = self.figure(), _shell()
        if shell and self._display:
            self._display.update(figure)
        elif shell:
            from IPython.display import display

            self._display = display(figure, display_id=True)
            shell.events.register("post_execute", self._finish)
        self._redraw_at = time.monotonic() + REDRAW_SECONDS

    def _finish(self) -> None:
        _shell().events.unregister("post_execute", self._finish)
        self._redraw()
        self._display, self._redraw_at = None, 0.0


def _shell() -> Any:
    """IPython's shell, or None in a plain script."""
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()
