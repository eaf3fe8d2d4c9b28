"""Calibrate a scenario from recorded runs: imported logs, or results of our own."""
