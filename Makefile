PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
UV = $(BIN)/uv

.PHONY: demo test lint benchmark soak test-rtsp model

demo: $(VENV)/.plain
	$(BIN)/shoreline-run --demo --overlay demo.mp4

test: $(VENV)/.dev
	$(BIN)/pytest -q

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

benchmark: $(VENV)/.dev
	$(BIN)/python benchmarks/speed.py

soak: $(VENV)/.dev
	$(BIN)/python benchmarks/soak.py

test-rtsp: $(VENV)/.dev
	$(BIN)/pytest -q -s -m slow tests/run/test_rtsp.py

# Trains and bundles the default model: make model DATA=folder-that-holds-the-three-sets
TRAIN = $(BIN)/shoreline-train $(addprefix --data $(DATA)/,mastr1325 usvinland tampere)
model: $(VENV)/.dev
	$(TRAIN) --epochs 165 --out runs/main
	mkdir -p runs/mined runs/final && ln -sfn ../main/cache runs/mined/cache && ln -sfn ../main/cache runs/final/cache
	$(TRAIN) --init runs/main/last.keras --epochs 20 --learning-rate 0.004 --seed 4 --out runs/mined
	$(TRAIN) --init runs/mined/last.keras --epochs 50 --learning-rate 0.005 --seed 5 --out runs/final
	$(MAKE) bundle MODEL=runs/final/last.keras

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
