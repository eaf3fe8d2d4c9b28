"""Which actor runs where, and the deployment XML that says so to SimGrid."""
