"""Varied views of training frames, and what is staged in them."""
