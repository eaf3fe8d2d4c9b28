"""Carry attempts between an origin and a real worker, as their life cycle commands."""

from __future__ import annotations

from math import inf, isnan
from typing import TYPE_CHECKING, Callable

from watsapi.core.contracts.task import CANCELLED, Attempt, work_on
from watsapi.core.contracts.worker import WorkerSpec
from watsapi.core.life_cycle import LifeCycle
from watsapi.core.node_queue import NodeQueue
from watsapi.core.surroundings import Map
from watsapi.validation.node.connections import News, WorkerConnection
from watsapi.validation.node.messages import Cancel, Delivered, Stop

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

        def pay(self, connection: WorkerConnection, there: int, back: int) -> None: ...

        def settle(self, attempt: Attempt, status: str, news: News | None) -> None: ...


def queue_of(spec: WorkerSpec) -> NodeQueue[Attempt]:
    """Return a copy of a worker's queue, which tells a scheduler what that must be running."""
    return NodeQueue(
        inf if spec.shares_time else spec.cores, spec.resources, False, spec.discipline
    )


class Carrier(LifeCycle):
    """The attempts that go over one connection. `queue` is the scheduler's copy of the worker's.

    A real result has already crossed the network when we hear that its task has finished, so
    sending it back only means letting it count.
    """

    def __init__(
        self,
        owner: Owner,
        connection: WorkerConnection,
        worker: WorkerSpec,
        queue: NodeQueue[Attempt],
        map: Map | None,
    ) -> None:
        super().__init__(connection.origin, worker.name, map)
        self.connection, self._owner, self._queue, self._spec = connection, owner, queue, worker
        self._keys: dict[Attempt, int] = {}
        self._results: dict[Attempt, News] = {}
        self._withdrawn: list[tuple[int, str]] = []

    def hear(self, news: News) -> None:
        """Take a delivery or a result, unless its attempt was lost while this was on its way."""
        owner, connection, message = self._owner, self.connection, news.message
        attempt = connection.open.get(message.key)
        if attempt is None:
            return
        if isinstance(message, Delivered):
            self.deliver(attempt, owner.our_time(connection, message.at, attempt.dispatch))
            attempt.input_bytes = message.size if attempt.staged else attempt.input_bytes
            self._queue.admit(
                attempt, attempt.task, work_on(attempt.task, self._spec) / self._spec.speed
            )
            self._note_work(attempt.input_bytes)
            return
        if not isnan(message.start):
            attempt.start = owner.our_time(connection, message.start, attempt.delivered)
            attempt.finish = min(attempt.start + message.finish - message.start, owner.now())
            times = (attempt.start + time - message.start for time in message.pauses)
            attempt.pauses = tuple(min(time, attempt.finish) for time in times)
        attempt.cold = message.cold
        attempt.output_bytes, self._results[attempt] = news.size, news
        self._queue.remove(attempt)
        self._note_work(0)
        self.finish(attempt, message.status)

    def flush(self) -> None:
        """Have the worker drop all withdrawn attempts at once, so that it starts none of them."""
        if self._withdrawn:
            self.connection.send(Cancel(*zip(*self._withdrawn)))
            self._withdrawn.clear()
            self._note_work(0)

    def _note_work(self, size: int) -> None:
        """Bring the copy of the queue up to date, and charge the devices for an input's bytes."""
        self._queue.start_all(self._now())
        self._owner.pay(self.connection, size, 0)

    def _now(self) -> float:
        return self._owner.now()

    def _call_at(self, time: float, call: Callable[[Attempt], None], attempt: Attempt) -> None:
        self._owner.call_at(time, call, attempt)

    def _is_running(self, attempt: Attempt) -> bool:
        return attempt in self._queue.running

    def _send_input(self, attempt: Attempt) -> None:
        self._keys[attempt] = self._owner.send(attempt, self.connection)

    def _send_result(self, attempt: Attempt) -> None:
        self._owner.pay(self.connection, 0, attempt.output_bytes)
        self.come_back(attempt)

    def _send_stop(self, attempt: Attempt) -> None:
        if attempt in self._keys:
            self.connection.send(Stop(self._keys[attempt]))
        else:  # It has yet to leave its origin.
            self._lose(attempt, CANCELLED)

    def _recall_result(self, attempt: Attempt) -> bool:
        return False

    def _withdraw(self, attempt: Attempt) -> None:
        self._queue.remove(attempt)
        self._withdrawn.append(
            (self._keys.get(attempt, -1), attempt.staged.turn if attempt.staged else "")
        )

    def _settle(self, attempt: Attempt, status: str) -> None:
        self.connection.open.pop(self._keys.pop(attempt, -1), None)
        self._owner.settle(attempt, status, self._results.pop(attempt, None))
