"""Whatever a run reads: finding it, fingerprinting it, and laying out its copies."""
