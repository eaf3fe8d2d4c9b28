"""The plain backend, which is the reference: whatever takes time blocks an actor of its own."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import inf
from typing import Any

from watsapi.simulation.backends.agenda import AWAKE, Actor, Agenda, Operation
from watsapi.simulation.engine import Engine, Semaphore


class Sleeper:
    def __init__(self, engine: Engine) -> None:
        self.semaphore = engine.semaphore()


class PlainBackend(Agenda):
    """An actor sleeps on a semaphore, and each operation is waited for by a helper, its courier."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._idle_couriers: list[Semaphore] = []
        # Each busy courier's operation, and the actor that started it.
        self._carried: dict[Semaphore, tuple[Operation, Actor]] = {}

    def new_sleeper(self) -> Sleeper:
        return Sleeper(self._engine)

    def begin(self, operation: Operation) -> None:
        operation.order = next(self.order)
        self._entrust(operation, self.running)

    def awaited(self, ignored: Callable[[Any], None]) -> list[object]:
        return [*super().awaited(ignored), *self._carried.copy().values()]

    def close(self) -> None:
        super().close()
        while self._idle_couriers:
            self._idle_couriers.pop().release()

    def sleep(self, actor: Actor, due: float) -> None:
        semaphore, actor.wakes_at = actor.sleeper.semaphore, due
        semaphore.acquire_timeout(due - self.exact) if due < inf else semaphore.acquire()
        actor.wakes_at = AWAKE
        self._engine.let_others_run()  # Couriers may have woken at the same instant.
        self.catch_up()

    def wake(self, actor: Actor) -> None:
        actor.wakes_at = AWAKE
        self.chores.append(actor.sleeper.semaphore.release)

    def _entrust(self, operation: Operation, starter: Actor) -> None:
        is_new = not self._idle_couriers
        courier = self._engine.semaphore() if is_new else self._idle_couriers.pop()
        self._carried[courier] = operation, starter
        self._engine.spawn(partial(self._carry, courier)) if is_new else courier.release()

    def _carry(self, courier: Semaphore) -> None:
        while courier in self._carried:
            operation, starter = self._carried[courier]
            activity = operation.activity = operation.begin(self._engine)
            with suppress(*self._engine.interruptions):
                activity.cancel() if operation.is_cancelled else activity.wait()
            operation.has_ended = True
            if operation.done:
                self.ended.append(operation)
            del self._carried[courier]
            if self.is_closed:
                return
            self._idle_couriers.append(courier)
            receiver = operation.receiver
            actor = receiver if receiver and receiver not in self.unstarted else starter
            if actor.wakes_at != AWAKE:
                self.wake(actor)
                self.chores.pop()()
            courier.acquire()
