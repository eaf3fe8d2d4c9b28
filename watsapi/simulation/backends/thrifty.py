"""The backend that makes as few blocking calls as it can, by having actors wait for flows too."""

from collections import defaultdict
from collections.abc import Callable
from heapq import heappop, heappush
from math import inf
from typing import Any

from watsapi.simulation.backends.agenda import AWAKE, PRECISION_S, Actor, Flow, Operation
from watsapi.simulation.backends.plain import PlainBackend
from watsapi.simulation.engine import Activity, Engine, Host

# A wait costs as much as it has flows, so an actor takes on only this many for others.
FEW_FLOWS = 4
# SimGrid looks through all prepared transfers whenever one ends.
MOST_POSTED = 256
# Asking more flows than this whether they have ended costs more than a blocking call.
MOST_ASKED = 64
_MARGIN_S = 10 * PRECISION_S


class _Waiter:
    """The `flows` that one actor waits for, each with the earliest time at which it can end.

    It also waits on a `posted` transfer between the hosts that it `expects` one from, which has yet
    to start. A sender starts that very one, which saves waking the actor to tell it. Only a transfer
    can end a wait on transfers, so to be woken it waits on a `bell` too.
    """

    __slots__ = ("bell", "expects", "flows", "listens", "posted")

    def __init__(self) -> None:
        self.flows: dict[Flow, float] = {}
        self.posted: dict[tuple[Host, Host], Activity] = {}
        self.expects: tuple[Host, Host] | None = None
        self.listens: tuple[Host, Host] | None = None
        self.bell: Activity = None


class ThriftyBackend(PlainBackend):
    """Only executions have couriers. A flow is waited for by its receiver, or else by its sender.

    The first actor to wake finds the flows that have ended by asking those that are `ripe`: they
    have been under way for as long as they would take on an idle network.
    """

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._waiters: defaultdict[Actor, _Waiter] = defaultdict(_Waiter)
        self._watchers: dict[Flow, _Waiter] = {}
        self._unwatched: dict[Flow, float] = {}
        self._unripe: list[tuple[float, int, Flow]] = []
        self._ripe: dict[Flow, None] = {}
        self._spare_bells: list[Activity] = []
        self._posted, self._asked_at = 0, -inf

    def start(self, flow: Flow) -> None:
        flow.order = next(self.order)
        self.chores.append((self._begin, flow))

    def watch(self, flow: Flow, done: Callable[[Any], None]) -> None:
        flow.done = done
        if flow in self._unwatched:
            earliest = self._unwatched.pop(flow)
            if earliest <= self.limit and flow.activity.finish_time >= 0:
                self.announce(flow)
            else:
                self._assign(flow, earliest, self.running)

    def cancel(self, operation: Operation) -> None:
        super().cancel(operation)
        if isinstance(operation, Flow):
            self._unwatched.pop(operation, None)
            if operation in self._watchers:
                self._forget(operation)

    def awaited(self, ignored: Callable[[Any], None]) -> list[object]:
        return [*super().awaited(ignored), *self._watchers.copy()]

    def sleep(self, actor: Actor, due: float) -> None:
        waiter, engine, ended = self._waiters[actor], self._engine, None
        flows = (
            [f for f, earliest in waiter.flows.items() if earliest <= due] if waiter.flows else []
        )
        ends = waiter.expects if due == inf or engine.times_out_cheaply else None
        if ends and ends not in waiter.posted:
            ends = self._post(waiter, ends)
        actor.wakes_at = due
        if flows or ends:
            spare = self._spare_bells
            bell = spare.pop() if spare else engine.prepare_transfer(*(ends or flows[0].ends))
            waiter.bell, waiter.listens = bell, ends
            awaited = [flow.activity for flow in flows] if flows else []
            awaited += (bell, waiter.posted[ends]) if ends else (bell,)
            ended = engine.wait_for_any(awaited, due - self.exact if due < inf else -1.0)
            if waiter.bell is not None:
                spare.append(bell)
            waiter.bell = waiter.listens = None
        elif due < inf:
            self._semaphores[actor].acquire_timeout(due - self.exact)
        else:
            self._semaphores[actor].acquire()
        actor.wakes_at, exact = AWAKE, engine.now()
        if self._watchers and (ended or exact > self._asked_at):
            self._collect(waiter, exact)
        if self._carried:
            engine.let_others_run()
        self.exact, self.limit = exact, exact + PRECISION_S

    def wake(self, actor: Actor) -> None:
        waiter = self._waiters[actor]
        if waiter.bell is None:
            super().wake(actor)
        else:
            self.chores.append((_ring, waiter.bell))
            actor.wakes_at, waiter.bell, waiter.expects = AWAKE, None, None

    def _begin(self, flow: Flow) -> None:
        if flow.is_cancelled:
            return
        starter, receiver, ends = self.running, flow.receiver, flow.ends
        latency, bandwidth = self._engine.best_cases[ends]
        earliest = self.exact + latency + flow.size / bandwidth - _MARGIN_S
        if receiver and receiver is not starter:
            waiter = self._waiters[receiver]
            waiter.expects = ends
            if waiter.listens == ends and flow.done:
                activity = flow.activity = waiter.posted.pop(ends)
                waiter.listens, self._posted = None, self._posted - 1
                self._hand_to(waiter, flow, earliest)
                activity.set_payload_size(flow.size)
                activity.start()
                return
        flow.activity = self._engine.start_transfer(*ends, flow.size)
        if flow.is_cancelled:
            flow.activity.cancel()
        elif flow.done:
            self._assign(flow, earliest, starter)
        else:
            self._unwatched[flow] = earliest

    def _assign(self, flow: Flow, earliest: float, running: Actor) -> None:
        receiver, waiter = flow.receiver, self._waiters[running]
        if receiver and receiver.has_started:
            is_in_time = receiver.wakes_at < earliest
            if is_in_time or len(waiter.flows) >= FEW_FLOWS:
                waiter = self._waiters[receiver]
                if not is_in_time:
                    self.wake(receiver)
        self._hand_to(waiter, flow, earliest)

    def _hand_to(self, waiter: _Waiter, flow: Flow, earliest: float) -> None:
        waiter.flows[flow], self._watchers[flow] = earliest, waiter
        heappush(self._unripe, (earliest, flow.order, flow))

    def _post(self, waiter: _Waiter, ends: tuple[Host, Host]) -> tuple[Host, Host] | None:
        if self._posted >= MOST_POSTED:
            return None
        waiter.posted[ends], self._posted = self._engine.prepare_transfer(*ends), self._posted + 1
        return ends

    def _collect(self, waiter: _Waiter, exact: float) -> None:
        """Announce all flows that have ended. If too many are ripe, each actor asks its own."""
        unripe, ripe = self._unripe, self._ripe
        while unripe and unripe[0][0] <= exact:
            if (flow := heappop(unripe)[2]) in self._watchers:
                ripe[flow] = None
        is_crowded = len(ripe) > MOST_ASKED
        if is_crowded or exact == self._asked_at:
            ended = [flow for flow in waiter.flows if flow.activity.finish_time >= 0]
            if not (is_crowded or ended):  # Another actor has found what woke this one.
                return
        if not is_crowded:
            ended, self._asked_at = [f for f in ripe if f.activity.finish_time >= 0], exact
        for flow in ended:
            self._forget(flow)
            self.announce(flow)
        if is_crowded:
            self._engine.let_others_run()

    def _forget(self, flow: Flow) -> None:
        del self._watchers.pop(flow).flows[flow]
        self._ripe.pop(flow, None)


def _ring(bell: Activity) -> None:
    bell.set_payload_size(1 << 50)
    bell.start()
    bell.cancel()
