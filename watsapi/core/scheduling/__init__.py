"""The scheduler of tasks, and its parts."""
