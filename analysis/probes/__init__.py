"""What a probe of a testbed found."""
