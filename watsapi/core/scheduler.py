"""The scheduler's bookkeeping, round which the s4u actor and the real scheduler are shells."""

from __future__ import annotations

from collections import deque
from functools import partial
from math import inf, nan
from operator import le
from typing import Collection, Iterable, Sequence

from watsapi.core.decider import Requests, overrides
from watsapi.core.decisions import log_decision
from watsapi.core.events import JOINED, REPAIRED, REPORTED, Change, Event
from watsapi.core.informed import InformedLedger
from watsapi.core.pending import Offer, OneByOne, Planned
from watsapi.core.policy import Policy
from watsapi.core.records import NO_WORKER, Records
from watsapi.core.surroundings import LoadReports, Map
from watsapi.core.task import (
    COMPLETED,
    DEPLETED,
    LEFT,
    LOSSES,
    REJECTED,
    UNSCHEDULED,
    WORKER_DIED,
    WORKER_SILENT,
    Attempt,
    Outcome,
    Task,
)
from watsapi.core.worker import Clock, Ledger, Worker, WorkerSpec

# Tasks are given up once a policy has held them through this many timers and this many seconds.
MOST_TIMERS_IN_VAIN, PATIENCE_S = 10_000, 3600.0
_CAUSES = {JOINED: LEFT, LEFT: LEFT, DEPLETED: DEPLETED}
_RELEASED = -1


def cause_of(event: str) -> str:
    """Return what keeps a worker away after an event of some kind, or did until then."""
    return _CAUSES.get(event, WORKER_DIED)


class Scheduler:
    """Asks a policy where tasks go, and records what becomes of them.

    A shell reports events with their time, which never runs backwards. It calls `advance` at
    `next_due` and `assign` while `ready`, carries each attempt out, and stops once `finished`.
    With `rounds`, each worker gets one task, and the next round waits for all their results.
    A lost task goes back to the policy up to `resubmit` times. The workers in `absent` have yet to
    join. It runs on `node`, in `site`. It hears of each task at the next of `heard`, if that is
    given, and of other schedulers' tasks through `loads`. With `logs`, it records each decision.
    """

    def __init__(
        self,
        policy: Policy,
        workers: Sequence[WorkerSpec],
        tasks: Iterable[Task],
        *,
        index: int = 0,
        node: str = "",
        site: str = "",
        heard: Iterable[float] | None = None,
        loads: LoadReports | None = None,
        rounds: bool = False,
        resubmit: int = 0,
        absent: Collection[int] = (),
        logs: bool = False,
    ) -> None:
        self.rounds, self.node = rounds, node
        self.last_active = 0.0
        self.aborted: deque[Attempt] = deque()
        self._policy, self._requests = policy, Requests.of(policy)
        self._timers_in_vain = 0
        self._resubmit = resubmit
        self._resubmitted: dict[int, int] = {}
        self._learns = overrides(type(policy), "on_result")
        plans = overrides(type(policy), "schedule")
        self._offer = Offer()
        self._offer.log = partial(log_decision, policy) if logs else None
        self._offer.all_refuse = all(spec.refuses for spec in workers)
        self._pending = (Planned if plans else OneByOne)(policy, self._offer)
        self._clock, self._index, self._loads = Clock(node, site), index, loads
        self._ledgers = {spec.index: self._ledger(spec) for spec in workers}
        self._sizes = list({tuple(spec.resources) for spec in workers})
        for worker_index in self._ledgers.keys() & absent:
            self._ledgers[worker_index].obstacles.add(LEFT)
        self._records = Records(index, self._requests.recorded)
        self._in_flight = 0
        self._served: set[int] = set()
        self._arrivals, self._heard = iter(tasks), None if heard is None else iter(heard)
        self._expect_task()
        self._update_offer()
        for ledger in self._ledgers.values():
            if not (ledger.obstacles and ledger.spec.serves_others):
                policy.on_join(ledger.view)

    @property
    def next_due(self) -> float:
        """The time of the next arrival or timer."""
        timer = self._requests.next_timer
        return timer if timer < self._next_arrival else self._next_arrival

    @property
    def ready(self) -> bool:
        """Whether the policy has something new to decide."""
        return self._pending.worth_asking and bool(self._offer.workers or self._offer.has_more)

    @property
    def finished(self) -> bool:
        """Whether no task is under way or still to arrive, and none can be sent."""
        if self._in_flight or self._upcoming is not None or self.ready:
            return False
        if self.waits_for_others:
            return False
        timer = self._requests.next_timer
        has_waited = timer - self.last_active > PATIENCE_S
        gives_up = has_waited and self._timers_in_vain >= MOST_TIMERS_IN_VAIN
        return not self._pending or timer == inf or gives_up

    @property
    def progress(self) -> tuple[int, int]:
        """Something that changes with every assignment and result."""
        return self._in_flight, len(self._records.numbers)

    @property
    def holds_tasks(self) -> bool:
        """Whether any task waits for a worker."""
        return bool(self._pending)

    @property
    def waits_for_others(self) -> bool:
        """Whether it holds tasks while other schedulers' are on its workers, which may change."""
        if self._loads is None or not self._pending:
            return False
        return any(own.view.queued > own.queued for own in self._offer.workers.values())

    def advance(self, now: float) -> None:
        """Take in the tasks that have arrived by `now`, and tell the policy of a timer."""
        self._clock.now = self._policy.now = now
        while self._upcoming is not None and self._next_arrival <= now:
            self._admit(self._upcoming)
            self._expect_task()
            self.last_active, self._timers_in_vain = now, 0
        if self._requests.next_timer <= now:
            self._requests.pop_timer()
            self._timers_in_vain += 1
            self._policy.on_timer()
        self._pending.reconsider(at_once=True)

    def assign(self, now: float) -> Attempt | None:
        """Return the next attempt to carry out, if the policy chooses a worker for a task."""
        self._clock.now = self._policy.now = now
        pair = self._pending.pick() if self._offer.workers or self._offer.has_more else None
        if pair is None:
            if self._served and not self._in_flight:
                self._start_round()
            return None
        task, worker = pair
        if not isinstance(worker, Worker):
            self._end_unsent(task, REJECTED)
            return None
        return self._book(task, worker)

    def settle(self, attempt: Attempt, status: str, now: float) -> None:
        """End an attempt, with its result or without."""
        self._clock.now = self._policy.now = self.last_active = now
        self._timers_in_vain = 0
        task, ledger = attempt.task, self._ledgers[attempt.worker]
        if attempt.slot != _RELEASED:
            ledger.release(task, attempt.slot)
        self._in_flight -= 1
        number = self._resubmitted.get(task.id, 0)
        self._records.add(attempt, number, status, now)
        if status != COMPLETED or attempt.staged:
            self._follow_up(attempt, number, status)
        if self._learns:
            returned = (attempt.end if attempt.end <= now else now) if status == COMPLETED else nan
            self._clock.origin = attempt.origin
            outcome = Outcome(status, attempt.finish - attempt.start, returned - task.arrival)
            self._policy.on_result(task, ledger.view, outcome)
        self._pending.reconsider(at_once=False)
        if self._served and not self._in_flight and not self._offer.workers:
            self._start_round()

    def hear_of_finish(self, attempt: Attempt, now: float) -> None:
        """With instant knowledge, a task leaves its worker's books before its result is back."""
        ledger = self._ledgers[attempt.worker]
        self._clock.now = now + ledger.outbound(attempt.task)
        ledger.release(attempt.task, attempt.slot)
        self._clock.now, attempt.slot = now, _RELEASED
        self._pending.reconsider(at_once=False)

    def hear_of_charges(self, charges: Iterable[tuple[int, float]]) -> None:
        """With instant knowledge, a worker's charge need not wait for its report."""
        for worker, charge in charges:
            if worker in self._ledgers:
                self._ledgers[worker].battery = charge

    def observe(self, event: Event) -> list[Change]:
        """Hear of a worker or a link. The shell settles the attempts that go with lost workers."""
        time, kind, subject, report, works_on = event
        if isinstance(subject, str):
            ledgers = [own for own in self._ledgers.values() if subject in own.spec.links]
            cause, obstacle = WORKER_SILENT, f"link {subject}"
        elif subject in self._ledgers:
            ledgers = [self._ledgers[subject]]
            if kind == JOINED:
                ledgers[0].reports.clear()
            if report:
                ledgers[0].note(report)
            if kind == REPORTED:
                return []
            cause = obstacle = cause_of(kind)
        else:
            return []
        self._clock.now = self._policy.now = time
        if kind in (JOINED, REPAIRED):
            return [Change(own.spec.index) for own in ledgers if self._clear(own, obstacle)]
        for ledger in ledgers:
            self._obstruct(ledger, obstacle)
        return [Change(own.spec.index, cause, works_on) for own in ledgers]

    def close(self) -> Records:
        """End what still waits as unscheduled, and return the records."""
        for task in list(self._pending):
            self._end_unsent(task, UNSCHEDULED)
        return self._records

    def _ledger(self, spec: WorkerSpec, map: Map | None = None) -> Ledger:
        if map is None and self._loads is None:
            return Ledger(spec, self._clock)
        return InformedLedger(spec, self._clock, map, self._loads, self._index, self.node)

    def _book(self, task: Task, worker: Worker) -> Attempt:
        ledger = worker._ledger
        self._in_flight += 1
        if self.rounds and worker in self._offer.workers:
            del self._offer.workers[worker]
            self._served.add(ledger.spec.index)
            self._pending.reconsider(at_once=True)
        return Attempt(task, ledger.spec.index, ledger.book(task), task.origin or self.node)

    def _follow_up(self, attempt: Attempt, number: int, status: str) -> None:
        if number < self._resubmit and status in LOSSES:
            self._resubmitted[attempt.task.id] = number + 1
            self._admit(attempt.task)

    def _expect_task(self) -> None:
        task = self._upcoming = next(self._arrivals, None)
        self._next_arrival = (
            inf if task is None else next(self._heard) if self._heard else task.arrival
        )

    def _admit(self, task: Task) -> None:
        if task.needs and not any(all(map(le, task.needs, size)) for size in self._sizes):
            self._end_unsent(task, REJECTED)
        else:
            self._pending.add(task)

    def _end_unsent(self, task: Task, status: str) -> None:
        self._records.add(Attempt(task, NO_WORKER), self._resubmitted.get(task.id, 0), status, nan)

    def _clear(self, ledger: Ledger, obstacle: str) -> bool:
        """Offer a worker again, unless something else keeps it away. Tell which."""
        ledger.obstacles.discard(obstacle)
        if ledger.obstacles:
            return False
        ledger.connected_since = self._clock.now
        self._update_offer()
        if ledger.spec.serves_others or obstacle != LEFT:  # An origin never leaves itself.
            self._policy.on_join(ledger.view)
        return True

    def _obstruct(self, ledger: Ledger, obstacle: str) -> None:
        was_there = not ledger.obstacles
        ledger.obstacles.add(obstacle)
        if was_there:
            ledger.past_connections.append(self._clock.now - ledger.connected_since)
            self._update_offer()
            if not self._in_flight and not self._offer.workers:
                self._start_round()
            if ledger.spec.serves_others or obstacle != LEFT:
                self._policy.on_leave(ledger.view)

    def _start_round(self) -> None:
        self._served.clear()
        self._update_offer()

    def _update_offer(self) -> None:
        self._offer.workers = {
            ledger.view: ledger
            for index, ledger in self._ledgers.items()
            if ledger.spec.serves_others and not ledger.obstacles and index not in self._served
        }
        self._pending.reconsider(at_once=True)
