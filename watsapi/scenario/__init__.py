"""Scenario files: their keys, their units and their sweeps."""
