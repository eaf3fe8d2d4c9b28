"""Expand a scenario's sweep into cases and runs, with their policies."""
