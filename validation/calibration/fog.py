"""Probe a fog's nodes and links, and give its groups the figures that were found."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from statistics import median
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from watsapi.analysis.probes.probe import Probe
from watsapi.experiment.fog.cases import FogCase
from watsapi.experiment.planning.options import RunOptions, planned
from watsapi.platforms.nodes import Node
from watsapi.scenario.fog import FogScenario
from watsapi.validation.calibration.containers import measure_starts
from watsapi.validation.calibration.extra_runs import sweep_for_nodes, with_others
from watsapi.validation.calibration.figures import with_figures
from watsapi.validation.calibration.network import PULL_TO_STATED
from watsapi.validation.calibration.pings import measure_network
from watsapi.validation.calibration.power import fitted_powers, measure_power
from watsapi.validation.calibration.timings import Timings, time_job
from watsapi.validation.campaign import TestbedLike, open_fleet
from watsapi.validation.fleet import Fleet
from watsapi.validation.node.scheduling import LEAST_TIMEOUT_S
from watsapi.validation.provisioning import provision
from watsapi.workloads.kernels.loading import Job

PROBE_S, JOB_S, JOBS = 0.5, 0.02, 12
OTHER_POLICIES = ("nearest-fit", "cloud-only", "concurrent", "fcfs")


def probe_fog(
    stated: FogScenario, testbed: TestbedLike, pacing: bool, workers: int | None, seconds: float
) -> Probe:
    with _provisioned(stated, testbed, pacing, {"workers": workers}) as (fleet, case):
        return _probe(fleet, case, seconds)


def calibrate_fog(
    stated: FogScenario, testbed: TestbedLike, pacing: bool, options: RunOptions
) -> tuple[FogScenario, str]:
    with _provisioned(stated, testbed, pacing, options) as (fleet, case):
        probe = _probe(fleet, case, PROBE_S)
        speeds = probe.speeds.set_index("node")
        figures = _network(case, probe) | _kernels(fleet, case, speeds.speed_flops.iloc[0])
        job = _short_job(case.nodes[0])
        figures |= fitted_powers(stated, measure_power(fleet, case.nodes, job))
        starts, notes = measure_starts(fleet, case.nodes, stated, _stated_starts(stated))
    figures |= starts
    figures |= {"cloud.speed": speeds.speed_flops.iloc[0], "noise.task": speeds.task_cv.median()}
    for key, group in stated.groups.items():
        if len(own := speeds.speed_flops.reindex(group.names).dropna()):
            figures[f"{key}.speed"] = own.mean()
    method = (
        f"on {len(speeds)} {probe.source} nodes.\nEach group has the mean of its nodes' figures."
    )
    method = "\n".join([method, *notes])
    return with_figures(stated, {key: float(value) for key, value in figures.items()}), method


def cases_to_hold_out(stated: FogScenario, options: RunOptions) -> RunOptions:
    """Take the scenario's own sweep, with other policies if it has few."""
    own = options["policy"] or stated.sweep.policy or stated.placement.policy
    changes = {"sweep": sweep_for_nodes(stated)}
    return RunOptions(policy=with_others(own, OTHER_POLICIES), seed=options["seed"], set=changes)


def _stated_starts(stated: FogScenario) -> dict[str, float]:
    return {
        f"applications.{position}.modules.{index}": module.container.start
        for position, application in enumerate(stated.applications)
        for index, module in enumerate(application.modules)
        if module.container
    }


@contextmanager
def _provisioned(
    stated: FogScenario, testbed: TestbedLike, pacing: bool, options: RunOptions
) -> Iterator[tuple[Fleet, FogCase]]:
    with (
        planned(stated, {**options, "set": {"sweep": {}}}) as plan,
        open_fleet(plan, testbed, pacing) as fleet,
    ):
        provision(fleet, case := cast(FogCase, plan.cases[0]))
        yield fleet, case


def _probe(fleet: Fleet, case: FogCase, seconds: float) -> Probe:
    """Time each node alone. Ping each from the nearest node above it, and two cloudlets too."""
    rows = [
        (node.name, node.site or node.name, JOB_S * node.speed, taken)
        for node in case.nodes
        for taken in _time(fleet, node, _short_job(node))
    ]
    timings = Timings(pd.DataFrame(rows, columns=["node", "site", "flops", "seconds"]), None)
    nodes, pairs = case.hierarchy.nodes, list[tuple[Node, Node]]()
    for node in case.nodes[1:]:
        above = nodes.get(nodes[node.name].parent or "")
        while above and not above.speed:
            above = nodes.get(above.parent or "")
        pairs.append((above or case.nodes[0], node))
    cloudlets = [nodes[name] for name in case.scenario.cloudlet_names]
    pairs += pairwise(cloudlets[:2])
    found = measure_network(fleet, pairs, case.hierarchy.route, seconds)
    return Probe(fleet.testbed.source, *found, timings.speeds())


def _short_job(node: Node) -> Job:
    """Return a job that takes `JOB_S` at a node's stated speed."""
    return Job(JOB_S * node.speed, 0, "", "", LEAST_TIMEOUT_S, (), ())


def _time(fleet: Fleet, node: Node, job: Job, size: int = 0) -> list[float]:
    """Return the seconds of several runs of a job, after a first that warms the caches."""
    return [time_job(fleet, node, job, bytes(size))[0] for _ in range(JOBS + 1)][1:]


def _kernels(fleet: Fleet, case: FogCase, speed: float) -> dict[str, Any]:
    """Time each of the user's kernels in the cloud, on padding of each input's size."""
    figures = {}
    for position, application in enumerate(case.scenario.applications):
        for index, edge in enumerate(application.edges):
            if (name := f"{application.name}/{edge.target}") in case.modules.by_kind:
                job = Job(edge.instructions, 0, "", "", LEAST_TIMEOUT_S, [name], ())
                seconds = median(_time(fleet, case.nodes[0], job, int(edge.size)))
                figures[f"applications.{position}.edges.{index}.instructions"] = seconds * speed
    return figures


def _network(case: FogCase, probe: Probe) -> dict[str, Any]:
    """Return the latency and bandwidth of each group's link that explain the probed routes.

    Links between sites keep their stated figures.
    """
    hierarchy, groups = case.hierarchy, case.scenario.groups
    keys = {name: key for key, group in groups.items() for name in group.names}
    stated = [hierarchy.nodes[group.names[0]].latency for group in groups.values()]
    rows, latencies, rates = [], [], defaultdict(list)
    bandwidths = probe.bandwidths.groupby(["from_node", "to_node"]).bandwidth_Bps.median().to_dict()
    for ends, trips in probe.round_trips.groupby(["from_node", "to_node"]).round_trip_s:
        links = [link for link, _ in hierarchy.hops(*map(str, ends))]
        own = [
            keys.get(link.between[0]) if link in hierarchy.trees.links else None for link in links
        ]
        rows.append([own.count(key) for key in groups])
        fixed = sum(link.latency for link, key in zip(links, own, strict=True) if not key)
        latencies.append(trips.median() / 2 - fixed)
        if slowest := min(zip(links, own, strict=True), key=lambda pair: pair[0].bandwidth)[1]:
            rates[slowest].append(bandwidths[ends])
    pull = PULL_TO_STATED * np.eye(len(groups))
    found, _ = nnls(np.vstack([rows, pull]), [*latencies, *pull @ stated])
    figures = {f"{key}.latency": value for key, value in zip(groups, found, strict=True)}
    return figures | {f"{key}.bandwidth": median(seen) for key, seen in rates.items()}
