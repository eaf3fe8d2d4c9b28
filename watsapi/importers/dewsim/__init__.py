"""Turn EdgeDewSim's files into a scenario."""
