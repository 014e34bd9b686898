"""Running the network: backends, engines, their parity, and `Detector`."""
