"""Ways for actors to wait for each other that cost a hand-off only when one is asleep."""

from collections import deque
from collections.abc import Callable
from math import inf
from typing import Generic, NoReturn, TypeVar

from watsapi.simulation.engine import Engine, Host, Semaphore, sleep_for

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
        self._asleep = 0
        self._bell = Semaphore(0)

    def put(self, item: T) -> None:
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


class Delay:
    """Calls functions a fixed time after they are given, however many are waiting."""

    def __init__(self, engine: Engine, host: Host, seconds: float) -> None:
        self._line: Line[tuple[float, Callable[[], None]]] = Line(engine, host, self._call, 1)
        self._now, self._seconds = engine.now, seconds

    def __call__(self, function: Callable[[], None]) -> None:
        self._line.put((self._now() + self._seconds, function))

    def _call(self, item: tuple[float, Callable[[], None]]) -> None:
        due, function = item
        sleep_for(due - self._now())
        function()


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
