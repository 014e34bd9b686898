"""Scoring a model on labelled frames."""
