"""The scheduler's bookkeeping, round which the s4u actor and the real scheduler are shells."""

from __future__ import annotations

from math import inf, nan
from operator import le
from typing import Collection, Iterable, Sequence

from watsapi.core.pending import OneByOne, Planned
from watsapi.core.policy import Policy, overrides
from watsapi.core.records import NO_WORKER, Records
from watsapi.core.task import COMPLETED, LOSSES, REJECTED, UNSCHEDULED, Attempt, Outcome, Task
from watsapi.core.worker import Clock, Ledger, Report, Worker, WorkerSpec


class Scheduler:
    """Asks a policy where tasks go, and records what becomes of them.

    A shell reports events with their time, which never runs backwards. It calls `assign` while
    `ready`, otherwise waits for an event or for `next_arrival`, and stops once `finished`.
    With `rounds`, each worker gets one task, and the next round waits for all their results.
    A lost task goes back to the policy up to `resubmit` times. The workers in `absent` have yet to
    `join`. Events about other schedulers' workers are ignored.
    """

    def __init__(
        self,
        policy: Policy,
        workers: Sequence[WorkerSpec],
        tasks: Iterable[Task],
        *,
        index: int = 0,
        rounds: bool = False,
        resubmit: int = 0,
        absent: Collection[int] = (),
    ) -> None:
        self.rounds = rounds
        self._policy = policy
        self._resubmit = resubmit
        self._resubmitted: dict[int, int] = {}
        self._learns = overrides(type(policy), "on_result")
        plans = overrides(type(policy), "schedule")
        self._pending = Planned(policy) if plans else OneByOne(policy)
        self._clock = Clock()
        self._ledgers = {spec.index: Ledger(spec, self._clock) for spec in workers}
        for worker_index in self._ledgers.keys() & absent:
            self._ledgers[worker_index].connected_since = None
        self._records = Records(index)
        self._in_flight = 0
        self._served: set[int] = set()
        self._offered: dict[Worker, Ledger] = {}
        self._arrivals = iter(tasks)
        self._upcoming = next(self._arrivals, None)
        self._update_offer()
        for worker in self._offered:
            policy.on_join(worker)

    @property
    def next_arrival(self) -> float:
        return inf if self._upcoming is None else self._upcoming.arrival

    @property
    def ready(self) -> bool:
        """Whether the policy has something new to decide."""
        return self._pending.worth_asking() and bool(self._offered)

    @property
    def finished(self) -> bool:
        """Whether nothing is under way, nothing can be sent, and no task is still to arrive."""
        return not self._in_flight and self._upcoming is None and not self.ready

    @property
    def progress(self) -> tuple[int, int]:
        """Something that changes with every assignment and result."""
        return self._in_flight, len(self._records.numbers)

    @property
    def holds_tasks(self) -> bool:
        """Whether any task waits for a worker."""
        return bool(self._pending)

    def admit(self, now: float) -> bool:
        """Take in the tasks that have arrived by `now`, and tell whether there were any."""
        if self.next_arrival > now:
            return False
        while self._upcoming is not None and self._upcoming.arrival <= now:
            if self._upcoming.needs and not self._could_ever_run(self._upcoming):
                self._records.add(Attempt(self._upcoming, NO_WORKER), 0, REJECTED, nan)
            else:
                self._pending.add(self._upcoming)
            self._upcoming = next(self._arrivals, None)
        self._pending.reconsider(at_once=True)
        return True

    def assign(self, now: float) -> Attempt | None:
        """Return the next attempt to send, or None if the policy holds all that waits."""
        self._clock.now = self._policy.now = now
        pair = self._pending.pick(self._offered) if self._offered else None
        if pair is None:
            if self._served and not self._in_flight:
                self._start_round()
            return None
        task, worker = pair
        ledger = self._offered[worker]
        self._in_flight += 1
        if self.rounds:
            self._served.add(ledger.spec.index)
            del self._offered[worker]
            self._pending.reconsider(at_once=True)
        return Attempt(task, ledger.spec.index, ledger.book(task))

    def settle(self, attempt: Attempt, status: str, now: float) -> None:
        """End an attempt, with its result or without."""
        self._clock.now = self._policy.now = now
        task, ledger = attempt.task, self._ledgers[attempt.worker]
        ledger.release(task, attempt.slot)
        self._in_flight -= 1
        number = self._resubmitted.get(task.id, 0)
        self._records.add(attempt, number, status, now)
        if number < self._resubmit and status in LOSSES:
            self._resubmitted[task.id] = number + 1
            self._pending.add(task)
        if self._learns:
            returned = now if status == COMPLETED else nan
            outcome = Outcome(status, attempt.finish - attempt.start, returned - task.arrival)
            self._policy.on_result(task, ledger.view, outcome)
        self._pending.reconsider(at_once=False)
        if self._served and not self._in_flight and not self._offered:
            self._start_round()

    def join(self, worker: int, report: Report) -> None:
        """Start offering a worker, which says how it is."""
        ledger = self._ledgers.get(worker)
        if ledger is None:
            return
        self._clock.now = self._policy.now = ledger.connected_since = report.time
        ledger.reports.clear()
        ledger.note(report)
        self._update_offer()
        self._policy.on_join(ledger.view)

    def leave(self, worker: int, now: float) -> None:
        """Stop offering a worker. The shell settles the attempts that were lost with it."""
        ledger = self._ledgers.get(worker)
        if ledger is None or ledger.connected_since is None:
            return
        self._clock.now = self._policy.now = now
        ledger.past_connections.append(now - ledger.connected_since)
        ledger.connected_since = None
        self._update_offer()
        if not self._in_flight and not self._offered:
            self._start_round()
        self._policy.on_leave(ledger.view)

    def report(self, worker: int, report: Report) -> None:
        """Note a worker's charge and signal."""
        if worker in self._ledgers:
            self._ledgers[worker].note(report)

    def close(self) -> Records:
        """End what still waits as unscheduled, and return the records."""
        for task in self._pending:
            number = self._resubmitted.get(task.id, 0)
            self._records.add(Attempt(task, NO_WORKER), number, UNSCHEDULED, nan)
        return self._records

    def _could_ever_run(self, task: Task) -> bool:
        return any(all(map(le, task.needs, own.spec.resources)) for own in self._ledgers.values())

    def _start_round(self) -> None:
        self._served.clear()
        self._update_offer()

    def _update_offer(self) -> None:
        self._offered = {
            ledger.view: ledger
            for index, ledger in self._ledgers.items()
            if ledger.connected_since is not None and index not in self._served
        }
        self._pending.reconsider(at_once=True)
