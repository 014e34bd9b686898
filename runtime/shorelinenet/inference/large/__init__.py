"""The large model: a frozen DINOv2, downloaded once, under a small head of our own."""
