"""Turns the kernel's messages into a cell's outputs, printing them as they come."""

import re
import sys
from typing import Any

import nbformat

COLOURS = re.compile(r"\x1b\[[\d;]*m")


class Outputs:
    def __init__(self) -> None:
        self._cell: Any = None
        self._clear_before_next = False
        self._displays: dict[str, list[Any]] = {}

    def begin(self, cell: Any) -> None:
        self._cell, self._clear_before_next = cell, False
        cell.outputs = []

    def receive(self, kind: str, bundle: dict[str, Any]) -> None:
        if self._cell is None:
            return
        display_id = (bundle.get("transient") or {}).get("display_id")
        shown = {"data": bundle.get("data") or {}, "metadata": bundle.get("metadata") or {}}
        if kind == "clear_output":
            self._clear_before_next = bool(bundle["wait"])
            if not bundle["wait"]:
                self._cell.outputs = []
        elif kind == "update_display_data":
            for output in self._displays.get(display_id or "", []):
                output.update(shown)
        elif kind == "stream":
            print(
                bundle["text"],
                end="",
                flush=True,
                file=sys.stderr if bundle["name"] == "stderr" else sys.stdout,
            )
            self._add("stream", **bundle)
        elif kind == "execute_error":
            print(COLOURS.sub("", "\n".join(bundle["traceback"])), file=sys.stderr, flush=True)
            self._add("error", **bundle)
        elif kind in ("display_data", "execute_result"):
            if shown["data"]:
                print(shown["data"].get("text/plain", f"<{', '.join(shown['data'])}>"), flush=True)
            count = {"execution_count": self._cell.execution_count} if kind == "execute_result" else {}
            output = self._add(kind, **shown, **count)
            if display_id:
                self._displays.setdefault(display_id, []).append(output)

    def _add(self, kind: str, **fields: Any) -> Any:
        if self._clear_before_next:
            self.begin(self._cell)
        outputs = self._cell.outputs
        if kind == "stream" and outputs and outputs[-1].get("name") == fields["name"]:
            outputs[-1].text += fields["text"]
        else:
            outputs.append(nbformat.from_dict({"output_type": kind, **fields}))
        return outputs[-1]
