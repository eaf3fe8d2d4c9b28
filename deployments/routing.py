"""Which scheduler gets each task of a run, and when it hears of it."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from watsapi.core.events import PATIENCE_S
from watsapi.core.surroundings import Map
from watsapi.deployments.roles import Deployment
from watsapi.platforms.devices.device import Device
from watsapi.workloads.taskset import Integers, TaskSet


class Share(NamedTuple):
    """A scheduler's tasks, in the order that it hears of them. Without `heard`, that is at once."""

    ids: Integers
    heard: Sequence[float] | None = None


def map_of(deployment: Deployment, devices: Mapping[int, Device]) -> Map | None:
    chart = deployment.chart
    return chart and Map(chart, {device.spec.name: device for device in devices.values()})


def share_out(deployment: Deployment, tasks: TaskSet, map: Map | None) -> list[Share]:
    schedulers, options = deployment.schedulers, deployment.schedulers[0].options
    owners = np.zeros(len(tasks), int)
    if options.at == "centre":
        for index, ids in enumerate(tasks.split([s.options.share for s in schedulers])):
            owners[ids] = index
    if map is None or not tasks.have_origins:
        return [Share(ids) for ids in _grouped(owners, tasks.arrival, len(schedulers))]
    named = {scheduler.name: scheduler.index for scheduler in schedulers}
    if options.at != "centre":  # Tasks without an origin have the last scheduler to themselves.
        owners[:] = len(schedulers) - 1
    made = np.flatnonzero(tasks.origin != "")
    if options.at == "origin":
        owners[made] = [named[origin] for origin in tasks.origin[made]]
        return [Share(ids) for ids in _grouped(owners, tasks.arrival, len(schedulers))]
    heard, is_instant = tasks.arrival.copy(), options.report_interval == 0
    for task, origin, time in zip(made, tasks.origin[made], heard[made].tolist(), strict=True):
        if not map.is_connected(origin, time):
            back = map.devices[origin].itinerary.next_connected(time, PATIENCE_S)
            time = back if back < inf else time
        if options.at == "site":
            owners[task] = named[map.site(origin, time)]
        host = origin if is_instant else schedulers[owners[task]].node.name
        heard[task] = time + map.leg(origin, host, time).latency
    return [Share(ids, heard[ids].tolist()) for ids in _grouped(owners, heard, len(schedulers))]


def _grouped(owners: Integers, times: np.ndarray, count: int) -> list[Integers]:
    order = np.lexsort((times, owners))
    return np.split(order, np.bincount(owners, minlength=count).cumsum()[:-1])
