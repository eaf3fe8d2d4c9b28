"""Measure a testbed, and turn that into a scenario that the simulator can trust."""
