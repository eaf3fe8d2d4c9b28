"""The backend that makes as few blocking calls as it can, by having actors wait for flows too."""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

from watsapi.simulation.backends.agenda import AWAKE, PRECISION_S, Actor, Execution, Flow, Operation
from watsapi.simulation.backends.plain import PlainBackend, Sleeper
from watsapi.simulation.engine import Activity, Engine, Host

# A wait costs as much as it has flows, so an actor takes on only this many for others.
FEW_FLOWS = 4
# SimGrid looks through all prepared transfers whenever one ends.
MOST_POSTED = 256
# Looking through more flows than this costs more than a blocking call.
MOST_ASKED = 200
_MARGIN_S = 10 * PRECISION_S


class Watcher(Sleeper):
    """An actor's `flows`, which it waits for while it sleeps.

    While it `listens`, it also waits on a `posted` transfer between the hosts that it `expects` one
    from, which has yet to start. A sender starts that very one, and so need not wake the actor to
    tell it. Only a transfer can end a wait on transfers, so it waits on a `bell` too.
    """

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self.flows: dict[Flow, Activity] = {}
        self.posted: dict[tuple[Host, Host], Activity] = {}
        self.expects: tuple[Host, Host] | None = None
        self.listens: tuple[Host, Host] | None = None
        self.bell: Activity = None


class ThriftyBackend(PlainBackend):
    """A backend in which a flow is watched by its receiver, or else by its sender.

    Only executions have couriers. A flow cannot end before its `earliest`, when it would on an idle
    network. The first actor to wake at an instant finds the flows that have ended by asking all
    that are past this time.
    """

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._watched: dict[Flow, Actor] = {}
        self._spare_bells: list[Activity] = []
        self._posted, self._beginning, self._asked_at = 0, 0, 0.0

    def new_sleeper(self) -> Watcher:
        return Watcher(self._engine)

    def begin(self, flow: Any) -> None:
        if flow.is_cancelled:
            return
        starter, flow.order = self.running, next(self.order)
        if self.now > self.exact + PRECISION_S:
            self._wait_for_simgrid()
        if type(flow) is Execution:
            self._entrust(flow, starter)
            return
        receiver, ends = flow.receiver, flow.ends
        latency, bandwidth = self._engine.best_cases[ends]
        flow.earliest = self.exact + latency + flow.size / bandwidth - _MARGIN_S
        if receiver is not None and receiver is not starter and not self._engine.has_rising_links:
            watcher = receiver.sleeper
            if watcher.listens == ends and flow.done:
                activity = watcher.flows[flow] = flow.activity = watcher.posted.pop(ends)
                watcher.listens, self._watched[flow] = None, receiver
                self._posted -= 1
                activity.set_payload_size(flow.size)
                activity.start()
                return
            watcher.expects = ends if self._posted < MOST_POSTED or ends in watcher.posted else None
        self._beginning += 1
        flow.activity = self._engine.start_transfer(ends, flow.size)
        self._beginning -= 1
        if flow.is_cancelled:
            flow.activity.cancel()
        elif flow.done:
            self._assign(flow, starter)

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
        if isinstance(operation, Flow) and operation in self._watched:
            del self._watched.pop(operation).sleeper.flows[operation]

    def awaited(self, ignored: Callable[[Any], None]) -> list[object]:
        return [*super().awaited(ignored), *self._watched]

    def sleep(self, actor: Actor, due: float) -> None:
        watcher, engine = actor.sleeper, self._engine
        if engine.pipelined and self._is_next(due):
            self.limit = due + PRECISION_S
            return
        actor.wakes_at, woke = due, None
        ends = watcher.expects if engine.times_out_cheaply or due == inf else None
        if ends or (watcher.flows and (due == inf or _may_end(watcher.flows, due))):
            woke = self._wait_for_flows(watcher, ends, due)
        elif due < inf:
            watcher.semaphore.acquire_timeout(due - self.exact)
        else:
            watcher.semaphore.acquire()
        actor.wakes_at, exact = AWAKE, engine.clock.value
        if exact > self.exact:  # Or else the limit may be ahead of it.
            self.exact, self.limit = exact, exact + PRECISION_S
        if len(self._watched) > MOST_ASKED or self._carried:
            self._find_ended(watcher.flows, woke)
            engine.let_others_run()  # Each that has woken at this instant then has found its own.
        elif self._watched and (exact > self._asked_at or self._find_ended(watcher.flows, woke)):
            self._asked_at = exact
            self._find_ended(self._watched, woke)

    def wake(self, actor: Actor) -> None:
        watcher = actor.sleeper
        if watcher.bell is None:
            super().wake(actor)
        else:
            self.chores.append(partial(_ring, watcher.bell))
            actor.wakes_at, watcher.bell, watcher.expects = AWAKE, None, None

    def _is_next(self, due: float) -> bool:
        """Tell whether nothing can happen before a timer, which then needs no sleep.

        That pays off for the latencies of a pipelined network, as most start no transfer.
        """
        is_quiet = not (self._watched or self._beginning or self._carried or self.resuming)
        return is_quiet and due < inf and due == self.timers[0][0] and not self.unstarted

    def _wait_for_simgrid(self) -> None:
        self._beginning += 1
        self._engine.sleep_until(self.now)
        self._beginning -= 1
        self.catch_up()

    def _wait_for_flows(
        self, watcher: Watcher, ends: tuple[Host, Host] | None, due: float
    ) -> Activity:
        """Return the transfer that has ended the wait, if one has."""
        engine, spare, awaited = self._engine, self._spare_bells, [*watcher.flows.values()]
        if ends:
            if ends not in watcher.posted:
                watcher.posted[ends] = engine.prepare_transfer(ends[0], ends[1])
                self._posted += 1
            awaited.append(watcher.posted[ends])
        if not spare:
            spare.append(engine.prepare_transfer(*ends or next(iter(watcher.flows)).ends))
        bell = spare.pop()
        watcher.bell, watcher.listens = bell, ends
        awaited.append(bell)
        try:
            woke = engine.wait_for_any(awaited, due - self.exact if due < inf else -1.0)
        except engine.interruptions:
            woke = None
        if watcher.bell is not None:
            spare.append(bell)
        watcher.bell = watcher.listens = None
        return awaited[woke] if type(woke) is int else woke

    def _assign(self, flow: Flow, actor: Actor) -> None:
        receiver = flow.receiver
        if receiver is not None and receiver not in self.unstarted:
            if receiver.wakes_at < flow.earliest:
                actor = receiver
            elif len(actor.sleeper.flows) >= FEW_FLOWS:
                self.wake(actor := receiver)
        actor.sleeper.flows[flow], self._watched[flow] = flow.activity, actor

    def _find_ended(self, flows: dict[Flow, Any], woke: Activity) -> bool:
        exact, found = self.exact, []
        for flow in flows:
            if flow.earliest <= exact and (flow.activity is woke or flow.activity.finish_time >= 0):
                found.append(flow)
        for flow in found:
            actor = self._watched.pop(flow)
            del actor.sleeper.flows[flow]
            actor.wakes_at, flow.has_ended = AWAKE, True  # It has woken, if not yet run.
            self.ended.append(flow)
        return bool(found)


def _may_end(flows: dict[Flow, Activity], time: float) -> bool:
    for flow in flows:  # noqa: SIM110  A generator takes twice as long.
        if flow.earliest <= time:
            return True
    return False


def _ring(bell: Activity) -> None:
    bell.set_payload_size(1 << 50)
    bell.start()
    bell.cancel()
