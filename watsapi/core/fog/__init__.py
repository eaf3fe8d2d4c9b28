"""A fog's messages, instances and orchestrator."""
