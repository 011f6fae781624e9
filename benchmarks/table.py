"""The manual's table of steps, in Markdown, a row at a time."""

from typing import Any

Result = dict[str, Any]

PEER_MODES = ["eager", "compiled", "tuned"]
COLUMNS = [
    "Workload",
    "Ours, ms",
    "PyTorch CUDA, ms",
    "Ours / CUDA",
    "pyborch eager, compiled and tuned, ms",
    "Ours / tuned",
    "First step, s",
    "Shaders",
    "Dispatches a step",
    "Peak MB, ours and CUDA's",
    "Losses within",
]


def _line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


HEAD = "\n".join([_line(COLUMNS), _line(["---"] * len(COLUMNS))])


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def row(name: str, ours: Result, cuda: Result | None, peer: dict[str, Result], agreement: str) -> str:
    """`peer` has pyborch's results by mode. A cell is empty where there is nothing to compare with."""

    def ratio(other: Result | None) -> str:
        return f"{ours['ms'] / other['ms']:.2f}" if other else ""

    return _line(
        [
            name,
            _figure(ours["ms"]),
            _figure(cuda["ms"]) if cuda else "",
            ratio(cuda),
            ", ".join(_figure(peer[mode]["ms"]) if mode in peer else "-" for mode in PEER_MODES if peer),
            ratio(peer.get("tuned")),
            f"{ours['first_step_ms'] / 1e3:.2f}",
            str(ours["shaders"]),
            f"{ours['dispatches']:,}",
            " and ".join(f"{result['peak_bytes'] / 1e6:,.0f}" for result in (ours, cuda) if result),
            agreement,
        ]
    )
