PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
UV = $(BIN)/uv

.PHONY: demo test lint benchmark soak test-rtsp

demo: $(VENV)/.plain
	$(BIN)/shoreline-run --demo --overlay demo.mp4

test: $(VENV)/.dev
	$(BIN)/pytest -q

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.dev
	$(BIN)/python -m benchmarks.speed

soak: $(VENV)/.dev
	$(BIN)/python -m benchmarks.soak

test-rtsp: $(VENV)/.dev
	$(BIN)/pytest -q -s -m slow tests/sources/test_rtsp.py

$(UV):
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q uv

$(VENV)/.plain: pyproject.toml | $(UV)
	$(UV) pip install -q -p $(VENV) -e .
	touch $@

$(VENV)/.dev: pyproject.toml | $(UV)
	$(UV) pip install -q -p $(VENV) -e '.[dev]'
	touch $@

include devices.mk
include model.mk
include autopilot.mk
