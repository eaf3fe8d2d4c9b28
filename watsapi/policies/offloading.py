"""Policies for devices that run a task themselves, on an edge server or in the cloud."""

from __future__ import annotations

from math import inf, sqrt
from typing import Mapping

from watsapi.core.contracts.decider import Trait
from watsapi.core.contracts.policy import Answer, Policy
from watsapi.core.contracts.task import Outcome, Task
from watsapi.core.contracts.worker import Worker
from watsapi.policies.classic import soonest_back
from watsapi.policies.parameters import check_amounts

EDGE, CLOUD = "edge", "cloud"
# How many times as long as on an idle network transfers are first taken to be, how much of a new
# sight of that is believed, and how much of the belief outlasts each decision.
FIRST_STRETCH, LEARNING, FADING = 1.5, 0.3, 0.98


class _Tiered(Policy):
    """Keeps to one tier, and waits while none of it is in reach. With none at all, takes any."""

    _traits = (Trait.KEEPS_TO_A_TIER,)
    tier: str
    has_tier = False

    def on_join(self, worker: Worker) -> None:
        self.has_tier = self.has_tier or worker.tier == self.tier

    def of_tier(self, workers: list[Worker]) -> list[Worker]:
        own = [w for w in workers if w.tier == self.tier]
        return own if own or self.has_tier else workers


class LocalOnly(Policy):
    """The task's own origin. A task whose origin cannot compute goes where it is back soonest."""

    _traits = (Trait.KEEPS_TO_A_TIER,)

    def __init__(self) -> None:
        self.known: set[str] = set()

    def on_join(self, worker: Worker) -> None:
        self.known.add(worker.name)

    def choose(self, task: Task, workers: list[Worker]) -> Worker | None:
        local = next((w for w in workers if w.is_local), None)
        return local if local or task.origin in self.known else soonest_back(task, workers)


class NearestEdge(_Tiered):
    """An edge server in the origin's site, or else the nearest. Of equals, the least busy."""

    tier = EDGE

    def choose(self, task: Task, workers: list[Worker]) -> Worker | None:
        edges = self.of_tier(workers)
        nearby = [w for w in edges if w.is_nearby]
        return min(
            nearby or edges,
            key=lambda w: (
                0 if nearby else w.transfer_time(task),
                w.queued / w.cores,
                self.rng.random(),
            ),
            default=None,
        )


class CloudOnly(_Tiered):
    """The cloud server with the fewest unfinished tasks per core."""

    tier = CLOUD

    def choose(self, task: Task, workers: list[Worker]) -> Worker | None:
        servers = self.of_tier(workers)
        return min(servers, key=lambda w: (w.queued / w.cores, self.rng.random()), default=None)


class EcsSingleTier(_Tiered):
    """EdgeCloudSim's SINGLE_TIER: in turn, an edge server of the origin's site that has room.

    A task that finds none is rejected.
    """

    tier = EDGE
    turn: int | None = None

    def choose(self, task: Task, workers: list[Worker]) -> Worker | Answer:
        return self.next_fit(task, self.of_tier([w for w in workers if w.is_nearby]))

    def next_fit(self, task: Task, servers: list[Worker]) -> Worker | Answer:
        # With a scheduler at each origin, they would otherwise all begin with the first.
        turn = self.rng.randrange(1 << 30) if self.turn is None else self.turn
        for step in range(1, len(servers) + 1):
            server = servers[(turn + step) % len(servers)]
            if server.fits(task):
                self.turn = turn + step
                return server
        return self.REJECT


class EcsTwoTier(EcsSingleTier):
    """TWO_TIER: as that, but a `cloud_share` of the tasks goes to the emptiest cloud server.

    The share may be a table by application.
    """

    def __init__(self, cloud_share: float | Mapping[str, float] = 0.2) -> None:
        shares = cloud_share if isinstance(cloud_share, Mapping) else {"cloud_share": cloud_share}
        check_amounts(**shares)
        self.cloud_share = cloud_share

    def choose(self, task: Task, workers: list[Worker]) -> Worker | Answer:
        given = self.cloud_share
        share = given if isinstance(given, (int, float)) else given.get(task.application, 0.0)
        if self.rng.random() < share:
            cloud = [w for w in workers if w.tier == CLOUD]
            if cloud:
                best = max(cloud, key=lambda w: (w.free, -w.queued))
                return best if best.fits(task) else self.REJECT
        return self.at_the_edge(task, workers)

    def at_the_edge(self, task: Task, workers: list[Worker]) -> Worker | Answer:
        return super().choose(task, workers)


class EcsTwoTierEo(EcsTwoTier):
    """TWO_TIER_WITH_EO: as TWO_TIER, with the edge servers of all sites in turn."""

    def at_the_edge(self, task: Task, workers: list[Worker]) -> Worker | Answer:
        return self.next_fit(task, self.of_tier(workers))


class TimeAndEnergy(Policy):
    """The least seconds plus `seconds_per_joule` times the origin's joules, among those in time.

    Two things keep deciders from all rushing to one place. A queue may have changed since it was
    reported, so each draws its own guess of it. And where sharing stretches a task's time by some
    factor, the task holds the others up as much again, so its cost has the square of that factor.
    The stretch of the network is learned from each origin's own results.
    """

    def __init__(self, seconds_per_joule: float = 0.1) -> None:
        check_amounts(seconds_per_joule=seconds_per_joule)
        self.seconds_per_joule = seconds_per_joule
        self.by_origin: dict[str, dict[tuple[str, bool], float]] = {}
        self.sent: dict[int, tuple[tuple[str, bool], float, float]] = {}

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        stretches = self.by_origin.setdefault(task.origin, {})
        least, best = (True, inf), (workers[0], 0.0, 0.0)
        for worker in [w for w in workers if w.fits(task)] or workers:
            runtime, (wait, slowing) = worker.runtime(task), self.crowding(task, worker)
            if (False, wait + runtime * slowing**2) < least:  # The network can only add to that.
                transfer = worker.transfer_time(task)
                stretch = stretches.get((worker.tier, worker.is_nearby), FIRST_STRETCH)
                is_late = self.now + wait + runtime * slowing + transfer * stretch > task.deadline
                seconds = wait + runtime * slowing**2 + transfer * stretch**2
                cost = is_late, seconds + self.seconds_per_joule * worker.energy(task)
                if cost < least:
                    least, best = cost, (worker, transfer, wait)
        for way, stretch in stretches.items():  # So a way that was slow is tried again.
            stretches[way] = stretch**FADING
        worker, transfer, wait = best
        self.sent[task.id] = (
            (worker.tier, worker.is_nearby),
            transfer,
            self.now - task.arrival + wait,
        )
        return worker

    def crowding(self, task: Task, worker: Worker) -> tuple[float, float]:
        """Estimate a task's wait for a core, and by what factor sharing the cores slows it."""
        if worker.is_local and not worker.shares_time:
            return worker.expected_wait, 1.0
        queued, cores, age = float(worker.queued), worker.cores, worker.load_age
        usual = worker.backlog_flops / worker.speed / queued if queued else worker.runtime(task)
        if age and usual:  # Tasks come and go at random, each core at its own pace.
            queued = abs(self.rng.gauss(queued, sqrt(min(2 * cores * age / usual, queued + 1))))
        if worker.shares_time:
            return 0.0, max(1.0, (queued + 1) / cores)
        return max(0.0, queued + 1 - cores) * usual / cores, 1.0

    def on_result(self, task: Task, worker: Worker, outcome: Outcome) -> None:
        way, idle, waited = self.sent.pop(task.id)
        if idle and outcome.runtime >= 0:
            stretches = self.by_origin[task.origin]
            seen = max(1.0, (self.now - task.arrival - waited - outcome.runtime) / idle)
            before = stretches.get(way, FIRST_STRETCH)
            stretches[way] = before ** (1 - LEARNING) * seen**LEARNING


POLICIES: dict[str, type[Policy]] = {
    "local-only": LocalOnly,
    "nearest-edge": NearestEdge,
    "cloud-only": CloudOnly,
    "ecs-single-tier": EcsSingleTier,
    "ecs-two-tier": EcsTwoTier,
    "ecs-two-tier-eo": EcsTwoTierEo,
    "time-and-energy": TimeAndEnergy,
}
