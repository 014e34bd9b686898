.PHONY: test-autopilot

# Closed loop with ArduPilot Rover's simulator, in real time: make test-autopilot SHORELINE_SITL=/path/to/ardurover
RUNS ?= 1
test-autopilot: $(VENV)/.dev
	SHORELINE_RUNS=$(RUNS) $(BIN)/pytest -q -s -m slow tests/system/test_autopilot.py
