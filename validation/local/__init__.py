"""The embedded testbed: real SSH and real processes on loopback, with an emulated network."""
