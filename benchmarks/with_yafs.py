"""The bag of tasks in YAFS: send, compute and return, with its records. It shares no bandwidth.

Arguments: the folder that holds the yafs package, tasks, workers. Prints the seconds it took.
"""

import sys
import tempfile
import time

sys.path.insert(0, sys.argv[1])

from yafs.application import Application, Message, fractional_selectivity
from yafs.core import Sim
from yafs.distribution import deterministic_distribution
from yafs.placement import Placement
from yafs.selection import Selection
from yafs.topology import Topology

tasks, workers = map(int, sys.argv[2:])
began = time.perf_counter()


class Nowhere(Placement):
    def initial_allocation(self, sim, app_name):
        pass


class InTurn(Selection):
    sent = 0

    def get_path(self, sim, app_name, message, source, nodes, processes, traffic, from_des):
        options = processes[app_name][message.dst]
        self.sent += message.dst == "worker"
        process = options[self.sent % len(options)]
        return [[source, nodes[process]]], [process]


topology = Topology()
topology.load(
    {
        "entity": [{"id": node, "IPT": 60e6, "RAM": 1} for node in range(workers + 1)],
        "link": [{"s": 0, "d": node, "BW": 12.5, "PR": 0.0005} for node in range(1, workers + 1)],
    }
)
task = Message("task", "source", "worker", instructions=600e6, bytes=173_000)
result = Message("result", "worker", "sink", instructions=0, bytes=22_000)
application = Application("bag")
kinds = {"source": "TYPE_SOURCE", "worker": "TYPE_MODULE", "sink": "TYPE_SINK"}
application.set_modules([{name: {"Type": getattr(Application, k)}} for name, k in kinds.items()])
application.add_source_messages(task)
application.add_service_module("worker", task, result, fractional_selectivity, threshold=1.0)
gap = 10 / workers
with tempfile.TemporaryDirectory() as folder:
    sim = Sim(topology, default_results_path=f"{folder}/trace")
    sim.deploy_app(application, Nowhere("nowhere"), InTurn())
    sim.deploy_module("bag", "worker", application.services["worker"], range(1, workers + 1))
    sim.deploy_sink("bag", 0, "sink")
    sim.deploy_source("bag", 0, task, deterministic_distribution(name="gap", time=gap))
    sim.run(tasks * gap + 11)
    with open(f"{folder}/trace.csv") as records:
        assert sum("SINK" in line for line in records) >= tasks
print(time.perf_counter() - began)
