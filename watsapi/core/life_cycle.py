"""The life cycle of an attempt, which simulated and real runs both follow."""

from __future__ import annotations

from abc import ABC, abstractmethod
from enum import Enum
from math import inf
from typing import Callable

from watsapi.core.contracts.task import (
    COMPLETED,
    IN_FLIGHT,
    INPUT_LOST,
    LEFT,
    QUEUED,
    REFUSED,
    RUNNING,
    WORKER_SILENT,
    Attempt,
    loss_status,
)
from watsapi.core.events import Change
from watsapi.core.surroundings import Map


class Stage(Enum):
    """How far an attempt has got. While it is `DELIVERED`, its worker's queue has it."""

    SENT, DELIVERED, FINISHED, RETURNING, RETURNED = range(5)


SENT, DELIVERED, FINISHED, RETURNING, RETURNED = Stage


class LifeCycle(ABC):
    """The attempts from one origin on one worker, from their dispatch until they end.

    A shell calls the public methods as things happen, and carries out the abstract ones, which are
    the commands. Every attempt ends exactly once, in `_settle`. `open` has those that have not.
    With a `map`, data crosses only while the route is up and the origin is in range.
    """

    def __init__(self, origin: str, worker: str, map: Map | None) -> None:
        self.origin, self.worker, self._map = origin, worker, map
        self.open: dict[Attempt, Stage] = {}
        self._radio = map.devices.get(origin) if map and origin != worker else None
        ends = (
            [map.devices.get(end) for end in (origin, worker)] if map and origin != worker else []
        )
        self._followed = [device for device in ends if device and device.is_followed]
        self._is_offline = False

    def reserve(self, attempt: Attempt) -> None:
        """Take on an attempt that its scheduler has yet to send. It can be lost from now on."""
        self.open[attempt] = SENT

    def dispatch(self, attempt: Attempt, delay: float = 0.0) -> None:
        """Send an attempt, once its origin has heard of that after a `delay`."""
        attempt.dispatch, self.open[attempt] = self._now(), SENT
        if delay:
            self._call_at(attempt.dispatch + delay, self._leave_origin, attempt)
        else:
            self._leave_origin(attempt)

    def awaits_delivery(self, attempt: Attempt) -> bool:
        """Tell whether an attempt is still on its way. In rounds, the next one waits for that."""
        return self.open.get(attempt) is SENT

    def deliver(self, attempt: Attempt, time: float) -> bool:
        """Hear that the worker has an attempt's input. Tell whether it is still wanted."""
        if self.open.get(attempt) is not SENT:
            return False
        attempt.delivered, self.open[attempt] = time, DELIVERED
        return True

    def finish(self, attempt: Attempt, status: str) -> None:
        """Hear that the worker is done with an attempt. Its result then goes back."""
        attempt.status, self.open[attempt] = status, FINISHED
        if status != COMPLETED:
            attempt.output_bytes = 0
        self._leave_worker(attempt)

    def come_back(self, attempt: Attempt) -> None:
        """Hear that a result has reached its origin's access point."""
        if attempt in self.open:
            self.open[attempt] = RETURNED
            if not self._map or attempt.status == REFUSED or self._cross(attempt, self.come_back):
                del self.open[attempt]
                attempt.is_back = True
                self._settle(attempt, attempt.status)

    def abort(self, attempt: Attempt) -> None:
        """End an attempt that waits for a file which will never come."""
        if self.open.get(attempt) is SENT:
            self._lose(attempt, INPUT_LOST)

    def stop(self, attempt: Attempt, delay: float = 0.0) -> None:
        """Order the worker to end an attempt, once its origin has heard of that after a `delay`.

        The worker computes until the order comes, and then answers as it does with a result. An
        order waits for an origin that is out of range, and is lost if the worker is cut off.
        """
        now = self._now()
        if delay:
            self._call_at(now + delay, self.stop, attempt)
        elif self.open.get(attempt) in (SENT, DELIVERED):
            time, loss = self._radio.reachable(now, now) if self._radio else (now, "")
            is_cut = (
                self._map and self._map.down and self._map.is_cut(self.origin, self.worker, now)
            )
            if loss or is_cut or self._is_offline:
                self.abort(attempt)
            elif time > now:
                self._call_at(time, self.stop, attempt)
            else:
                self._send_stop(attempt)

    def follow(self, change: Change) -> None:
        """End the attempts that go with a worker, a link or an origin, or resume those kept.

        A worker that works offline keeps what it has, and sends the results once it is back.
        """
        is_at_home = change.cause == LEFT and self.origin == self.worker
        if change.origin not in ("", self.origin) or is_at_home:
            return
        if not change.cause:
            self._is_offline = False
            kept = [attempt for attempt, stage in self.open.items() if stage is FINISHED]
            for attempt in sorted(kept, key=lambda attempt: attempt.finish):
                self._leave_worker(attempt)
            return
        self._is_offline |= change.works_on
        places = [(attempt, stage, self._place(attempt)) for attempt, stage in self.open.items()]
        for attempt, stage, place in places:
            if stage is SENT or not change.works_on:
                self._lose(attempt, loss_status(change.cause, place))
            elif stage is RETURNING and self._recall_result(attempt):
                self.open[attempt] = FINISHED

    def _place(self, attempt: Attempt) -> str:
        if self.open[attempt] is not DELIVERED:
            return IN_FLIGHT
        return RUNNING if self._is_running(attempt) else QUEUED

    def _leave_origin(self, attempt: Attempt) -> None:
        if not self._map or (
            self.open.get(attempt) is SENT and self._cross(attempt, self._leave_origin)
        ):
            self._send_input(attempt)
            if self._followed:
                self._watch_ends(attempt)

    def _leave_worker(self, attempt: Attempt) -> None:
        if self._is_offline or self.open.get(attempt) is not FINISHED:
            return
        if not self._map or self._cross(attempt, self._leave_worker):
            self.open[attempt] = RETURNING
            self._send_result(attempt)
            if self._followed:
                self._watch_ends(attempt)

    def _watch_ends(self, attempt: Attempt) -> None:
        """Data that follows a device is lost as soon as that has gone where it cannot follow."""
        assert self._map
        if self.open.get(attempt) not in (SENT, RETURNING):
            return
        radio, now = self._radio, self._now()
        loss = WORKER_SILENT if self._map.is_cut(self.origin, self.worker, now) else ""
        if radio and radio.is_followed and not loss:
            _, loss = radio.reachable(attempt.dispatch, now)
        if loss:
            self._lose(attempt, loss if attempt.status == COMPLETED else attempt.status)
            return
        due = min(device.itinerary.next_move(now) for device in self._followed)
        if due < inf:
            self._call_at(due, self._watch_ends, attempt)

    def _cross(self, attempt: Attempt, again: Callable[[Attempt], None]) -> bool:
        """Let an attempt's data pass between its origin and its worker, and tell whether it did.

        If it cannot, the attempt is lost, or `again` is called when the origin is back in range.
        """
        assert self._map
        time = now = self._now()
        is_cut = self._map.down and self._map.is_cut(self.origin, self.worker, now)
        loss = WORKER_SILENT if is_cut else ""
        if self._radio and not loss:
            time, loss = self._radio.reachable(attempt.dispatch, now)
        if loss:
            self._lose(attempt, loss if attempt.status == COMPLETED else attempt.status)
        elif time > now:
            self._call_at(time, again, attempt)
        return not loss and time <= now

    def _lose(self, attempt: Attempt, status: str) -> None:
        del self.open[attempt]
        self._withdraw(attempt)
        self._settle(attempt, status)

    @abstractmethod
    def _now(self) -> float: ...

    @abstractmethod
    def _call_at(self, time: float, call: Callable[[Attempt], None], attempt: Attempt) -> None: ...

    @abstractmethod
    def _is_running(self, attempt: Attempt) -> bool:
        """Tell whether the worker's queue has started an attempt."""

    @abstractmethod
    def _send_input(self, attempt: Attempt) -> None:
        """Move the input to the worker, and then call `deliver`, and later `finish`."""

    @abstractmethod
    def _send_result(self, attempt: Attempt) -> None:
        """Move the result to the origin, and then call `come_back`."""

    @abstractmethod
    def _send_stop(self, attempt: Attempt) -> None:
        """Have the worker end an attempt and call `finish`, unless it has finished by then."""

    @abstractmethod
    def _recall_result(self, attempt: Attempt) -> bool:
        """Stop sending a result, and tell whether that was in time."""

    @abstractmethod
    def _withdraw(self, attempt: Attempt) -> None:
        """Stop an attempt's transfer, and have its worker drop it."""

    @abstractmethod
    def _settle(self, attempt: Attempt, status: str) -> None:
        """Tell the scheduler that an attempt has ended."""
