"""Carry attempts between an origin and a real worker, as their life cycle commands."""

from __future__ import annotations

from math import isnan
from typing import TYPE_CHECKING, Callable

from watsapi.core.contracts.task import CANCELLED, Attempt
from watsapi.core.life_cycle import LifeCycle
from watsapi.core.surroundings import Map
from watsapi.validation.node.connections import News, WorkerConnection
from watsapi.validation.node.messages import Cancel, Delivered, Stop, Turn

if TYPE_CHECKING:
    from typing import Protocol

    class Owner(Protocol):
        """The scheduler whose attempts are carried."""

        def now(self) -> float: ...

        def our_time(self, connection: WorkerConnection, theirs: float, least: float) -> float: ...

        def call_at(
            self, time: float, call: Callable[[Attempt], None], attempt: Attempt
        ) -> None: ...

        def send(self, attempt: Attempt, connection: WorkerConnection) -> int: ...

        def pay(self, connection: WorkerConnection, size: int, *, is_input: bool) -> None: ...

        def pay_in_part(self, connection: WorkerConnection, size: int, since: float) -> None: ...

        def count_busy(self, worker: int) -> None: ...

        def settle(self, attempt: Attempt, status: str, news: News | None) -> None: ...


class Carrier(LifeCycle):
    """The attempts that go over one connection. `running` has all that compute on the worker.

    A real result has already crossed the network when we hear that its task has finished, so
    sending it back only means letting it count.
    """

    def __init__(
        self,
        owner: Owner,
        connection: WorkerConnection,
        worker: str,
        running: set[Attempt],
        map: Map | None,
    ) -> None:
        super().__init__(connection.origin, worker, map)
        self.connection, self._owner, self._running = connection, owner, running
        self._keys: dict[Attempt, int] = {}
        self._results: dict[Attempt, News] = {}
        # When each input that is on its way was sent, and when the last one before them ended.
        self._sent: dict[Attempt, float] = {}
        self._last_crossed = 0.0
        self._withdrawn: list[tuple[int, str]] = []

    def hear(self, news: News) -> None:
        """Take a delivery, a turn or a result, unless its attempt has been lost meanwhile."""
        owner, connection, message = self._owner, self.connection, news.message
        attempt = connection.open.get(message.key)
        if attempt is None:
            return
        if isinstance(message, Delivered):
            self.deliver(attempt, owner.our_time(connection, message.at, attempt.dispatch))
            attempt.input_bytes = message.size if attempt.staged else attempt.input_bytes
            owner.pay(connection, attempt.input_bytes, is_input=True)
            self._sent.pop(attempt, None)
            self._last_crossed = attempt.delivered
            return
        if isinstance(message, Turn):
            self._turn(attempt, owner.our_time(connection, message.at, attempt.delivered))
            return
        if not isnan(message.start):
            attempt.start = owner.our_time(connection, message.start, attempt.delivered)
            attempt.finish = min(attempt.start + message.finish - message.start, owner.now())
            times = (attempt.start + time - message.start for time in message.pauses)
            attempt.pauses = tuple(min(time, attempt.finish) for time in times)
        attempt.cold = message.cold
        attempt.output_bytes, self._results[attempt] = news.size, news
        self._running.discard(attempt)
        owner.count_busy(connection.index)
        self.finish(attempt, message.status)

    def flush(self) -> None:
        """Have the worker drop all withdrawn attempts at once, so that it starts none of them."""
        if self._withdrawn:
            self.connection.send(Cancel(*zip(*self._withdrawn)))
            self._withdrawn.clear()
            self._owner.count_busy(self.connection.index)

    def _turn(self, attempt: Attempt, time: float) -> None:
        if isnan(attempt.start):
            attempt.start = time
        else:
            attempt.pauses += (max(time, attempt.start, *attempt.pauses[-1:]),)
        self._running ^= {attempt}
        self._owner.count_busy(self.connection.index)

    def _now(self) -> float:
        return self._owner.now()

    def _call_at(self, time: float, call: Callable[[Attempt], None], attempt: Attempt) -> None:
        self._owner.call_at(time, call, attempt)

    def _is_running(self, attempt: Attempt) -> bool:
        return attempt in self._running

    def _send_input(self, attempt: Attempt) -> None:
        self._keys[attempt] = self._owner.send(attempt, self.connection)
        if not attempt.staged:
            self._sent[attempt] = self._now()

    def _send_result(self, attempt: Attempt) -> None:
        self._owner.pay(self.connection, attempt.output_bytes, is_input=False)
        self.come_back(attempt)

    def _send_stop(self, attempt: Attempt) -> None:
        if attempt in self._keys:
            self.connection.send(Stop(self._keys[attempt]))
        else:  # It has yet to leave its origin.
            self._lose(attempt, CANCELLED)

    def _recall_result(self, attempt: Attempt) -> bool:
        return False

    def _withdraw(self, attempt: Attempt) -> None:
        self._running.discard(attempt)
        if len(attempt.pauses) % 2:
            attempt.pauses += (self._now(),)
        self._withdrawn.append(
            (self._keys.get(attempt, -1), attempt.staged.turn if attempt.staged else "")
        )

    def _settle(self, attempt: Attempt, status: str) -> None:
        if attempt in self._sent:
            since = max(self._sent.pop(attempt), self._last_crossed)
            self._last_crossed = self._now()
            self._owner.pay_in_part(self.connection, attempt.input_bytes, since)
        self.connection.open.pop(self._keys.pop(attempt, -1), None)
        self._owner.settle(attempt, status, self._results.pop(attempt, None))
