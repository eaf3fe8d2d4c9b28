"""Kubernetes' and Knative's autoscalers, each with the spreading and routing that go with it."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from math import ceil, floor, inf
from typing import Mapping

from watsapi.core.contracts.decider import PolicyError, Trait
from watsapi.core.contracts.policy import Policy
from watsapi.core.contracts.task import Outcome, Task
from watsapi.core.contracts.worker import Worker
from watsapi.policies.classic import soonest_back
from watsapi.policies.parameters import check_amounts


class Autoscaler(Policy):
    """Spreads each function's replicas over the workers, and routes calls to the least busy.

    Once in each `period`, a subclass says how many replicas are `wanted`. Tasks that need no
    container go where they are back soonest.
    """

    _traits = (Trait.SCALES,)
    period = inf

    def __init__(self, min_replicas: int, max_replicas: float) -> None:
        check_amounts(min_replicas=min_replicas, max_replicas=max_replicas)
        if min_replicas % 1 or max_replicas % 1 or max(min_replicas, 1) > max_replicas:
            raise PolicyError(
                f"min_replicas is {min_replicas} and max_replicas {max_replicas}. Give whole "
                "numbers, of which the second is at least 1 and at least the first."
            )
        self.min_replicas, self.max_replicas = int(min_replicas), int(max_replicas)
        self.replicas: defaultdict[str, Counter[Worker]] = defaultdict(Counter)
        self.calls: defaultdict[str, Counter[Worker]] = defaultdict(Counter)  # Those under way.
        self.memory: defaultdict[Worker, float] = defaultdict(float)
        self.images: defaultdict[Worker, int] = defaultdict(int)  # Bytes, of those with a replica.
        self.aims: dict[str, int] = {}
        self.wake_at(0.0)

    def wanted(self, name: str) -> int:
        raise NotImplementedError

    def count(self, name: str) -> int:
        return sum(self.replicas[name].values())

    def on_timer(self) -> None:
        for name in self.functions():
            wanted = self.wanted(name) if self.now >= self.period else self.count(name)
            self.scale(name, min(max(wanted, self.min_replicas), self.max_replicas))
        if self.functions():
            self.wake_at((floor(self.now / self.period + 1e-9) + 1) * self.period)

    def scale(self, name: str, wanted: int) -> None:
        """Add replicas where there are fewest and there is room, or remove them where most are."""
        own, function, self.aims[name] = self.replicas[name], self.functions()[name], wanted
        for _ in range(wanted - self.count(name)):
            hosts = [w for w in self.all_workers() if w.can_host(function) and self.fits(name, w)]
            if not hosts:
                return
            self.change(name, min(hosts, key=lambda w: (own[w] / w.cores, self.memory[w])), 1)
        for _ in range(self.count(name) - wanted):
            self.change(name, max(+own, key=lambda w: (own[w] / w.cores, -self.calls[name][w])), -1)

    def fits(self, name: str, worker: Worker, without: Mapping[str, int] | None = None) -> bool:
        """Tell whether memory and storage hold one more replica, `without` so many of others."""
        functions, (_, ram, _, storage) = self.functions(), worker.resources
        for other, count in (without or {}).items():
            ram += count * functions[other].ram
            storage += functions[other].image * (count == self.replicas[other][worker])
        image = 0 if self.replicas[name][worker] else functions[name].image
        return (
            self.memory[worker] + functions[name].ram <= ram
            and self.images[worker] + image <= storage
        )

    def change(self, name: str, worker: Worker, more: int) -> None:
        """Add or remove replicas. A worker's last container stays until its calls are back."""
        function, before = self.functions()[name], self.replicas[name][worker]
        self.replicas[name][worker] += more
        self.memory[worker] += more * function.ram
        self.images[worker] += (bool(before + more) - bool(before)) * function.image
        count = self.replicas[name][worker] or min(self.calls[name][worker], 1)
        self.set_containers(name, worker, count)

    def choose(self, task: Task, workers: list[Worker]) -> Worker | None:
        name = task.application
        if name not in self.functions():
            return soonest_back(task, workers)
        own, calls = self.replicas[name], self.calls[name]
        if not self.count(name):
            self.scale(name, 1)
        hosts = [w for w in workers if own[w]]
        if not hosts:
            return self.last_resort(task, workers)
        worker = min(hosts, key=lambda w: load(w, name, calls[w]))
        calls[worker] += 1
        return worker

    def last_resort(self, task: Task, workers: list[Worker]) -> Worker | None:
        """Start a replica within a call's reach, if need be in the place of idle ones."""
        name, functions = task.application, self.functions()

        def idle(worker: Worker) -> Counter[str]:
            counts = {other: at[worker] for other, at in self.replicas.items() if at[worker]}
            busy = {n: ceil(self.calls[n][worker] / functions[n].concurrency) for n in counts}
            return Counter(counts) - Counter(busy)

        hosts = [w for w in workers if self.fits(name, w)]
        hosts = hosts or [w for w in workers if self.fits(name, w, idle(w))]
        if not hosts:
            return None
        worker = soonest_back(task, hosts)
        for other in idle(worker).elements():
            if not self.fits(name, worker):
                self.change(other, worker, -1)
        self.calls[name][worker] += 1
        self.change(name, worker, 1)
        return worker

    def on_result(self, task: Task, worker: Worker, outcome: Outcome) -> None:
        name = task.application
        if name in self.functions():
            self.calls[name][worker] -= 1
            if not (self.calls[name][worker] or self.replicas[name][worker]):
                self.change(name, worker, 0)

    def on_leave(self, worker: Worker) -> None:
        for name, own in self.replicas.items():
            if own[worker]:
                self.change(name, worker, -own[worker])
                self.scale(name, self.aims.get(name, 0))

    def on_join(self, worker: Worker) -> None:
        """Add the replicas that lacked room."""
        for name in [name for name, aim in self.aims.items() if self.count(name) < aim]:
            self.scale(name, self.aims[name])


def load(worker: Worker, name: str, calls: int) -> tuple[bool, float, bool]:
    """Rank a worker by its calls for each ready container. One that is still starting is last.

    One that is off counts as having a container, as only a call will switch it on.
    """
    ready = worker.containers(name)
    is_starting = not ready and (worker.is_on or worker.queued > 0)
    return is_starting, (calls + 1) / max(ready, 1), not ready


class Hpa(Autoscaler):
    """Kubernetes' Horizontal Pod Autoscaler, with a `target` of busy cores for each container."""

    period, tolerance, stabilisation = 15.0, 0.1, 300.0

    def __init__(self, target: float = 0.8, min_replicas: int = 1, max_replicas: int = 10) -> None:
        super().__init__(min_replicas, max_replicas)
        self.target = above_zero(target)
        self.used: defaultdict[str, float] = defaultdict(float)  # Core-seconds in this period.
        kept = round(self.stabilisation / self.period)
        self.wishes: defaultdict[str, deque[int]] = defaultdict(lambda: deque(maxlen=kept))

    def on_result(self, task: Task, worker: Worker, outcome: Outcome) -> None:
        self.used[task.application] += task.cores * worker.runtime(task) * outcome.completed
        super().on_result(task, worker, outcome)

    def wanted(self, name: str) -> int:
        count, needed = self.count(name), self.used.pop(name, 0.0) / self.period / self.target
        wish = count if abs(needed - count) <= self.tolerance * count else ceil(needed - 1e-9)
        self.wishes[name].append(max(wish, any(self.calls[name].values())))
        if wish > count:
            return min(wish, max(count + 4, 2 * count))
        return min(max(self.wishes[name]), count)


class Demand:
    """A function's calls under way, as their mean over each of the last periods."""

    def __init__(self, periods: int) -> None:
        self.means: deque[float] = deque(maxlen=periods)
        self.calls, self.seconds, self.since = 0, 0.0, 0.0
        self.last_panic = self.last_wanted = -inf

    def note(self, now: float, more: int) -> None:
        self.seconds += self.calls * (now - self.since)
        self.calls, self.since = self.calls + more, now

    def mean(self, periods: int) -> float:
        last = list(self.means)[-periods:]
        return sum(last) / len(last)


class Knative(Autoscaler):
    """Knative's Pod Autoscaler, with a `target` of calls at once for each container.

    By default that is the container's concurrency.
    """

    period, stable, panic, threshold, grace = 2.0, 60.0, 6.0, 2.0, 30.0

    def __init__(
        self, target: float | None = None, min_replicas: int = 0, max_replicas: int = 1000
    ) -> None:
        super().__init__(min_replicas, max_replicas)
        self.target = target if target is None else above_zero(target)
        self.demands: dict[str, Demand] = {}

    def choose(self, task: Task, workers: list[Worker]) -> Worker | None:
        worker, name = super().choose(task, workers), task.application
        if worker and name in self.functions():
            if name not in self.demands:
                self.demands[name] = Demand(round(self.stable / self.period))
            self.demands[name].note(self.now, 1)
        return worker

    def on_result(self, task: Task, worker: Worker, outcome: Outcome) -> None:
        if task.application in self.demands:
            self.demands[task.application].note(self.now, -1)
        super().on_result(task, worker, outcome)

    def wanted(self, name: str) -> int:
        demand, count = self.demands.get(name), self.count(name)
        if demand is None:
            return 0
        demand.note(self.now, 0)
        demand.means.append(demand.seconds / self.period)
        demand.seconds, target = 0.0, self.target or self.functions()[name].concurrency
        stable, panic = (
            ceil(demand.mean(round(window / self.period)) / target - 1e-9)
            for window in (self.stable, self.panic)
        )
        up = max(sum(worker.containers(name) for worker in self.replicas[name]), 1)
        if panic >= self.threshold * up:
            demand.last_panic = self.now
        if stable or demand.calls:
            demand.last_wanted = self.now
        if self.now - demand.last_panic <= self.stable:
            return max(stable, panic, count)
        if self.now - demand.last_wanted > self.grace and count <= max(self.min_replicas, 1):
            del self.demands[name]
            return 0
        return max(stable, up // 2, 1)


def above_zero(target: float) -> float:
    check_amounts(target=target)
    if not target:
        raise PolicyError("target is 0. Give a number above that.")
    return target


POLICIES: dict[str, type[Policy]] = {"hpa": Hpa, "knative": Knative}
