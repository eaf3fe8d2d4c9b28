"""The scheduler, round which the s4u actor and the program on a real node are shells."""

from __future__ import annotations

from collections import defaultdict, deque
from functools import partial
from heapq import heappop
from itertools import chain
from math import inf, nan
from operator import le
from typing import Collection, Iterable, Sequence

from watsapi.core.contracts.acting import ORDERS, Split
from watsapi.core.contracts.decider import Requests, overrides
from watsapi.core.contracts.planning import Planner, checked_plan
from watsapi.core.contracts.policy import Policy
from watsapi.core.contracts.task import (
    COMPLETED,
    IN_FLIGHT,
    LEFT,
    LOSSES,
    ORIGIN_DOWN,
    REJECTED,
    UNSCHEDULED,
    WORKER_SILENT,
    Attempt,
    Outcome,
    Task,
    loss_status,
)
from watsapi.core.contracts.timetable import Workflow
from watsapi.core.contracts.worker import Ledger, Viewpoint, Worker, WorkerSpec
from watsapi.core.events import JOINED, MOVED, PATIENCE_S, REPORTED, Change, Event
from watsapi.core.forecast import Forecast
from watsapi.core.outlook import Outlook
from watsapi.core.scheduling.actions import Actions
from watsapi.core.scheduling.decisions import log_decision
from watsapi.core.scheduling.delays import Delays
from watsapi.core.scheduling.dependencies import Dependencies
from watsapi.core.scheduling.detection import Detection
from watsapi.core.scheduling.informed import InformedLedger
from watsapi.core.scheduling.origins import Origins
from watsapi.core.scheduling.pending import Offer, OneByOne, Pick, Planned
from watsapi.core.scheduling.records import FIELDS, NO_WORKER, Records
from watsapi.core.scheduling.roster import Roster
from watsapi.core.scheduling.switches import PowerLogs, Switches
from watsapi.core.scheduling.tenants import Tenants
from watsapi.core.scheduling.width import is_big_enough, narrowed
from watsapi.core.surroundings import LoadReports

# Tasks are given up once a policy has held them through this many timers, and for `PATIENCE_S`.
MOST_TIMERS_IN_VAIN = 10_000
# The slot of an attempt that is already off its worker's books.
_RELEASED = -1


class Scheduler:
    """The books of one decider. It asks a policy where tasks go, and records what becomes of them.

    A shell reports events with their time, which never runs backwards. It calls `advance` at
    `next_due` and `assign` while `ready`, takes each attempt through its `LifeCycle`, aborts those
    in `aborted`, stops those in `stops`, sends the orders of `switches`, and ends once `finished`.

    The scheduler runs on `node`, in `site`. If that node is a worker, `host` is its index. With
    `rounds`, each worker gets one task, and the next round waits for all their results. A lost task
    goes back to the policy up to `resubmit` times. The workers in `absent` have yet to join. It
    goes on at least until the `horizon`.

    It hears of each task on its arrival, or else at the next of the times in `heard`, and of other
    schedulers' tasks through `loads`. With `logs`, it records each decision, and with
    `counts_traffic` each transfer. With `wide`, some tasks may ask for several cores.

    `origins`, `dependencies`, `detection`, `delays` and `tenants` are optional parts. Any of them
    combine, but dependencies need origins.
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
        host: int | None = None,
        heard: Iterable[float] | None = None,
        loads: LoadReports | None = None,
        rounds: bool = False,
        resubmit: int = 0,
        absent: Collection[int] = (),
        logs: bool = False,
        wide: bool = False,
        counts_traffic: bool = False,
        horizon: float = 0.0,
        outlook: Outlook | None = None,
        power_logs: PowerLogs | None = None,
        origins: Origins | None = None,
        dependencies: Dependencies | None = None,
        detection: Detection | None = None,
        delays: Delays | None = None,
        tenants: Tenants | None = None,
    ) -> None:
        self.rounds, self.node, self.last_active = rounds, node, 0.0
        self.aborted = dependencies.aborted if dependencies else deque()
        self._origins, self._dependencies, self._detection = origins, dependencies, detection
        self._policy, self._requests = policy, Requests.of(policy)
        self._delays = delays
        self._makes_plans = isinstance(policy, Planner) and not rounds
        self._learns = overrides(type(policy), "on_result")
        self._timers_in_vain = self._in_flight = 0
        self._resubmit, self._loads, self._host = resubmit, loads, host
        self._attempts_made: dict[int, int] = {}
        self._losses: dict[int, int] = {}
        # Why each origin, or the scheduler's own node, is down.
        self._down: defaultdict[str, set[str]] = defaultdict(set)
        self._is_down = False
        self._records = Records(index, self._requests.recorded, counts_traffic=counts_traffic)

        map = origins.map if origins else None
        catalogue = dependencies.catalogue if dependencies else None
        self._viewpoint = viewpoint = Viewpoint(node, site, outlook)
        self._horizon, self._alarms = horizon, viewpoint.alarms
        self._alarms += [horizon] * bool(horizon)
        self._ledgers = {
            spec.index: InformedLedger(spec, viewpoint, map, catalogue, loads, index, node)
            if map or loads
            else Ledger(spec, viewpoint)
            for spec in workers
        }
        self._sizes = list({tuple(spec.resources) for spec in workers})
        for ledger in self._ledgers.values():
            if wide or ledger.spec.discipline.order != "fifo":
                ledger.forecast = Forecast(ledger.spec.cores, ledger.spec.discipline)
                ledger.foresees = True
        logs_of_power = {} if power_logs is None else power_logs
        self.switches = Switches(self._ledgers, self._requests, logs_of_power, self._can_reach)
        self._actions = actions = Actions(self, viewpoint, self._records, dependencies)
        self.stops, vars(policy)[ORDERS] = actions.stops, actions
        self._offer = offer = Offer(viewpoint)
        self._tenants = actions.tenants = tenants or Tenants({}, {})
        if tenants:
            tenants.adopt(self._ledgers.values(), self._requests)
            offer.narrow = None if tenants.fit_everywhere else self._narrow
        offer.log = partial(log_decision, policy) if logs else None
        offer.all_refuse = all(spec.refuses for spec in workers)
        if origins:
            origins.adopt(self._ledgers)
            offer.narrow, offer.has_more = self._narrow, bool(origins.own)
        if dependencies:
            dependencies.adopt(self, resubmit)
        plans = overrides(type(policy), "schedule")
        self._pending = (Planned if plans else OneByOne)(policy, offer)
        tasks = narrowed(tasks, workers, node) if wide else tasks
        self._arrivals, self._heard = iter(tasks), None if heard is None else iter(heard)
        self._expect_task()
        self._roster = Roster(policy, self._ledgers, absent, offer, self.reconsider)

    @property
    def next_due(self) -> float:
        """The time of the next arrival, timer or detection, or the end of a delay or a boot."""
        timer = self._requests.next_timer
        due = timer if timer < self._next_arrival else self._next_arrival
        if self._delays:
            due = min(due, self._delays.next_due)
        if self._alarms:
            due = min(due, self._alarms[0])
        return min(due, self._detection.next_due) if self._detection else due

    @property
    def ready(self) -> bool:
        """Whether there is something new to decide, to send or to abort."""
        if self.aborted or self._actions.unsent or self._actions.later:
            return True
        if self._is_down:
            return False
        if self._dependencies and self._dependencies.ahead:
            return True
        return self._pending.worth_asking and bool(self._offer.workers or self._offer.has_more)

    @property
    def finished(self) -> bool:
        """Whether no task is under way or still to arrive, and none can be sent."""
        if self._in_flight or self._upcoming is not None or self.ready or self.waits_for_others:
            return False
        if self._delays or self.switches.orders:
            return False
        if self._alarms and self._alarms[0] <= self._horizon:
            return False
        timer = min([self._requests.next_timer, *self._alarms[:1]])
        has_waited = timer - self.last_active > PATIENCE_S
        gives_up = has_waited and self._timers_in_vain >= MOST_TIMERS_IN_VAIN
        return not self._pending or timer == inf or gives_up

    @property
    def progress(self) -> tuple[int, int, int, float]:
        """How many tasks wait, how many are under way and have ended, and the next arrival."""
        waiting = len(self._pending) + len(self._dependencies.ahead if self._dependencies else ())
        return (
            waiting + len(self._delays or ()),
            self._in_flight,
            len(self._records.numbers) // len(FIELDS),
            self._next_arrival,
        )

    @property
    def holds_tasks(self) -> bool:
        """Whether any task waits for a worker."""
        return bool(self._pending or (self._dependencies and self._dependencies.ahead))

    @property
    def waits_for_others(self) -> bool:
        """Whether it holds tasks while other schedulers' are on its workers, which may change."""
        if self._loads is None or not self._pending:
            return False
        return any(own.view.queued > own.queued for own in self._offer.workers.values())

    def advance(self, now: float) -> None:
        """Take in the tasks that have arrived by `now`, and tell the policy of a timer."""
        if self._detection:
            self.detect(now)
        self._viewpoint.now = self._policy.now = now
        self._viewpoint.subject = None
        if self.switches.logs or self.switches.deferred:
            self.switches.refresh(now)
        while self._alarms and self._alarms[0] <= now:
            heappop(self._alarms)
            self._timers_in_vain += 1
        steps: list[Task] = []
        while self._upcoming is not None and self._next_arrival <= now:
            task = self._upcoming
            if task.step.position < 0:
                self.enqueue(task, self._next_arrival)
            elif self._delays is not None and self._makes_plans:
                self._delays.add(task, self._next_arrival, whole=True)
            else:
                steps.append(task)
            self._expect_task()
            self.last_active, self._timers_in_vain = now, 0
        for task, is_whole in self._delays.due(now) if self._delays else ():
            steps.append(task) if is_whole else self._pending.add(task)
            self.last_active, self._timers_in_vain = now, 0
        if self._requests.next_timer <= now:
            self._requests.pop_timer()
            self._timers_in_vain += 1
            self._policy.on_timer()
        if steps and self._dependencies:
            self._dependencies.arrive(steps, self._plan)
        self._pending.reconsider(at_once=True)

    def detect(self, now: float) -> None:
        """Notice the absences that are due. `advance` does so too, but a round may hold that up."""
        for worker in self._detection.due(now) if self._detection else ():
            self._notice(worker, now)

    def assign(self, now: float) -> Attempt | None:
        """Return the next attempt to carry out, if a plan or the policy has a worker for a task."""
        self._viewpoint.now = self._policy.now = now
        actions = self._actions
        if self.switches.logs:
            self.switches.refresh(now)
        if (actions.later or actions.unsent) and actions.has_unsent():
            return self._send_booked(actions.unsent.popleft(), now)
        if self._is_down:
            return None
        pair: Pick | None = None
        if self._dependencies:
            pair = self._dependencies.next_planned(self._is_offered)
        if not pair and (self._offer.workers or self._offer.has_more):
            pair = self._pending.pick()
        if not pair:
            self._end_round()
            return None
        task, answer = pair
        if self._viewpoint.promised:
            actions.keep_promises(task)
        if isinstance(answer, Worker):
            attempt = actions.alone[task.id] = self.book(task, answer)
            if self.rounds:
                self._roster.serve(answer._ledger)
            return self._prepare(attempt, now) if self._dependencies or self._detection else attempt
        self._split(task, answer) if isinstance(answer, Split) else self.end_unsent(task, REJECTED)
        return None

    def book(self, task: Task, worker: Worker) -> Attempt:
        """Count a task as being on a worker, and return its attempt."""
        ledger = worker._ledger
        self._in_flight += 1
        origin = task.origin or self.node
        attempt = ledger.latest = Attempt(task, ledger.spec.index, ledger.book(task), origin)
        return attempt

    def settle(self, attempt: Attempt, status: str, now: float) -> None:
        """End an attempt, with its result or without."""
        if self._detection and status != COMPLETED and attempt.worker in self._detection.absences:
            attempt.end = attempt.end if attempt.end <= now else now
            self._detection.absences[attempt.worker].lost.append((attempt, status))
            return
        self._viewpoint.now = self._policy.now = self.last_active = now
        self._timers_in_vain = 0
        task, ledger = attempt.task, self._ledgers[attempt.worker]
        if attempt.slot != _RELEASED:
            ledger.release(task, attempt.slot)
        self._in_flight -= 1
        if self.switches.logs or self.switches.deferred:
            self.switches.refresh(now)
        if attempt.role:
            status = self._actions.settle(attempt, status, now)
        else:
            del self._actions.alone[task.id]
            if self._dependencies and attempt.staged:
                status = self._dependencies.cause_of(attempt, status)
            is_last = status == COMPLETED and not attempt.staged
            number = self._attempts_made.get(task.id, 0) if is_last else self.next_number(task)
            self._records.add(attempt, number, status, now)
            if not is_last:
                self.conclude(task, attempt, status)
        if self._learns:
            returned = (attempt.end if attempt.end <= now else now) if status == COMPLETED else nan
            self._look_from(attempt.origin)
            outcome = Outcome(status, attempt.runtime, returned - task.arrival)
            self._policy.on_result(task, ledger.view, outcome)
        self._pending.reconsider(at_once=False)
        if self._roster.served and not self._in_flight and not self._offer.workers:
            self._roster.start_round()

    def next_number(self, task: Task) -> int:
        """Return the number of a task's next attempt, which is then taken."""
        number = self._attempts_made.get(task.id, 0)
        self._attempts_made[task.id] = number + 1
        return number

    def conclude(self, task: Task, last: Attempt, status: str) -> None:
        """Go on from a task that is done, or has no attempt left: to its children, or a new try."""
        if self._dependencies and task.step.position >= 0:
            worker = self._ledgers[last.worker].spec.name
            if last.role and status == COMPLETED:
                self._dependencies.catalogue.adopt(last, worker)
            self._dependencies.settle(last, worker, status)
        elif status in LOSSES and self._losses.get(task.id, 0) < self._resubmit:
            self._losses[task.id] = self._losses.get(task.id, 0) + 1
            self.enqueue(task)

    def workers_for(self, task: Task | None, *, looks: bool) -> list[Worker]:
        """Return the workers that are there, or those of them that could take a task.

        With `looks`, the views give their estimates for that task from then on.
        """
        viewpoint, origin = self._viewpoint, (task and task.origin) or self.node
        before = viewpoint.origin, viewpoint.site, viewpoint.subject
        workers = [
            ledger.view
            for ledger in self._ledgers.values()
            if not ledger.obstacles and (ledger.spec.serves_others or ledger.spec.name == origin)
        ]
        if task:
            workers = [w for w in self._narrow(task, workers) if is_big_enough(w, task)]
        viewpoint.subject = task
        if not looks:
            viewpoint.origin, viewpoint.site, viewpoint.subject = before
        return [] if self._down.get(origin) and task else workers

    def hear_of_finish(self, attempt: Attempt, now: float) -> None:
        """Take a task off its worker's books before its result is back, as by instant knowledge."""
        ledger = self._ledgers[attempt.worker]
        self._viewpoint.now = now
        self._viewpoint.now += ledger.outbound(attempt.task)
        ledger.release(attempt.task, attempt.slot)
        self._viewpoint.now, attempt.slot = now, _RELEASED
        self._pending.reconsider(at_once=False)

    def hear_of_charges(self, charges: Iterable[tuple[int, float]]) -> None:
        """Take the workers' true charges, as by instant knowledge, without waiting for reports."""
        for worker, charge in charges:
            if worker in self._ledgers:
                self._ledgers[worker].battery = charge

    def observe(self, event: Event) -> list[Change]:
        """Hear of a worker or a link. Return what that means for the attempts under way."""
        subject = event.subject
        ledger = None if isinstance(subject, str) else self._ledgers.get(subject)
        if event.kind == REPORTED:
            if ledger and event.report:
                ledger.note(event.report)
            return []
        if isinstance(subject, str):
            changes = self._observe_link(event, subject)
        elif event.kind == MOVED:
            changes = []
        else:
            changes = self._observe_worker(event, ledger) if ledger else []
            changes += self._observe_origin(event, subject)
        self._check_files(event.time, changes)
        if self._tenants.functions and (event.is_return or isinstance(subject, str)):
            self._viewpoint.now = event.time
            self.switches.send_again()
        return changes

    def close(self) -> Records:
        """End what still waits as unscheduled, and return the records."""
        while self._dependencies and self._dependencies.next_planned(lambda *_: False):
            pass
        self.give_up(list(self._pending), UNSCHEDULED)
        return self._records

    def enqueue(self, task: Task, since: float | None = None) -> None:
        """Have a task wait for the policy, unless its origin is down or no worker is big enough.

        Any delay counts from `since`, or else from now.
        """
        if self._down and self._down.get(task.origin or self.node):
            self.end_unsent(task, ORIGIN_DOWN)
        elif task.needs and not any(all(map(le, task.needs, size)) for size in self._sizes):
            self.end_unsent(task, REJECTED)
        elif self._delays is None:
            self._pending.add(task)
        else:
            self._delays.add(task, self._viewpoint.now if since is None else since)

    def withdraw(self, tasks: Iterable[Task]) -> None:
        """Take tasks that wait for the policy back."""
        ids = {task.id for task in tasks}
        self._pending.remove(ids)
        if self._delays:
            self._delays.remove(ids)

    def reconsider(self) -> None:
        """Have the policy look at all waiting tasks afresh."""
        self._pending.reconsider(at_once=True)

    def end_unsent(self, task: Task, status: str) -> None:
        """End a task for good without an attempt, and with it all that wait for it."""
        self.record_unsent(task, status)
        if self._dependencies and task.step.position >= 0:
            self._dependencies.fail(task)

    def record_unsent(self, task: Task, status: str) -> None:
        number = self._attempts_made.get(task.id, 0)
        self._records.add(Attempt(task, NO_WORKER), number, status, nan)

    def waiting(self) -> Iterable[Task]:
        return chain(self._pending, self._delays or ())

    def give_up(self, tasks: list[Task], status: str) -> None:
        self.withdraw(tasks)
        for task in tasks:
            self.end_unsent(task, status)

    def _end_round(self) -> None:
        if self._roster.served and not self._in_flight:
            self._roster.start_round()

    def _split(self, task: Task, split: Split) -> None:
        self._actions.split(task, split)
        for worker in split.shares if self.rounds else ():
            self._roster.serve(worker._ledger)

    def _send_booked(self, attempt: Attempt, now: float) -> Attempt | None:
        """Return a copy or a part, unless it has become pointless or impossible while it waited."""
        assert attempt.role
        if self._is_down or self._down.get(attempt.origin):
            self.settle(attempt, ORIGIN_DOWN, now)
        elif attempt.role.verdict or not self._actions.can_send(
            attempt.task, self._ledgers[attempt.worker].view
        ):
            self.settle(attempt, WORKER_SILENT, now)
        else:
            return self._prepare(attempt, now)
        return None

    def _expect_task(self) -> None:
        task = self._upcoming = next(self._arrivals, None)
        self._next_arrival = (
            inf if task is None else next(self._heard) if self._heard else task.arrival
        )

    def _look_from(self, origin: str) -> None:
        viewpoint = self._viewpoint
        viewpoint.origin = origin
        if self._origins:
            viewpoint.site = self._origins.map.site(origin, viewpoint.now)

    def _narrow(self, task: Task, workers: list[Worker]) -> list[Worker]:
        """Return the workers that a task can be offered. The views then look from its origin."""
        if self._origins:
            self._look_from(task.origin or self.node)
            workers = self._origins.reachable(self._viewpoint.origin, workers, self._viewpoint.now)
        workers = self._tenants.with_room(task, workers)
        if self._dependencies:
            return self._dependencies.catalogue.supplied(task, workers, self._viewpoint.now)
        return workers

    def _can_reach(self, ledger: Ledger) -> bool:
        """Tell whether an order that is sent now gets to a worker."""
        name, now = ledger.spec.name, self._viewpoint.now
        if name == self.node or self._down.get(self.node):
            return not self._down.get(self.node)
        if ledger.obstacles or (self._detection and ledger.spec.index in self._detection.absences):
            return False
        map = self._origins.map if self._origins else None
        return not map or (
            map.is_connected(self.node, now) and not map.is_cut(self.node, name, now)
        )

    def _is_offered(self, task: Task, worker: Worker) -> bool:
        offered = self._narrow(task, [worker] if worker in self._offer.workers else [])
        is_able = worker in offered and task.cores <= worker.cores
        return is_able and not self._down.get(task.origin or self.node)

    def _plan(self, tasks: list[Task]) -> list[tuple[Task, Worker]]:
        """Return a planner's pairs for a workflow. Any other policy has none."""
        policy, first, now = self._policy, tasks[0], self._viewpoint.now
        if not (self._makes_plans and isinstance(policy, Planner)):
            return []
        offered = self._narrow(first, list(self._offer.workers))
        workers = [worker for worker in offered if all(map(le, first.needs, worker.resources))]
        if not (workers and self._origins and self._dependencies):
            return []
        origin, direct = first.origin or self.node, self._dependencies.catalogue.direct
        workflow = Workflow(tasks, self._origins.map, origin, now, direct=direct)
        pairs, makespan = checked_plan(policy, workflow, workers)
        self._records.planned.append((first.id, now - first.arrival + makespan))
        return pairs

    def _prepare(self, attempt: Attempt, now: float) -> Attempt | None:
        """Stage an attempt's files. One for a worker that has gone unnoticed is lost at once."""
        absences = self._detection.absences if self._detection else {}
        name, absence = self._ledgers[attempt.worker].spec.name, absences.get(attempt.worker)
        cause = absence.event.cause if absence else ""
        is_lost = bool(cause) and not (cause == LEFT and attempt.origin == name)
        if self._dependencies and attempt.task.step.position >= 0:
            silent = {self._ledgers[worker].spec.name for worker in absences}
            self._dependencies.stage(attempt, name, now, silent, is_lost=is_lost)
        if not is_lost:
            return attempt
        attempt.dispatch = now
        self.settle(attempt, loss_status(cause, IN_FLIGHT), now)
        return None

    def _observe_link(self, event: Event, link: str) -> list[Change]:
        if not self._origins:
            behind = [ledger for ledger in self._ledgers.values() if link in ledger.spec.links]
            return self._learn(event, behind, WORKER_SILENT, f"link {link}")
        self._pending.reconsider(at_once=True)
        self._origins.map.switch(link, is_down=not event.is_return)
        busy = (ledger for ledger in self._ledgers.values() if ledger.queued)
        return [] if event.is_return else self._origins.cut_off(busy, event.time)

    def _observe_worker(self, event: Event, ledger: Ledger) -> list[Change]:
        worker, detection = ledger.spec.index, self._detection
        if detection and worker in detection.absences:
            self._notice(worker, event.time)
        if event.kind == JOINED:
            ledger.reports.clear()
        if event.report:
            ledger.note(event.report)
        is_remote = ledger.spec.serves_others and worker != self._host
        if detection and is_remote and not (event.is_return or ledger.obstacles):
            detection.overlook(worker, event)
            return [Change(worker, event.cause, event.works_on)]
        return self._learn(event, [ledger], event.cause, event.cause)

    def _observe_origin(self, event: Event, worker: int) -> list[Change]:
        """Give up the tasks of an origin that has gone down, which may be our own node."""
        names = self._origins.names if self._origins else {}
        origin = self.node if worker == self._host else names.get(worker)
        if origin is not None and event.is_return:
            self._pending.reconsider(at_once=True)
        if origin is None or event.cause == LEFT:
            return []
        causes = self._down[origin]
        causes.discard(event.cause) if event.is_return else causes.add(event.cause)
        if worker == self._host:
            self._is_down = bool(causes) and any(name != origin for name in names.values())
        if event.is_return:
            return []
        own = [task for task in self.waiting() if (task.origin or self.node) == origin]
        self.give_up(own, ORIGIN_DOWN)
        used = {worker, *(ledger.spec.index for ledger in self._roster.servers)}
        return [Change(i, ORIGIN_DOWN, origin=origin) for i in sorted(used) if i in self._ledgers]

    def _learn(
        self, event: Event, ledgers: list[Ledger], cause: str, obstacle: str
    ) -> list[Change]:
        """Put an obstacle in the way of some workers, or lift it."""
        now = self._viewpoint.now = self._policy.now = event.time
        self.switches.refresh(now)
        if event.is_return:
            back = [ledger for ledger in ledgers if self._roster.clear(ledger, obstacle, now)]
            return [Change(ledger.spec.index) for ledger in back]
        for ledger in ledgers:
            ledger.works_offline = event.works_on and not ledger.obstacles
            self._roster.obstruct(ledger, obstacle, now, is_idle=not self._in_flight)
        return [Change(ledger.spec.index, cause, event.works_on) for ledger in ledgers]

    def _notice(self, worker: int, now: float) -> None:
        """Learn of a worker's absence, and end the attempts that were lost while it went unseen."""
        assert self._detection
        _, event, lost = self._detection.absences.pop(worker)
        ledgers = [self._ledgers[worker]]
        changes = self._learn(event._replace(time=now), ledgers, event.cause, event.cause)
        self._check_files(now, changes)
        for attempt, status in lost:
            self.settle(attempt, status, now)

    def _check_files(self, now: float, changes: list[Change]) -> None:
        if self._dependencies:
            has_losses = any(change.cause for change in changes)
            self._viewpoint.now = now
            self._dependencies.follow(self._ledgers.values(), self.waiting(), now, has_losses)
