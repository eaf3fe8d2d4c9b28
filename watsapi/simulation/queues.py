"""Ways for actors to wait for each other that cost a hand-off only when one is asleep."""

from collections import deque
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import Generic, NoReturn, TypeVar

from watsapi.simulation.engine import Engine, Host, Semaphore

T = TypeVar("T")


class Line(Generic[T]):
    """A first-in, first-out queue whose items are handled by actors on one host.

    Up to `spare_actors` are started as they are needed. An existing actor may also `serve`.
    """

    def __init__(
        self, engine: Engine, host: Host, handle: Callable[[T], None], spare_actors: int
    ) -> None:
        self.items: deque[T] = deque()
        self._engine, self._host, self._handle = engine, host, handle
        self._spare = spare_actors
        self._asleep = self._serving = 0
        self._bell = Semaphore(0)

    @property
    def is_idle(self) -> bool:
        """Whether no item is waiting or being handled."""
        return not self.items and self._asleep == self._serving

    def put(self, item: T, first: bool = False) -> None:
        if first:
            self.items.appendleft(item)
        else:
            self.items.append(item)
        if self._asleep:
            self._asleep -= 1
            self._bell.release()
        elif self._spare:
            self._start_actor()

    def serve(self, spare_actors: int = 0) -> NoReturn:
        """Handle items for ever, with the help of up to `spare_actors` more."""
        items, handle = self.items, self._handle
        self._spare += spare_actors
        self._serving += 1
        for _ in range(min(spare_actors, len(items) - 1)):
            if self._spare:
                self._start_actor()
        while True:
            while items:
                handle(items.popleft())
            self._asleep += 1
            self._bell.acquire()

    def _start_actor(self) -> None:
        self._spare -= 1
        self._engine.spawn("helper", self._host, self.serve)


class Alarm:
    """Lets one actor sleep for a time, or until another wakes it."""

    def __init__(self) -> None:
        self._bell = Semaphore(0)
        self._asleep = False

    def sleep(self, seconds: float) -> bool:
        """Return whether the time ran out."""
        self._asleep = True
        if seconds == inf:
            self._bell.acquire()
            return False
        timed_out: bool = self._bell.acquire_timeout(seconds)
        self._asleep = False
        return timed_out

    def wake(self) -> None:
        if self._asleep:
            self._asleep = False
            self._bell.release()


class Agenda(Generic[T]):
    """Items that one actor handles when they are due, or as soon after that as it is free."""

    def __init__(self, engine: Engine, handle: Callable[[T], None]) -> None:
        self._now, self._handle = engine.now, handle
        self._items: list[tuple[float, int, T]] = []
        self._order = count()
        self._alarm = Alarm()

    def put(self, due: float, item: T) -> None:
        sooner = not self._items or due < self._items[0][0]
        heappush(self._items, (due, next(self._order), item))
        if sooner:
            self._alarm.wake()

    def clear(self) -> None:
        self._items.clear()

    def serve(self) -> NoReturn:
        items, sleep, now = self._items, self._alarm.sleep, self._now
        while True:
            due = items[0][0] if items else inf
            wait = due - now()
            # SimGrid may end a sleep a rounding error early, so the clock is not asked again.
            if wait <= 0 or (sleep(wait) and items and items[0][0] <= due):
                self._handle(heappop(items)[2])
