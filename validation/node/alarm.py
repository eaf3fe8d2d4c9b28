"""A thread that advances a part of the core whenever that is due."""

import threading
from typing import Callable

from watsapi.validation.node.wire import in_background


class Alarm:
    """Calls `advance` with the time from `now`, under a `lock`, at each `next_due` until `close`.

    Whoever changes the part calls `check` under the same lock, as it may have become due sooner.
    """

    def __init__(
        self,
        lock: "threading.RLock",
        now: Callable[[], float],
        advance: Callable[[float], None],
        next_due: Callable[[], float],
    ) -> None:
        self.is_closed = False
        self._now, self._advance, self._next_due = now, advance, next_due
        self._sooner, self._due = threading.Condition(lock), 0.0

    def start(self) -> None:
        in_background(self._keep_time)

    def check(self) -> None:
        if self._next_due() < self._due:
            self._sooner.notify()

    def close(self) -> None:
        with self._sooner:
            self.is_closed = True
            self._sooner.notify()

    def _keep_time(self) -> None:
        with self._sooner:
            while not self.is_closed:
                self._advance(self._now())
                self._due = self._next_due()
                self._sooner.wait(min(self._due - self._now(), threading.TIMEOUT_MAX))
