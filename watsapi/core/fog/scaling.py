"""The part of a placer that keeps the numbers of replicas which its policy sets."""

from __future__ import annotations

from math import inf
from typing import Iterator, Sequence

from watsapi.core.contracts.decider import PolicyError, Requests
from watsapi.core.fog.dataflow import ApplicationSpec, ModuleSpec
from watsapi.core.fog.layout import Key, Layout


class Scaling:
    """How many replicas each shared module has, and how many of those get messages.

    `counts` has the former, by the application's name and the module's. A new replica gets messages
    from the time at which its container is expected to have started, after any pull from the
    `registry`.
    """

    def __init__(
        self, applications: Sequence[ApplicationSpec], layout: Layout, registry: str
    ) -> None:
        self._shared = {
            (a.name, m.name): (a, m) for a in applications for m in a.modules if m.replicas
        }
        self.counts = {key: module.replicas for key, (_, module) in self._shared.items()}
        self._layout, self._registry = layout, registry
        self._routed = dict(self.counts)
        self._ready_at: dict[Key, float] = {}
        self._images: set[tuple[str, str]] = set()
        self.next_due = inf

    def take(self, requests: Requests) -> tuple[bool, list[Key]]:
        """Take the policy's new counts. Return whether there were any, and the replicas to end."""
        before = dict(self.counts)
        retired: list[Key] = []
        for key, count in requests.replicas.items():
            if key not in self._shared:
                known = ", ".join(map(repr, self._shared)) or "none"
                raise PolicyError(
                    f"set_replicas() got {key!r:.160}, which is no module with replicas. Those "
                    f"are: {known}."
                )
            replica = self._shared[key][0].replica
            retired += [(replica(number), key[1]) for number in range(count, self.counts[key])]
            self.counts[key] = count
        requests.replicas.clear()
        return self.counts != before, retired

    def expect(self, now: float, key: Key, module: ModuleSpec, node: str) -> None:
        """Note that an instance is put on a node."""
        function, seconds = module.container, 0.0
        if function and now:
            way, seconds = self._layout.way(self._registry, node), function.start
            if function.image and (function.name, node) not in self._images:
                seconds += way.latency + function.image / way.bandwidth
        if function:
            self._images.add((function.name, node))
        self._ready_at[key] = now + seconds

    def routed(self, now: float) -> Iterator[tuple[str, str, int]]:
        """Yield each module of which another number of replicas is to get messages from now on."""
        self.next_due = inf
        for key, (application, module) in self._shared.items():
            count = min(self._routed[key], self.counts[key])
            while count < self.counts[key]:
                # An application without users has no replica placed.
                ready_at = self._ready_at.get((application.replica(count), module.name), inf)
                if ready_at > now:
                    self.next_due = min(self.next_due, ready_at)
                    break
                count += 1
            if count != self._routed[key]:
                self._routed[key] = count
                yield (*key, count)
