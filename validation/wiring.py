"""Which of a run's nodes call which, and what the emulated network between them is like."""

import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from statistics import median

from watsapi.core.way import DOWN, UP
from watsapi.deployments.roles import Deployment
from watsapi.deployments.routing import ReplayedMap
from watsapi.experiment.tasks.cases import TaskRun
from watsapi.platforms.devices.device import Device
from watsapi.platforms.topology import Route
from watsapi.validation.fleet import Pairing
from watsapi.workloads.taskset import TaskSet

JUST_NOW_S = 0.02


def file_pairings(deployment: Deployment) -> list[Pairing]:
    """Each worker calls every node that may have a workflow's file for it."""
    pairs: dict[tuple[str, str], None] = {}
    for scheduler in deployment.schedulers:
        names = [spec.name for spec in scheduler.workers]
        sources = [*scheduler.setup.sources]
        pairs |= dict.fromkeys(
            product(sources + names * (scheduler.options.data == "direct"), names)
        )
    return [Pairing(source, name, f"files {name}") for source, name in pairs if source != name]


def pairings(deployment: Deployment) -> Iterator[Pairing]:
    """Workers call each origin, and an origin that does not decide calls its schedulers."""
    for scheduler in deployment.schedulers:
        here = scheduler.node.name
        for origin in scheduler.setup.sources:
            specs = [s for s in scheduler.workers if s.serves_others or s.name == origin]
            prefix = "" if origin == here else f"{scheduler.index} "
            yield from (Pairing(origin, spec.name, prefix + spec.name) for spec in specs)
            if origin != here and specs:
                yield Pairing(here, origin, f"origin {origin}")


class ReplayedRoutes:
    """Routes as they are at each moment since `begin`, with devices where their models say.

    If they `may_hold` data, a node can be silent for long.
    """

    def __init__(self, run: TaskRun, pairs: list[tuple[str, str]], tasks: TaskSet) -> None:
        self._platform, self._replay = run.case.platform, ReplayedMap(run.case.deployment, run.seed)
        map, devices = self._replay.map, self._replay.devices.values()
        has_airtime = any(device.radio and device.radio.spec.has_airtime for device in devices)
        self.may_hold = has_airtime or bool(map and map.routes)
        is_fixed = self._platform.own or not (map or has_airtime)
        self._fixed = self._platform.routes(pairs) if is_fixed else None
        self._size = int(median((tasks.input_bytes + tasks.output_bytes).tolist() or [0]))
        self._began: float | None = None
        self._lock = threading.Lock()
        self._last_used: dict[tuple[Device, str], float] = {}

    def begin(self) -> None:
        self._began = time.monotonic()

    def __call__(self, source: str, target: str) -> Route:
        if self._fixed is not None:
            return self._fixed[source, target]
        replay, ends = self._replay, (self._platform.nodes[source], self._platform.nodes[target])
        with self._lock:  # Tracks are drawn as far as they are asked for.
            now = time.monotonic() - self._began if self._began else 0.0
            hops, is_held = replay.hops(*ends, now)
            route = self._platform.route_at(*ends, [replay.site(n, now) for n in ends], hops)
            airs = [hop for hop in route.hops if hop.startswith("air ")]
            radios = [
                (replay.devices[n.name], way)
                for n, way in zip(ends, (UP, DOWN), strict=True)
                if n.radio_bandwidth
            ]
            for hop, (device, way) in zip(airs, radios, strict=False):
                rate = device.level(now, way, self._others(device, way, now)).rate(self._size)
                route.hops[hop] = rate or route.hops[hop]
                is_held |= not rate or (device.is_awaited(now) and not device.spec.serves_others)
        return replace(route, is_held=True) if is_held and self._began else route

    def _others(self, device: Device, direction: str, now: float) -> tuple[float, ...]:
        """Return the signals of the devices that have just used the same access point."""
        if not (device.radio and device.radio.spec.function):
            return ()
        self._last_used[device, direction], site = now, device.last_site(now)
        return tuple(
            other.signal(now)
            for (other, way), time in self._last_used.items()
            if other is not device
            and way == direction
            and now - time < JUST_NOW_S
            and other.last_site(now) == site
        )
