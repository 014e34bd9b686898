# Targets for the boats' computers. The Makefile includes this.
VENV ?= .venv
UV = $(VENV)/bin/uv
# pyenv's if it has that version; otherwise uv finds or downloads one.
find_python = $(firstword $(wildcard $(HOME)/.pyenv/versions/$(1).*/bin/python) $(1))
OLDEST_PYTHON ?= $(call find_python,3.10)
NEWEST_PYTHON ?= $(call find_python,3.13)
RUNTIME_TESTS ?= --ignore tests/train --ignore tests/export --ignore tests/system
RUNTIME_WITH_TEST_TOOLS = -e '.[large,mavlink]' pytest
export OLDEST_PYTHON

.PHONY: tensorrt-bindings test-oldest test-newest test-arm test-images test-install test-devices

# NVIDIA's libraries that work without a GPU. They are proprietary, and for tests only.
tensorrt-bindings:
	$(UV) pip install -q -p $(VENV) --no-deps \
	    $(foreach part,libs bindings,tensorrt-rtx-cu13-$(part)==1.7.1.116 tensorrt-lean-cu13-$(part)==11.4.0.106)

# JetPack 6's versions, and TensorRT 10's runtime for its signatures.
test-oldest:
	$(UV) venv -q --clear -p $(OLDEST_PYTHON) .venv-oldest
	$(UV) pip install -q -p .venv-oldest $(RUNTIME_WITH_TEST_TOOLS) numpy==1.23.5 opencv-python-headless==4.8.0.76 \
	    tflite-runtime==2.14.0 onnxruntime==1.18.1 onnx==1.16.0
	$(UV) pip uninstall -q -p .venv-oldest ai-edge-litert
	$(UV) pip install -q -p .venv-oldest --no-deps $(foreach part,libs bindings,tensorrt-lean-cu12-$(part)==10.16.1.11)
	.venv-oldest/bin/pytest -q $(RUNTIME_TESTS)

test-newest:
	$(UV) venv -q --clear -p $(NEWEST_PYTHON) .venv-newest
	$(UV) pip install -q -p .venv-newest $(RUNTIME_WITH_TEST_TOOLS)
	.venv-newest/bin/pytest -q $(RUNTIME_TESTS)

test-arm test-images test-install:
	$(VENV)/bin/pytest -q -s -m slow tests/system/devices/$(subst -,_,$@).py

test-devices: test-oldest test-newest test-arm test-images test-install
