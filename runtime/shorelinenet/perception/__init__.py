"""`Perception`, its `Report`, and the one verdict on whether a frame can be trusted."""
