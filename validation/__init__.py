"""Runs on real nodes, over SSH."""
