"""Conversations with an autopilot and with ROS 2."""
