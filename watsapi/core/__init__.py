"""What a scheduler knows and decides, shared by simulated and real runs.

This package is pushed to nodes. It uses only the standard library of Python 3.7, does no I/O
and reads no clock.
"""
