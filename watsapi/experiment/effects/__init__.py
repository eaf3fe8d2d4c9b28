"""Name the keys that a scenario states in vain. Each kind's `effects` has its rules."""
