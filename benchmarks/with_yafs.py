"""The bag of tasks in YAFS: send, compute and return, with its records. It shares no bandwidth.

Arguments: the folder that holds the yafs package, and those of `simulate` as a JSON object, in
seconds, flops and bytes. A rate of 0 is a batch. Prints the makespan and the seconds it took.
"""

import csv
import json
import random
import sys
import tempfile
import time

sys.path.insert(0, sys.argv[1])

from yafs.application import Application, Message, fractional_selectivity
from yafs.core import Sim
from yafs.distribution import Distribution
from yafs.placement import Placement
from yafs.selection import Selection
from yafs.topology import Topology


class Arrivals(Distribution):
    """YAFS's own exponential distribution gives only whole numbers."""

    def __init__(self, rate):
        super().__init__("arrivals")
        self.rate, self.rng = rate, random.Random(1)

    def next(self):
        return self.rng.expovariate(self.rate) if self.rate else 0


class InTurn(Selection):
    """Round-robin. It also stops the source after the last task, and the run after its result."""

    def __init__(self, tasks):
        super().__init__()
        self.unsent = self.unreturned = tasks

    def get_path(self, sim, app_name, message, source, nodes, processes, traffic, from_des):
        if message.dst == "worker":
            self.unsent -= 1
            if not self.unsent:
                sim.stop_process(from_des)
        else:
            self.unreturned -= 1
            if not self.unreturned:
                sim.until = sim.env.now + 1  # The result is still on its way.
        options = processes[app_name][message.dst]
        process = options[self.unsent % len(options)]
        return [[source, nodes[process]]], [process]


def simulate(path, tasks, rate, flops, sizes, workers, speed, latency, bandwidth):
    # In YAFS, a task takes instructions / IPT, and a transfer bytes / (BW × 1e6) + PR.
    nodes = [{"id": node, "IPT": speed} for node in range(workers + 1)]
    links = [{"s": 0, "d": n["id"], "BW": bandwidth / 1e6, "PR": latency} for n in nodes[1:]]
    topology = Topology()
    topology.load({"entity": nodes, "link": links})
    task = Message("task", "source", "worker", instructions=flops, bytes=sizes[0])
    result = Message("result", "worker", "sink", instructions=0, bytes=sizes[1])
    app = Application("bag")
    kinds = {"source": app.TYPE_SOURCE, "worker": app.TYPE_MODULE, "sink": app.TYPE_SINK}
    app.set_modules([{name: {"Type": kind}} for name, kind in kinds.items()])
    app.add_source_messages(task)
    app.add_service_module("worker", task, result, fractional_selectivity, threshold=1.0)
    sim = Sim(topology, default_results_path=path)
    sim.deploy_app(app, Placement("by hand"), InTurn(tasks))
    sim.deploy_module("bag", "worker", app.services["worker"], range(1, workers + 1))
    sim.deploy_sink("bag", 0, "sink")
    sim.deploy_source("bag", 0, task, Arrivals(rate))
    sim.run(until=None)


bag = json.loads(sys.argv[2])
with tempfile.TemporaryDirectory() as folder:
    simulate(f"{folder}/warm-up", **bag | {"tasks": 1})
    began = time.perf_counter()
    simulate(f"{folder}/trace", **bag)
    seconds = time.perf_counter() - began
    with open(f"{folder}/trace.csv") as records:
        results = [row for row in csv.DictReader(records) if row["type"] == Sim.SINK_METRIC]
assert sorted(int(row["id"]) for row in results) == list(range(1, bag["tasks"] + 1))
print(max(float(row["time_in"]) for row in results), seconds)
