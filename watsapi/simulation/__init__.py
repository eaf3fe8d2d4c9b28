"""Runs on SimGrid."""
