"""From scenes to tracks, ranges and the scan; and measuring the mount."""
