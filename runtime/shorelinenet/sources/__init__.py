"""Where frames come from: `files.open_input`, `camera.Camera` and `demo.Demo`."""
