"""What is particular to task scenarios: cases, a run, and its metrics."""
