"""The results folder, which simulated and real runs write alike."""
