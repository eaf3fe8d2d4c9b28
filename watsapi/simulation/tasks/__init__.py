"""The actors of a task scenario."""
