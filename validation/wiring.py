"""Which of a run's nodes call which, and what the emulated network between them is like."""

import threading
import time
from collections.abc import Iterator
from itertools import product
from statistics import median

from watsapi.core.surroundings import Map
from watsapi.core.way import BULK_BYTES
from watsapi.deployments.roles import Deployment
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.platforms.topology import Route
from watsapi.validation.fleet import Pairing
from watsapi.workloads.taskset import TaskSet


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
    """Routes as they are at each moment since `begin`, with devices where their models say."""

    def __init__(
        self, case: TaskCase, pairs: list[tuple[str, str]], map: Map | None, tasks: TaskSet
    ) -> None:
        self._platform, self._map = case.platform, None if case.platform.own else map
        self._fixed = {} if self._map else case.platform.routes(pairs)
        self._is_bulk = (
            median((tasks.input_bytes + tasks.output_bytes).tolist() or [0]) > BULK_BYTES
        )
        self._began: float | None = None
        self._lock = threading.Lock()

    def begin(self) -> None:
        self._began = time.monotonic()

    def __call__(self, source: str, target: str) -> Route:
        if not (map := self._map):
            return self._fixed[source, target]
        now = time.monotonic() - self._began if self._began else 0.0
        ends = [self._platform.nodes[name] for name in (source, target)]
        with self._lock:  # Tracks are drawn as far as they are asked for.
            route = self._platform.route_at(
                ends[0], ends[1], [map.site(node.name, now) for node in ends]
            )
            levels = [map.devices[n.name].level(now) for n in ends if n.name in map.devices]
        airs = [hop for hop in route.hops if hop.startswith("air ")]
        for hop, level in zip(airs, filter(None, levels), strict=False):
            route.hops[hop] = level.bulk_bandwidth if self._is_bulk else level.bandwidth
        return route
