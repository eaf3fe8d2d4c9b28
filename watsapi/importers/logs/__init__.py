"""Turn the log of another system into a folder of measured results."""
