"""The timers and transfers of a run, and the order in which simultaneous ones take effect.

At each instant, the operations that have ended come first, in the order of their start. The timers
follow, in the order that they were set. Last, the actors that have stopped
serving go on, in the order that they stopped. So no result depends on a backend.

A blocking call to SimGrid lets other actors run, so callbacks make none. Such calls are queued, and
made before time moves on.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from math import inf
from operator import attrgetter, itemgetter
from typing import Any

from watsapi.simulation.engine import Activity, Engine, Host

# SimGrid's own precision. Timers this close together are due together.
PRECISION_S = 1e-9
AWAKE = -inf
_ORDER, _SETTING = attrgetter("order"), itemgetter(1)
# Its time, a number in order of setting, and the call with its argument.
Timer = tuple[float, int, Callable[[Any], None], Any]


class Operation(ABC):
    """Something that takes SimGrid's time. `done` gets it at its end, unless it is cancelled.

    `receiver` is the actor that will have to act on it, if that is known. Backends set the rest.
    """

    __slots__ = ("activity", "done", "has_ended", "is_cancelled", "order", "receiver")
    activity: Activity
    done: Callable[[Any], None] | None
    has_ended: bool
    is_cancelled: bool
    order: int
    receiver: "Actor | None"

    @abstractmethod
    def begin(self, engine: Engine) -> Activity: ...


class Flow(Operation):
    """Bytes on their way between two hosts. Its `done` may be left for `Agenda.watch` to give."""

    __slots__ = ("earliest", "ends", "size")
    earliest: float

    def __init__(
        self,
        ends: tuple[Host, Host],
        size: int,
        done: Callable[[Any], None] | None,
        receiver: "Actor | None",
    ) -> None:
        self.ends, self.size, self.done, self.receiver = ends, size, done, receiver
        self.activity, self.has_ended, self.is_cancelled = None, False, False

    def begin(self, engine: Engine) -> Activity:
        return engine.start_transfer(self.ends, self.size)

    @property
    def remaining(self) -> float:
        if self.activity is None:
            return self.size
        return (
            0.0
            if self.has_ended or self.activity.finish_time >= 0
            else float(self.activity.remaining)
        )


class Execution(Operation):
    """Flops on a host, by SimGrid's own model of its cores."""

    __slots__ = ("flops", "host")

    def __init__(
        self, host: Host, flops: float, done: Callable[[Any], None], receiver: "Actor"
    ) -> None:
        self.host, self.flops, self.done, self.receiver = host, flops, done, receiver
        self.activity, self.has_ended, self.is_cancelled = None, False, False

    def begin(self, engine: Engine) -> Activity:
        return engine.start_executing(self.host, self.flops)


class Agenda(ABC):
    """The time of a run, and all that is to come. `running` is the actor that runs now.

    Operations are given to `start`. Timers up to `limit` are due, and `exact` is SimGrid's time.
    A backend derives from this, and says how actors sleep and how operations are waited for.
    """

    running: "Actor"

    def __init__(self, engine: Engine) -> None:
        self.now, self.exact, self.limit, self.is_closed = 0.0, 0.0, PRECISION_S, False
        self.timers: list[Timer] = []
        self.starting: deque[Operation] = deque()
        self.ended: list[Operation] = []
        self.chores: deque[Callable[[], object]] = deque()
        self.resuming: deque[Actor] = deque()
        self.actors: list[Actor] = []
        self.unstarted: set[Actor] = set()
        self.order = count()
        self.start = self.starting.append
        self._engine = engine

    def watch(self, flow: Flow, done: Callable[[Any], None]) -> None:
        """Give a started flow its `done`, which is called at once if the flow has ended."""
        flow.done = done
        if flow.has_ended:
            self.ended.append(flow)

    def cancel(self, operation: Operation) -> None:
        operation.is_cancelled = True
        if operation.activity is not None and not operation.has_ended:
            self.chores.append(operation.activity.cancel)

    def awaited(self, ignored: Callable[[Any], None]) -> list[object]:
        """Return the operations, and the times of timers but `ignored`. Any thread may ask."""
        return [time for time, _, call, _ in self.timers[:] if call != ignored]

    def close(self) -> None:
        """Have every `serve` return, so that all actors can end."""
        self.is_closed = True
        self.resuming += self.actors
        for actor in self.actors:
            if actor.wakes_at != AWAKE:
                self.wake(actor)
        while self.chores:
            self.chores.popleft()()

    def call_back(self) -> None:
        """Tell of the operations that have ended."""
        ended = self.ended
        if self.exact > self.now:
            self.now = self.exact
        if len(ended) > 1:
            ended.sort(key=_ORDER, reverse=True)
        while ended:
            operation = ended.pop()
            if operation.done and not operation.is_cancelled:
                operation.done(operation)

    def add_simultaneous(self, due: list[Timer]) -> None:
        """Take all other timers that are due. Their times differ only by rounding."""
        while self.timers and self.timers[0][0] <= self.limit:
            due.append(heappop(self.timers))
        due.sort(key=_SETTING)

    def catch_up(self) -> None:
        self.exact = self._engine.clock.value
        self.limit = self.exact + PRECISION_S

    @abstractmethod
    def new_sleeper(self) -> Any:
        """Return what this backend keeps for each actor."""

    @abstractmethod
    def begin(self, operation: Operation) -> None:
        """Start an operation. Once it has ended, it is put in `ended` if it has its `done`."""

    @abstractmethod
    def sleep(self, actor: "Actor", due: float) -> None:
        """Block an actor until it is woken or `due`, and find all that has ended by then."""

    @abstractmethod
    def wake(self, actor: "Actor") -> None:
        """Leave the chore that ends an actor's sleep."""


class Actor:
    """The event loop of an s4u actor, which sleeps until the first of its timers.

    Any actor may set another's. If several wake at one instant, the first makes all the calls.
    """

    def __init__(self, agenda: Agenda) -> None:
        self.agenda, self.wakes_at = agenda, AWAKE
        self.sleeper = agenda.new_sleeper()
        self._times = [inf]
        self._until, self._is_serving = inf, False
        agenda.actors.append(self)
        agenda.unstarted.add(self)

    def at(self, time: float, call: Callable[[Any], None], argument: Any = None) -> None:
        agenda = self.agenda
        heappush(agenda.timers, (time, next(agenda.order), call, argument))
        if time > agenda.limit:
            heappush(self._times, time)
            if time < self.wakes_at:
                agenda.wake(self)

    def stop_serving(self) -> None:
        if self._is_serving:
            self._is_serving = False
            self.agenda.resuming.append(self)

    def serve(self, until: float = inf) -> None:  # noqa: C901  Every event goes through this loop.
        """Handle events until some time, until `stop_serving`, or until the agenda is closed."""
        agenda, times, timers = self.agenda, self._times, self.agenda.timers
        ended, resuming, starting = agenda.ended, agenda.resuming, agenda.starting
        if agenda.unstarted and self in agenda.unstarted:
            agenda.unstarted.remove(self)
            agenda.catch_up()
            agenda.now = max(agenda.now, agenda.exact)
        if until != self._until and until < inf:
            heappush(timers, (until, next(agenda.order), self._end_serving, until))
        self._until, self._is_serving = until, True
        while True:
            agenda.running, limit = self, agenda.limit
            if ended:
                agenda.call_back()
            while timers and timers[0][0] <= limit:
                due = [heappop(timers)]
                if timers and timers[0][0] <= limit:
                    agenda.add_simultaneous(due)
                for time, _, call, argument in due:
                    if time > agenda.now:
                        agenda.now = time
                    call(argument)
            if resuming:
                if resuming[0] is self or agenda.is_closed:
                    resuming.popleft()
                    return
                if resuming[0].wakes_at > agenda.exact:
                    agenda.wake(resuming[0])
            if starting:
                agenda.begin(starting.popleft())
            elif agenda.chores:
                agenda.chores.popleft()()
            elif not ended:
                while times[0] <= limit:
                    heappop(times)
                agenda.sleep(self, times[0] if times[0] < self._until else self._until)

    def _end_serving(self, until: float) -> None:
        if until == self._until:
            self._until = inf
            self.stop_serving()
