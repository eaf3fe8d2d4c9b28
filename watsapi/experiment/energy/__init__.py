"""Power, energy, carbon and money over a run, for tasks and fog alike."""
