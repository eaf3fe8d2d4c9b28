"""Cases side by side, and the differences between scenarios and between policies."""
