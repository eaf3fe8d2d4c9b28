"""What is particular to fog scenarios: cases, a run, and its metrics."""
