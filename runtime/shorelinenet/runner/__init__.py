"""The loop from a source to the outputs, with its threads and its watchdog."""
