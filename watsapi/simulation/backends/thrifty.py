"""The backend that makes as few blocking calls as it can, by having actors wait for flows too."""

from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from math import inf
from operator import attrgetter
from typing import Any

from watsapi.simulation.backends.agenda import AWAKE, PRECISION_S, Actor, Execution, Flow, Operation
from watsapi.simulation.backends.plain import PlainBackend
from watsapi.simulation.engine import Activity, Engine, Host

# A wait costs as much as it has flows, so an actor takes on only this many for others.
FEW_FLOWS = 4
# SimGrid looks through all prepared transfers whenever one ends.
MOST_POSTED = 256
# Asking more flows than this whether they have ended costs more than a blocking call.
MOST_ASKED = 64
_MARGIN_S = 10 * PRECISION_S
_EARLIEST = attrgetter("earliest")


class _Waiter:
    """The `flows` that one actor waits for.

    While it `listens`, it also waits on a `posted` transfer between the hosts that it `expects` one
    from, which has yet to start. A sender starts that very one, and so need not wake the actor to
    tell it. Only a transfer can end a wait on transfers, so it waits on a `bell` too.
    """

    __slots__ = ("bell", "expects", "flows", "listens", "posted")

    def __init__(self) -> None:
        self.flows: dict[Flow, Activity] = {}
        self.posted: dict[tuple[Host, Host], Activity] = {}
        self.expects: tuple[Host, Host] | None = None
        self.listens: tuple[Host, Host] | None = None
        self.bell: Activity = None


class ThriftyBackend(PlainBackend):
    """Only executions have couriers. A flow is waited for by its receiver, or else by its sender.

    A flow cannot end before its `earliest`, when it would on an idle network. The first actor to
    wake at an instant finds those that have ended by asking all that are past this time.
    """

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._waiters: defaultdict[Actor, _Waiter] = defaultdict(_Waiter)
        self._watched: list[Flow] = []  # By their `earliest`.
        self._watchers: dict[Flow, _Waiter] = {}
        self._spare_bells: list[Activity] = []
        self._posted, self._asked_at = 0, -inf

    def watch(self, flow: Flow, done: Callable[[Any], None]) -> None:
        flow.done = done
        if flow.activity is None:
            return
        if flow.earliest <= self.exact and flow.activity.finish_time >= 0:
            flow.has_ended = True
            self.ended.append(flow)
        else:
            self._assign(flow, self.running)

    def cancel(self, operation: Operation) -> None:
        super().cancel(operation)
        if isinstance(operation, Flow) and operation in self._watchers:
            del self._watchers.pop(operation).flows[operation]
            self._watched.remove(operation)

    def awaited(self, ignored: Callable[[Any], None]) -> list[object]:
        return [*super().awaited(ignored), *self._watched]

    def sleep(self, actor: Actor, due: float) -> None:
        waiter, engine, actor.wakes_at = self._waiters[actor], self._engine, due
        flows = waiter.flows
        if due == inf:
            if flows or waiter.expects:
                self._wait_for_flows(waiter, waiter.expects, -1.0)
            else:
                self._semaphores[actor].acquire()
        elif waiter.expects and engine.times_out_cheaply:
            self._wait_for_flows(waiter, waiter.expects, due - self.exact)
        elif flows and min(map(_EARLIEST, flows)) <= due:
            self._wait_for_flows(waiter, None, due - self.exact)
        else:
            self._semaphores[actor].acquire_timeout(due - self.exact)
        actor.wakes_at, exact = AWAKE, engine.now()
        self.exact, self.limit = exact, exact + PRECISION_S
        if self._watched and self._watched[0].earliest <= exact:
            self._collect(waiter, exact)
        if self._carried:
            engine.let_others_run()

    def wake(self, actor: Actor) -> None:
        waiter = self._waiters[actor]
        if waiter.bell is None:
            super().wake(actor)
        else:
            self.chores.append(partial(_ring, waiter.bell))
            actor.wakes_at, waiter.bell, waiter.expects = AWAKE, None, None

    def _wait_for_flows(
        self, waiter: _Waiter, ends: tuple[Host, Host] | None, seconds: float
    ) -> None:
        engine, spare, awaited = self._engine, self._spare_bells, [*waiter.flows.values()]
        if ends:
            if ends not in waiter.posted:
                waiter.posted[ends] = engine.prepare_transfer(*ends)
                self._posted += 1
            awaited.append(waiter.posted[ends])
        bell = spare.pop() if spare else engine.prepare_transfer(*ends or [*waiter.flows][0].ends)
        waiter.bell, waiter.listens = bell, ends
        awaited.append(bell)
        try:  # noqa: SIM105  `suppress` takes as long as the wait.
            engine.wait_for_any(awaited, seconds)
        except engine.interruptions:
            pass
        if waiter.bell is not None:
            spare.append(bell)
        waiter.bell = waiter.listens = None

    def begin(self, flow: Any) -> None:
        if flow.is_cancelled:
            return
        if type(flow) is Execution:
            super().begin(flow)
            return
        flow.order = next(self.order)
        starter, receiver, ends = self.running, flow.receiver, flow.ends
        latency, bandwidth = self._engine.best_cases[ends]
        flow.earliest = self.exact + latency + flow.size / bandwidth - _MARGIN_S
        if receiver is not None and receiver is not starter:
            waiter = self._waiters[receiver]
            if waiter.listens == ends and flow.done:
                activity = waiter.flows[flow] = flow.activity = waiter.posted.pop(ends)
                waiter.listens, self._watchers[flow] = None, waiter
                self._posted -= 1
                insort(self._watched, flow, key=_EARLIEST)
                activity.set_payload_size(flow.size)
                activity.start()
                return
            waiter.expects = ends if self._posted < MOST_POSTED or ends in waiter.posted else None
        flow.activity = self._engine.start_transfer(*ends, flow.size)
        if flow.is_cancelled:
            flow.activity.cancel()
        elif flow.done:
            self._assign(flow, starter)

    def _assign(self, flow: Flow, running: Actor) -> None:
        receiver, waiter = flow.receiver, self._waiters[running]
        if receiver is not None and receiver.has_started:
            wakes_in_time = receiver.wakes_at < flow.earliest
            if wakes_in_time or len(waiter.flows) >= FEW_FLOWS:
                waiter = self._waiters[receiver]
                if not wakes_in_time:
                    self.wake(receiver)
        waiter.flows[flow], self._watchers[flow] = flow.activity, waiter
        insort(self._watched, flow, key=_EARLIEST)

    def _collect(self, waiter: _Waiter, exact: float) -> None:
        """Announce the flows that have ended. If too many may have, each actor asks its own."""
        count = bisect(self._watched, exact, key=_EARLIEST)
        is_crowded = count > MOST_ASKED
        asked = [] if is_crowded else self._watched[:count]
        if is_crowded or exact == self._asked_at:
            own = [flow for flow in waiter.flows if flow.activity.finish_time >= 0]
            asked = own if is_crowded or not own else asked
        for flow in asked:
            if flow.activity.finish_time >= 0:
                del self._watchers.pop(flow).flows[flow]
                self._watched.remove(flow)
                flow.has_ended = True
                self.ended.append(flow)
        if is_crowded:
            self._engine.let_others_run()
        else:
            self._asked_at = exact


def _ring(bell: Activity) -> None:
    bell.set_payload_size(1 << 50)
    bell.start()
    bell.cancel()
