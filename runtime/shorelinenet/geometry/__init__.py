"""The lens, the mounted camera and the boat's attitude."""
