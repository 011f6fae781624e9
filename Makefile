ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
# Windows has no `touch`.
TOUCH := $(BIN)/python -c "import pathlib, sys; [pathlib.Path(name).touch() for name in sys.argv[1:]]"

.PHONY: assets setup site serve unit test test-long test-pandas stubs lint conformance sweep benchmark startup drive soak course reference screenshot

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/serving.stamp: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --editable .
	$(TOUCH) $@

.venv/testing.stamp: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --editable ".[test]"
	$(TOUCH) $@ .venv/serving.stamp

# What the wheel carries. Steps whose inputs are unchanged are skipped.
assets: .venv/serving.stamp
	$(BIN)/python tools/build_assets.py

setup: .venv/testing.stamp assets
	tools/install_system.sh $(BIN)/python

site: assets
	$(BIN)/borch-notebook build --output-dir site

serve: site
	$(BIN)/borch-notebook serve --site site $(ARGS)

unit: assets
	node tools/unit.mjs

# The tests of one file share a tab or a notebook, so files are what the workers share out.
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

test: setup unit
	$(PYTEST) -m "not long" $(ARGS)

test-long: setup
	$(PYTEST) -m long $(ARGS)

test-pandas: setup
	$(BIN)/pytest --timeout 3600 tests/packages/compiled_pandas.py

# What mypy knows of the ops.
stubs: assets
	$(BIN)/python -m tools.stubs

lint: setup stubs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32 kernel_ext/borch_notebook
	npx tsc --noEmit
	npx tsc --project tests/unit
	npx biome check .

conformance: setup
	$(BIN)/python -m tests.conformance.ops
	$(BIN)/python -m tests.conformance.modules
	$(BIN)/python -m tests.conformance.meta

# ARGS is a library, and may go on with the names of architectures.
sweep: setup
ifdef ARGS
	cd tests && ../$(BIN)/python -m libraries.sweep $(ARGS)
else
	cd tests && ../$(BIN)/python -m libraries.sweep transformers && ../$(BIN)/python -m libraries.sweep timm
endif

benchmark: setup
	$(BIN)/python -m benchmarks.speed $(ARGS)

startup drive soak course: setup
	$(BIN)/python -m benchmarks.$@ $(ARGS)

reference: setup
	$(BIN)/borch-notebook run tools/reference.py --backend cpu > docs/reference.md

screenshot: setup site
	$(BIN)/python tools/screenshot.py site $(ARGS)
