"""Data sets and their labels."""
