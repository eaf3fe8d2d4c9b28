"""Policies that save energy or carbon, by choosing speeds, switching off and choosing the hour."""

from __future__ import annotations

from itertools import accumulate
from math import ceil, floor, inf

from watsapi.core.contracts.acting import Split
from watsapi.core.contracts.decider import Trait
from watsapi.core.contracts.policy import Answer, Policy, PriorityPolicy
from watsapi.core.contracts.task import GRACE_S, Outcome, Task
from watsapi.core.contracts.worker import Worker
from watsapi.policies.classic import soonest_back, time_to_result
from watsapi.policies.parameters import check_amounts

# So many times between now and a deadline are weighed, and so many speeds up to the top.
MOMENTS, SPEEDS = 96, 20


def allowed(task: Task, now: float, margin: float) -> float:
    """Return the seconds until a task's deadline, less a `margin` as a share of them.

    A task that others of its workflow wait for has none to spare, as they need that time too.
    """
    return 0.0 if task.children else (task.deadline - now) * max(1 - margin, GRACE_S)


def boot_left(worker: Worker) -> float:
    return 0.0 if worker.is_on else min(worker.boot_time, worker.expected_wait)


class SlowestInTime(Policy):
    """Each worker runs at the slowest speed at which all its tasks meet their deadlines.

    A task goes where it needs the least share of the top speed.
    """

    _traits = (Trait.SETS_SPEEDS, Trait.EXPECTS_ITS_OWN_ORDER)

    def __init__(self, margin: float = 0.0) -> None:
        check_amounts(margin=margin)
        self.margin = margin
        self.needs: dict[Worker, dict[int, float]] = {}
        # When each call that waits for a container should have it, and when it must be done.
        self.cold: dict[Worker, dict[int, tuple[float, float]]] = {}

    def on_join(self, worker: Worker) -> None:
        self.set_speed(worker, max(self.needs.setdefault(worker, {}).values(), default=0.0))

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        def merit(worker: Worker) -> tuple[float, float]:
            speed = max([self.needed(task, worker), *self.passed(task, worker).values()])
            return speed / worker.top_speed, time_to_result(task, worker)

        worker = min(workers, key=merit)
        needs = self.needs.setdefault(worker, {})
        needs.update({own: max(needs[own], v) for own, v in self.passed(task, worker).items()})
        needs[task.id] = self.needed(task, worker)
        if worker.cold_start(task):
            due = self.now + allowed(task, self.now, self.margin) - worker.transfer_time(task)
            self.cold.setdefault(worker, {})[task.id] = self.ready(task, worker), due
        self.set_speed(worker, max(needs.values()))
        return worker

    def ready(self, task: Task, worker: Worker) -> float:
        return self.now + boot_left(worker) + worker.cold_start(task)

    def passed(self, task: Task, worker: Worker) -> dict[int, float]:
        """Return the speed that each cold call needs if a task takes a core ahead of it."""
        if not self.cold.get(worker) or worker.queued + task.cores <= worker.cores:
            return {}
        start = self.ready(task, worker)
        flops = worker.backlog_flops / worker.cores + worker.runtime(task) * worker.speed
        return {
            own: flops / max(due - start, GRACE_S)
            for own, (ready, due) in self.cold[worker].items()
            if ready > start + GRACE_S
        }

    def needed(self, task: Task, worker: Worker) -> float:
        """Return the speed that gets the work ahead of a task done in time, and then the task."""
        boot = boot_left(worker)
        wait, cold, own = worker.expected_wait - boot, worker.cold_start(task), worker.runtime(task)
        ahead, stall = min(wait, worker.backlog_flops / worker.speed / worker.cores), 0.0
        # No speed shortens a cold start, be it the task's own or that of the tasks ahead.
        if wait > cold + GRACE_S:
            stall = min(wait - ahead, cold)
            ahead = wait - stall
        seconds = allowed(task, self.now, self.margin) - boot - worker.transfer_time(task)
        if seconds <= cold:
            return inf
        return max((ahead + own) / (seconds - stall), own / (seconds - cold)) * worker.speed

    def on_result(self, task: Task, worker: Worker, outcome: Outcome) -> None:
        self.needs[worker].pop(task.id, None)
        self.cold.get(worker, {}).pop(task.id, None)
        self.set_speed(worker, max(self.needs[worker].values(), default=0.0))


class Pack(Policy):
    """The first worker that is on and can take a task in time. The others are switched off.

    Without a deadline, in time is sooner than after a boot. A worker goes off once it has been
    idle for `linger` times its boot time, except that the first `keep_on` always stay on.
    """

    _traits = (Trait.SWITCHES,)

    def __init__(self, linger: float = 1.0, keep_on: int = 1, margin: float = 0.0) -> None:
        check_amounts(linger=linger, keep_on=keep_on, margin=margin)
        self.linger, self.keep_on, self.margin = linger, keep_on, margin
        self.kept: list[Worker] = []
        self.off_at: dict[Worker, float] = {}

    def on_join(self, worker: Worker) -> None:
        if len(self.kept) < self.keep_on and worker not in self.kept:
            self.kept.append(worker)
        self.rest(worker)

    def on_leave(self, worker: Worker) -> None:
        if worker in self.kept:
            self.kept.remove(worker)
            for heir in [other for other in self.all_workers() if other not in self.kept][:1]:
                self.kept.append(heir)
                self.off_at.pop(heir, None)
                self.switch_on(heir)

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        def is_in_time(worker: Worker) -> bool:
            if task.deadline == inf or task.children:
                return worker.expected_wait <= worker.boot_time
            return time_to_result(task, worker) <= allowed(task, self.now, self.margin) + GRACE_S

        awake = (w for w in workers if (w.is_on or w.queued) and is_in_time(w))
        worker = next(awake, None) or soonest_back(task, workers)
        self.off_at.pop(worker, None)
        return worker

    def on_result(self, task: Task, worker: Worker, outcome: Outcome) -> None:
        self.rest(worker)

    def rest(self, worker: Worker) -> None:
        if not (worker.queued or worker in self.kept):
            self.off_at[worker] = self.now + self.linger * worker.boot_time
            self.wake_at(self.off_at[worker])

    def on_timer(self) -> None:
        for worker in [w for w, time in self.off_at.items() if time <= self.now]:
            del self.off_at[worker]
            self.switch_off(worker)


def pool_of(worker: Worker) -> str:
    """Name the workers that are alike in their site, speed, power and electricity."""
    return f"{worker.site} {worker.top_speed} {worker.watts(inf)} {worker.carbon_at(0.0)}"


class CleanPower(PriorityPolicy):
    """The workers and the hour with the least forecast carbon, among those that meet the deadline.

    It plans no more tasks at once for a pool of like workers than that has cores. A task without a
    deadline does not wait.
    """

    _traits = (Trait.READS_CARBON,)

    def __init__(self, margin: float = 0.0) -> None:
        check_amounts(margin=margin)
        self.margin = margin
        self.plans: dict[int, tuple[float, float, str, int]] = {}  # Start, end, pool and cores.

    def priority(self, task: Task) -> float:
        pools: dict[str, list[Worker]] = {}
        for worker in self.all_workers(task):
            pools.setdefault(pool_of(worker), []).append(worker)
        self.plans = {key: plan for key, plan in self.plans.items() if plan[1] >= self.now}
        options = (option for workers in pools.values() for option in self.options(task, workers))
        _, _, start, end, pool = min(options, default=(0, 0, self.now, self.now, ""))
        self.plans[task.id] = start, end, pool, task.cores
        self.wake_at(start)
        return start

    def options(
        self, task: Task, workers: list[Worker]
    ) -> list[tuple[float, float, float, float, str]]:
        """Return each start in a pool, after how far it misses room or time, and its grams."""
        best, room = soonest_back(task, workers), sum(w.cores for w in workers) - task.cores
        seconds = best.boot_time + best.transfer_time(task) + best.runtime(task)
        function = self.functions().get(task.application)
        if function:  # A container that is warm now may be gone by then.
            seconds += max(best.cold_start(task), function.start)
        slack = allowed(task, self.now, self.margin) if task.deadline < inf else 0.0
        step = max(slack, seconds, GRACE_S) / MOMENTS
        width = max(ceil(seconds / step - 1e-9), 1)
        edges = [best.carbon_at(self.now + i * step) for i in range(MOMENTS + 1)]
        carbon = [0.0, *accumulate((a + b) / 2 for a, b in zip(edges, edges[1:]))]
        taken, own = [0] * MOMENTS, pool_of(best)
        for start, end, pool, cores in self.plans.values():
            first, last = ((time - self.now) / step for time in (start, end))
            for i in range(max(floor(first), 0), min(ceil(last), MOMENTS)) if pool == own else ():
                taken[i] += cores
        late = self.now + seconds - best.boot_time > task.deadline + GRACE_S
        joules = (best.watts() or 1.0) * best.runtime(task)
        return [
            (
                max(max(taken[i : i + width]) - room, 0) + late * (len(self.plans) + 1),
                round((carbon[i + width] - carbon[i]) / width, 6) * joules,
                self.now + i * step,
                self.now + i * step + seconds,
                own,
            )
            for i in range(MOMENTS - width + 1)
        ]

    def choose(self, task: Task, workers: list[Worker]) -> Worker | Answer:
        start, _, pool, _ = self.plans.get(task.id, (0.0, 0.0, "", 0))
        if start > self.now:
            return self.HOLD_ALL
        in_time = [
            w for w in workers if self.now + time_to_result(task, w) <= task.deadline + GRACE_S
        ]
        return soonest_back(task, [w for w in in_time if pool_of(w) == pool] or workers)


class DriftPlusPenalty(Policy):
    """Lyapunov's method: the split and the origin's speed with the least drift + `v` × energy.

    The drift is the growth of half the squared backlogs, in seconds, of the origin and the server
    that is back soonest. So `v` is in s²/J, and a higher one trades time for the origin's energy.
    """

    _traits = (Trait.SETS_SPEEDS,)

    def __init__(self, v: float = 0.1) -> None:
        check_amounts(v=v)
        self.v = v

    def choose(self, task: Task, workers: list[Worker]) -> Worker | Split:
        local, others = [w for w in workers if w.is_local], [w for w in workers if not w.is_local]
        if not local:
            return soonest_back(task, others)
        [origin], server = local, soonest_back(task, others or local)
        pace = origin.speed / origin.top_speed
        queue, here = origin.expected_wait * pace, origin.runtime(task) * pace
        there = server.transfer_time(task) + server.runtime(task)

        def cost(speed: float) -> tuple[float, float, float]:
            """Return the least cost at a speed, and the share for the origin that gives it."""
            own = here * origin.top_speed / speed
            wait = queue * origin.top_speed / speed
            extra = self.v * (origin.watts(speed) * task.cores * own - server.energy(task))
            pull = there * (server.expected_wait + there) - wait * own - extra
            share = min(max(pull / (own**2 + there**2 or 1), 0.0), 1.0) if others else 1.0
            share = round(share) if task.step.position >= 0 else share
            drift = (wait + share * own) ** 2 + (server.expected_wait + (1 - share) * there) ** 2
            return drift / 2 + share * extra + self.v * origin.watts(speed) * wait, speed, share

        speeds = {origin.level(origin.top_speed * k / SPEEDS) for k in range(SPEEDS + 1)}
        _, speed, share = min(map(cost, speeds))
        self.set_speed(origin, speed)
        if share in (0, 1):
            return origin if share else server
        return self.split({origin: share, server: 1 - share})


POLICIES: dict[str, type[Policy]] = {
    "slowest-in-time": SlowestInTime,
    "pack": Pack,
    "clean-power": CleanPower,
    "drift-plus-penalty": DriftPlusPenalty,
}
