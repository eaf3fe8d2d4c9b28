"""Scenarios that can be given by name."""
