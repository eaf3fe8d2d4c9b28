"""The largest inputs that Watsapi takes."""

MAX_SITES = 200
MAX_NODES = 10_000
MAX_CORES = 1_024
MAX_TASKS = 10_000_000
MAX_CASES = 10_000
MAX_RUNS = 1_000_000
