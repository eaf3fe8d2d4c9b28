"""Batteries, movement, radios and failures, as models with no I/O and no clock.

A simulation runs them, and a real scheduler replays them. So they are pushed to nodes, and use
only the standard library of Python 3.7.
"""
