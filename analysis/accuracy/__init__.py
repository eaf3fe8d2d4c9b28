"""How far a simulation is from real runs, and where."""
