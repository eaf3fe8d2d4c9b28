"""Trained policies, which run with numpy alone. This package is pushed to nodes (Python 3.7)."""
