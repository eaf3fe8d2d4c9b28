"""Which scheduler gets each task of a run, and when it hears of it."""

from collections.abc import Callable, Mapping, Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from watsapi.core.events import PATIENCE_S
from watsapi.core.surroundings import Map
from watsapi.deployments.roles import Deployment
from watsapi.platforms.devices.availability import Availability
from watsapi.platforms.devices.device import Device
from watsapi.platforms.nodes import Node
from watsapi.workloads.taskset import Integers, TaskSet


class Share(NamedTuple):
    """A scheduler's tasks, in the order that it hears of them.

    `heard` has the time for each. Without that, it hears of each task as it arrives.
    """

    ids: Integers
    heard: Sequence[float] | None = None


def map_of(deployment: Deployment, devices: Mapping[int, Device]) -> Map | None:
    chart = deployment.chart
    return chart and Map(chart, {device.spec.name: device for device in devices.values()})


class ReplayedMap:
    """A run's devices, and its `map` as links fail and routes mend. Time must not go back."""

    def __init__(self, deployment: Deployment, seed: int) -> None:
        devices = {index: Device(spec, seed) for index, spec in deployment.devices.items()}
        self.devices = {device.spec.name: device for device in devices.values()}
        self.map = map_of(deployment, devices)
        of_links = [outage for outage in deployment.outages if isinstance(outage.subject, str)]
        self._links = Availability({}, of_links if self.map and self.map.routes else [], seed)

    def site(self, node: Node, now: float) -> str:
        return self.devices[node.name].last_site(now) if node.name in self.devices else node.site

    def advance(self, until: float, changed: Callable[[float], None] | None = None) -> None:
        """Apply the changes of links and routes up to a time, and tell `changed` of each."""
        while self.map and (time := self._links.next_event) <= until:
            for event in self._links.advance(time):
                self.map.switch(str(event.subject), is_down=not event.is_return)
            if changed:
                changed(time)

    def hops(self, source: Node, target: Node, now: float) -> tuple[Sequence[str], bool]:
        """Return the hops that data takes where routes mend, and whether it must wait for them."""
        if not (self.map and self.map.routes):
            return (), False
        self.advance(now)
        sites = self.site(source, now), self.site(target, now)
        leg = self.map.routes.between(*sites)
        mended = self.map.routes.mended(*sites) if self.map.is_blocked(leg) else None
        return (mended or leg).hops, bool(mended)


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
