"""The real shell round a node's containers. Each is a fresh process that loads the kernel."""

import queue
import threading
import time
from contextlib import suppress
from typing import Any, Callable, Sequence

from watsapi.core.containers import Container, Containers
from watsapi.core.functions import Census, Function, Room
from watsapi.validation.node.alarm import Alarm
from watsapi.validation.node.messages import Pull
from watsapi.validation.node.peers import Peer
from watsapi.validation.node.slot import Slot, Slots
from watsapi.validation.node.wire import in_background
from watsapi.workloads.kernels.loading import KernelError


class Lodger:
    """A job that needs a container. It is `granted` its processes, or `refused` with any error."""

    def granted(self, slots: Slots, cold: Sequence[float]) -> None:
        raise NotImplementedError

    def refused(self, error: str) -> None:
        raise NotImplementedError


class RealContainers:
    """Carries out the commands of a node's `Containers` for one run, under its cores' `lock`.

    Times are on this node's clock. A container starts with a process for each job that can compute
    at once. If it `is_paced`, its start then lasts as long as stated. Images come from the
    `registry`, unless that is this node. `listeners` hear of each census, and the first of them of
    each pull. A fog's containers `outlast_sleep`, as their instances do.
    """

    def __init__(
        self,
        room: Room,
        new_slot: Callable[[], Slot],
        cores: int,
        is_paced: bool,
        registry: "Peer | None",
        lock: "threading.RLock",
    ) -> None:
        self.containers = Containers(room, self)
        self.listeners = []  # type: list[Callable[[Census | Pull], None]]
        self.outlast_sleep = False
        self._new_slot, self._cores, self._is_paced = new_slot, cores, is_paced
        self._slots = {}  # type: dict[Container, Slots]
        self._to_pull = queue.Queue()  # type: queue.Queue[Function | None]
        self._lock, containers = lock, self.containers
        self._alarm = Alarm(lock, time.monotonic, containers.advance, lambda: containers.next_due)
        self._alarm.start()
        in_background(self._fetch, registry)

    def call(self, method: "Callable[..., Any]", *arguments: object) -> Any:
        """Tell `containers` of an event that happens now."""
        with self._lock:
            answer = None if self._alarm.is_closed else method(time.monotonic(), *arguments)
            self._alarm.check()
            return answer

    def close(self) -> None:
        self._alarm.close()
        self._to_pull.put(None)
        while self._slots:
            self._slots.popitem()[1].close()

    def pull(self, function: Function) -> None:
        self._to_pull.put(function)

    def start(self, container: Container) -> None:
        slots = self._slots[container] = Slots(self._new_slot)
        in_background(self._start, container, slots)

    def stop(self, container: Container) -> None:
        if container in self._slots:
            in_background(self._slots.pop(container).close)

    def grant(self, job: Lodger, container: Container, cold: Sequence[float]) -> None:
        job.granted(self._slots[container], cold)

    def refuse(self, job: Lodger) -> None:
        job.refused("")

    def tell(self, census: Census) -> None:
        for tell in self.listeners:
            tell(census)

    def _start(self, container: Container, slots: Slots) -> None:
        try:
            slots.add(min(container.function.concurrency, self._cores))
        except KernelError as error:
            with self._lock:
                for job in list(container.jobs) if self._slots.get(container) else ():
                    job.refused(str(error))
        if self._is_paced:
            time.sleep(max(container.pulled + container.function.start - time.monotonic(), 0))
        self.call(self.containers.started, container)

    def _fetch(self, registry: "Peer | None") -> None:
        for function in iter(self._to_pull.get, None):
            has_arrived = registry is None
            with suppress(OSError, EOFError):
                if registry:
                    registry.connection.settimeout(None)
                    registry.send(Pull(function.image))
                while registry and not has_arrived:
                    has_arrived = isinstance(registry.receive()[0], Pull)
            for tell in self.listeners[:1] if registry and has_arrived else ():
                tell(Pull(function.image))
            self.call(self.containers.pulled, function, has_arrived)
