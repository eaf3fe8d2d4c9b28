"""Runs of one function in SimFaaS, which are read as a JSON list from the standard input.

A run has `start`, `keep_alive` and `duration`. It has either a `seed`, a `rate` and a mean `work`,
or the lists `arrivals` and `works`. Prints each run's cold starts, calls and mean containers.
"""

import json
import sys
from types import SimpleNamespace

import numpy as np
from simfaas.ServerlessSimulator import ServerlessSimulator


def simulated(run):
    if "arrivals" in run:
        gaps = iter([*np.diff([0, *run["arrivals"]]), np.inf])
        gap, work = gaps.__next__, iter(run["works"]).__next__
    else:
        rng = np.random.default_rng(run["seed"])
        gap, work = lambda: rng.exponential(1 / run["rate"]), lambda: rng.exponential(run["work"])
    draws = gap, work, lambda: run["start"] + work()
    processes = (SimpleNamespace(generate_trace=draw) for draw in draws)
    peer = ServerlessSimulator(*processes, run["keep_alive"], run["duration"])
    peer.generate_trace()
    seconds = np.diff(np.minimum(peer.hist_times, run["duration"]))
    containers = seconds @ peer.hist_server_count / run["duration"]
    return {"cold": peer.total_cold_count, "calls": peer.total_req_count, "containers": containers}


print(json.dumps([simulated(run) for run in json.load(sys.stdin)]))
