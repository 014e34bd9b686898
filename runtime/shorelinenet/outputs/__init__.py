"""Where reports go: one file for each output."""
