"""A scenario and its sweep, unrolled into runs that either shell can make."""
