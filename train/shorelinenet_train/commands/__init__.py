"""The command lines of training and evaluation."""
