"""Workflows: plans against simulations on real files, speed, and accuracy on emulated nodes."""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from rivals import WITHOUT_COPIES, WithTheData, field
from throughput import HERE

import watsapi

# One small file of each family. `contention-aware` was developed on generated graphs alone.
STUDY = """
montage-chameleon-2mass-01d-001 epigenomics-chameleon-hep-1seq-100k-001
1000genome-chameleon-2ch-100k-001 cycles-chameleon-1l-1c-9p-001 seismology-chameleon-100p-001
soykb-chameleon-10fastq-10ch-001 srasearch-chameleon-10a-001 blast-chameleon-small-001
bwa-chameleon-small-001 rnaseq-dirt02-001
"""
BAG = HERE / "bag.toml"


def study(clone):
    """Eight workers of two speeds, on a quick network and on a slow one."""
    nodes = [{"name": f"x{n}", "count": 4, "speed": f"{n}Gf"} for n in (1, 2)]
    rows = []
    for name in STUDY.split():
        changes = {
            "nodes": nodes,
            "workload": {"workflow": next(clone.rglob(f"{name}.json"))},
            "sweep.sites.bandwidth": ["1Gbps", "10Mbps"],
        }
        runs = watsapi.simulate(BAG, policy=field(WithTheData, WITHOUT_COPIES), set=changes).runs
        rows.append(runs.assign(file=name.partition("-")[0]))
    for bandwidth, runs in pd.concat(rows).groupby("sites.bandwidth"):
        planned, simulated, done = (
            runs.pivot(index="file", columns="policy", values=column)
            for column in ("planned_makespan_s", "makespan_s", "completion_rate")
        )
        ours = simulated["contention-aware"]
        others = simulated.drop(columns="contention-aware").where(done == 1)
        table = simulated[["heft", "contention-aware", "peft", "earliest-finish", "greedy"]].assign(
            heft_plan=planned["heft"],
            our_plan=planned["contention-aware"],
            best_rival=others.idxmin(axis="columns"),
            its_makespan=others.min(axis="columns"),
        )
        print(f"At {bandwidth}, in seconds:\n{table.round(1).to_string()}")
        ratios = simulated.rdiv(ours, axis="index")
        means = pd.DataFrame({"ours_against_it": ratios.mean(), "least_share_done": done.min()})
        print(means.sort_values("ours_against_it", ascending=False).round(3).to_string())
        print(f"Ours against each file's best rival: {(ours / table.its_makespan).mean():.3f}")


def independent(clone):
    """Plan 100 random graphs with our HEFT and with mackncheesiest/heft, and simulate ours."""
    sys.path.insert(0, str(clone))
    from heft.heft import schedule_dag

    rng, worst = np.random.default_rng(0), 0.0
    for _ in range(100):
        tasks, workers = int(rng.integers(5, 40)), int(rng.integers(2, 7))
        graph, seconds = random_graph(rng, tasks), rng.uniform(1, 20, (tasks, workers))
        plan, *_ = schedule_dag(graph, seconds, 1 - np.eye(workers), np.zeros(workers))
        theirs = max(event.end for events in plan.values() for event in events)
        with tempfile.NamedTemporaryFile(suffix=".csv") as table:
            names = [f"n-{n + 1}" for n in range(workers)]
            pd.DataFrame(seconds, columns=names).to_csv(table.name, index_label="task")
            case = {
                "sites": [{"name": "site", "latency": 0, "bandwidth": 1}],
                "nodes": [{"name": "n", "count": workers, "speed": 1}],
                "platform": {"network_model": "uncontended"},
                "workload": {"workflow": graph, "runtimes": table.name},
            }
            [ours] = watsapi.simulate(case, policy="heft").runs.itertuples()
        worst = max(worst, abs(ours.planned_makespan_s - theirs), abs(ours.makespan_s - theirs))
    print(f"Our planned and simulated makespans differ from theirs by at most {worst:.2g} s")


def random_graph(rng, tasks):
    """The peer needs one first and one last task, and reads an edge's size as its weight."""
    edges = {(int(rng.integers(n)), n) for n in range(1, tasks)}
    edges |= {(n, int(rng.integers(n + 1, tasks))) for n in range(tasks - 1)}
    graph = nx.DiGraph()
    graph.add_nodes_from(range(tasks))
    for edge in sorted(edges):
        size = int(rng.integers(1, 30))
        graph.add_edge(*edge, size=size, weight=size)
    return graph


def timed(policy, **changes):
    began = time.perf_counter()
    runs = watsapi.simulate(BAG, policy=policy, set=changes).runs
    assert runs.completed[0] == runs.tasks[0]
    return time.perf_counter() - began


class TimedHeft(watsapi.Planner):
    def plan(self, workflow, workers):
        from watsapi.policies.workflows import Heft

        began = time.perf_counter()
        plan = Heft.plan(self, workflow, workers)
        self.record(seconds=time.perf_counter() - began)
        return plan


def speed():
    layered = {"shape": "layered", "layers": 100, "width": 1000}
    timed("round-robin", **{"workload.count": 1})
    bag = timed("round-robin", **{"workload.count": 100_000})
    graph = timed("round-robin", **{"workload.count": 1, "workload.workflow": layered})
    memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"100,000 tasks take {graph / bag:.2f} × as long as a bag, and {memory:.0f} MB")
    changes = {"workload.count": 1, "workload.workflow": layered | {"layers": 50, "width": 200}}
    changes |= {"nodes.count": 100, "workload.flops": {"dist": "exponential", "mean": 1e9}}
    seconds = watsapi.simulate(BAG, policy=TimedHeft, set=changes).recorded.seconds[0]
    print(f"heft plans 10,000 tasks on 100 workers in {seconds:.1f} s")


def accuracy():
    calibrated = watsapi.calibrate("video-pipeline", policy="round-robin", repetitions=1)
    policies = ["heft", "earliest-finish", "contention-aware"]
    for runs in (
        watsapi.simulate(calibrated, policy=policies).runs,
        watsapi.validate("video-pipeline", policy=policies).runs,
    ):
        print(runs[["source", "policy", "planned_makespan_s", "makespan_s"]].round(3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = {part.__name__: part for part in (study, independent, speed, accuracy)}
    parser.add_argument("part", choices=parts)
    parser.add_argument(
        "clone", nargs="?", type=Path, help="of wfcommons/WfInstances, or of mackncheesiest/heft"
    )
    arguments = parser.parse_args()
    parts[arguments.part](*filter(None, [arguments.clone]))
