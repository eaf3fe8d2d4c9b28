"""Give the simulated runs of a calibrated scenario their intervals, and their warnings."""
