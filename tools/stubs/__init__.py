"""Type stubs from the op declarations, so that mypy checks tensor expressions. Run `python -m tools.stubs`."""
