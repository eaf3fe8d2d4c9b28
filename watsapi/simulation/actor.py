"""The event loop of an s4u actor, which waits for its timers and transfers all at once.

Each blocking call to SimGrid is a hand-off between threads, and lets other actors run. So
callbacks make no such call: they leave it as a chore, which their actor does before it waits.
"""

from collections import deque
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import Any

from watsapi.simulation.engine import (
    CANCELLED,
    Activity,
    Engine,
    Host,
    Semaphore,
    prepare_transfer,
    start_transfer,
    wait_for_any,
)

# SimGrid's own precision. Timers this close together are due together.
PRECISION_S = 1e-9
# A wait costs as much as it has transfers, so an actor takes on only this many for others.
FEW_TRANSFERS = 4
_AWAKE = -inf


class Clock:
    """The time of a run, and the actor that is running now."""

    running: "Actor"

    def __init__(self, engine: Engine) -> None:
        self.now, self.read = 0.0, engine.now
        self.order = count()


class Flow:
    """Bytes on their way between two hosts, by SimGrid's model. `done` gets the flow at its end.

    One without `done` is not waited for until it is given to `Actor.watch`.
    """

    __slots__ = ("activity", "done", "ends", "is_cancelled", "receiver", "size", "watcher")

    def __init__(
        self,
        ends: tuple[Host, Host],
        size: int,
        done: Callable[[Any], None] | None,
        receiver: "Actor | None",
    ) -> None:
        self.ends, self.size, self.done, self.receiver = ends, size, done, receiver
        self.activity: Activity = None
        self.watcher: Actor | None = None
        self.is_cancelled = False


class Actor:
    """Any actor may set another's timers, and wakes it only if that would sleep past them.

    While it `listens` to a pair of hosts, it also waits on a transfer between them that has yet to
    start. A sender starts that very one, which saves waking this actor to tell it.
    """

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.chores: deque[Flow | Callable[[], object]] = deque()
        self.listens: tuple[Host, Host] | None = None
        self._timers: list[tuple[float, int, Callable[[Any], None], Any]] = []
        self._flows: dict[Activity, Flow] = {}
        self._wakes_at, self._until, self._stops = _AWAKE, inf, False
        self._semaphore = Semaphore(0)
        self._bell: Activity = None
        self._posted: Activity = None
        self._posted_ends: tuple[Host, Host] | None = None
        self._waits_on_transfers = self._has_started = False

    def at(self, time: float, call: Callable[[Any], None], argument: Any = None) -> None:
        heappush(self._timers, (time, next(self.clock.order), call, argument))
        if time < self._wakes_at:
            self._interrupt()

    def start(self, flow: Flow) -> None:
        """Have this actor, which is running, start a flow."""
        self.chores.append(flow)

    def watch(self, flow: Flow) -> None:
        """Wait for a flow that has been given its `done`."""
        if flow.activity is not None:
            self._flows[flow.activity], flow.watcher = flow, self
            if self._wakes_at != _AWAKE:
                self._interrupt()

    def cancel(self, flow: Flow) -> None:
        flow.is_cancelled = True
        if flow.activity is not None:
            if flow.watcher:
                flow.watcher._flows.pop(flow.activity, None)
            self.chores.append(flow.activity.cancel)

    def awaited(self, ignored: Callable[[Any], None]) -> list[object]:
        """Return its flows and the times of timers other than `ignored`. Any thread may ask."""
        times = [time for time, _, call, _ in self._timers[:] if call != ignored]
        return [*self._flows.values(), *times, self._until]

    def stop_serving(self) -> None:
        self._stops = True
        if self._wakes_at != _AWAKE:
            self._interrupt()

    def serve(self, until: float = inf) -> None:
        """Handle events until some time, or until `stop_serving`."""
        clock, timers, chores = self.clock, self._timers, self.chores
        self._until, self._stops, self._has_started, flow = until, False, True, None
        while True:
            clock.running, exact = self, clock.read()
            if exact > clock.now:
                clock.now = exact
            if flow is not None and flow.done:
                flow.activity = None
                flow.done(flow)
            flow, limit = None, exact + PRECISION_S
            while timers and timers[0][0] <= limit:
                time, _, call, argument = heappop(timers)
                if time > clock.now:
                    clock.now = time
                call(argument)
            if chores:
                chore = chores.popleft()
                self._start(chore) if isinstance(chore, Flow) else chore()
            elif until <= limit:
                clock.now = max(clock.now, until)
                return
            elif self._stops:
                return
            else:
                flow = self._wait(timers[0][0] if timers and timers[0][0] < until else until, exact)

    def _wait(self, due: float, now: float) -> Flow | None:
        """Block until a flow ends, a time comes or another actor interrupts."""
        flows, ends = self._flows, self.listens
        self._wakes_at, self._waits_on_transfers = due, bool(flows or ends)
        if not self._waits_on_transfers:
            self._posted_ends = None
            self._semaphore.acquire() if due == inf else self._semaphore.acquire_timeout(due - now)
            self._wakes_at = _AWAKE
            return None
        if self._bell is None:
            self._bell = prepare_transfer(*(ends or next(iter(flows.values())).ends))
        awaited = [*flows, self._bell]
        if ends != self._posted_ends:
            self._posted, self._posted_ends = ends and prepare_transfer(*ends), ends
        if ends:
            awaited.append(self._posted)
        try:
            position = wait_for_any(awaited, -1.0 if due == inf else due - now)
        except CANCELLED:
            position = -1
        self._wakes_at = _AWAKE
        return flows.pop(awaited[position], None) if position >= 0 else None

    def _interrupt(self) -> None:
        """Only a transfer can end a wait on transfers, so one is started and cancelled."""
        self._wakes_at, chores = _AWAKE, self.clock.running.chores
        if self._waits_on_transfers:
            bell, self._bell = self._bell, None
            bell.set_payload_size(1 << 50)
            chores += bell.start, bell.cancel
        else:
            chores.append(self._semaphore.release)

    def _start(self, flow: Flow) -> None:
        receiver = flow.receiver
        if flow.is_cancelled:
            return
        if receiver and flow.done and receiver._posted_ends == flow.ends:
            activity = flow.activity = receiver._posted
            receiver._flows[activity], flow.watcher, receiver._posted_ends = flow, receiver, None
            activity.set_payload_size(flow.size)
            activity.start()
            return
        flow.activity = start_transfer(*flow.ends, flow.size)
        self.clock.running = self
        if flow.is_cancelled:
            flow.activity.cancel()
        elif flow.done:
            is_crowded = receiver and len(self._flows) >= FEW_TRANSFERS
            (receiver if receiver and (is_crowded or receiver._is_about_to_wait) else self).watch(
                flow
            )

    @property
    def _is_about_to_wait(self) -> bool:
        return self._wakes_at == _AWAKE and self._has_started
