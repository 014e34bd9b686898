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
	$(BIN)/lint-imports

benchmark: $(VENV)/.dev
	$(BIN)/python -m benchmarks.speed

soak: $(VENV)/.dev
	$(BIN)/python -m benchmarks.soak

test-rtsp: $(VENV)/.dev
	$(BIN)/pytest -q -s -m slow tests/sources/test_rtsp.py

# Trains and bundles the default model: make model DATA=folder-that-holds-the-three-sets
TRAIN = $(BIN)/shoreline-train $(addprefix --data $(DATA)/,mastr1325 usvinland tampere)
# Each further round dwells on the errors of the one before: $(call retrain,FROM,TO,EPOCHS,LEARNING_RATE)
retrain = mkdir -p runs/$(2) && ln -sfn ../1/cache runs/$(2)/cache && \
    $(TRAIN) --init runs/$(1)/last.keras --forget --seed $(2) --out runs/$(2) --epochs $(3) --learning-rate $(4)
model: $(VENV)/.dev
	$(TRAIN) --epochs 165 --out runs/1
	$(call retrain,1,2,20,0.004)
	$(call retrain,2,3,58,0.005)
	$(call retrain,3,4,32,0.004)
	$(call retrain,4,5,23,0.0025)
	$(call retrain,5,6,5,0.0012)
	$(MAKE) bundle MODEL=runs/6/last.keras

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
include autopilot.mk
