"""Batches, losses and the training run."""
