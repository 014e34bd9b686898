"""`shoreline-run` in closed loop with ArduPilot Rover's simulator."""
