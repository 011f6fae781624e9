PYTHON ?= python3
BIN := .venv/bin

.PHONY: assets setup site serve test lint conformance soak benchmark

$(BIN)/python:
	$(PYTHON) -m venv .venv

# What the wheel carries. Steps whose inputs are unchanged are skipped.
assets: $(BIN)/python
	$(BIN)/python tools/build_assets.py

.venv/serving.stamp: pyproject.toml | assets
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/testing.stamp: pyproject.toml | assets
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@ .venv/serving.stamp

setup: assets .venv/testing.stamp
	tools/install_system.sh

site: assets .venv/serving.stamp
	$(BIN)/borch-notebook build --output-dir site

serve: site
	$(BIN)/borch-notebook serve --site site $(ARGS)

test: setup
	$(BIN)/pytest $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npx tsc --noEmit
	npx biome check .

conformance: setup
	$(BIN)/python -m tests.conformance.ops
	$(BIN)/python -m tests.conformance.modules

soak: setup
	$(BIN)/python -m benchmarks.soak

benchmark: setup
	$(BIN)/python -m benchmarks.speed $(ARGS)
