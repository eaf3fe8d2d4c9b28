"""Reach real machines the way the user's own `ssh` does."""
