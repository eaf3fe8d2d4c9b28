"""Workflows: their file formats, their generated shapes, and the tasks that they become."""
