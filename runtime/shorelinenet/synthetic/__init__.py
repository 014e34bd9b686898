"""Scenes that the project renders itself, through a real camera model, with their true masks and geometry."""

from shorelinenet.synthetic.scenes import DEMO_FRAME_COUNT, demo_boat, demo_frames, sample_frames

__all__ = ["DEMO_FRAME_COUNT", "demo_boat", "demo_frames", "sample_frames"]
