"""Execute the runs that a results folder lacks, here or on a cluster."""
