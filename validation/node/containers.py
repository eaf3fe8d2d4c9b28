"""The real shell round a node's containers. Each is a fresh process that loads the kernel."""

import queue
import threading
import time
from contextlib import suppress
from typing import Any, Callable, Sequence

from watsapi.core.containers import Container, Containers
from watsapi.core.functions import Census, Room
from watsapi.validation.node.alarm import Alarm
from watsapi.validation.node.messages import WITHIN_REACH, Down, Pull, Reach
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
    each pull that arrives. Where it `serves_fog`, containers outlast sleep as their instances do,
    and a pull is told of when it begins, as a fog's traffic counts when it is sent.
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
        self.serves_fog = False
        self._new_slot, self._cores, self._is_paced = new_slot, cores, is_paced
        self._slots = {}  # type: dict[Container, Slots]
        self._to_pull = queue.Queue()  # type: queue.Queue[Container | None]
        self._puller = None  # type: Container | None
        self._reach = WITHIN_REACH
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

    def act_out(self, news: "Down | Reach") -> None:
        """Hear of a failure, a repair or a move. A pull that is cut off fails at once."""
        with self._lock:
            if isinstance(news, Down):
                self.call(self.containers.switch, *news)
            else:
                self._reach = news
            if self._puller and (news.is_down if isinstance(news, Down) else news.is_cut):
                self._end_pull(self._puller, False)

    def pull(self, container: Container) -> None:
        self._puller = container
        if self._reach == WITHIN_REACH:
            self._to_pull.put(container)
        else:
            in_background(self._end_pull, container, False)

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
        """Receive the images. The bytes of one that has been given up still come to their end."""
        for puller in iter(self._to_pull.get, None):
            function, has_arrived = puller.function, registry is None
            if registry and self.serves_fog:
                self._tell_of(puller)
            with suppress(OSError, EOFError):
                if registry:
                    registry.connection.settimeout(None)
                    registry.send(Pull(function.image))
                while registry and not has_arrived:
                    has_arrived = isinstance(registry.receive()[0], Pull)
            if registry and has_arrived and not self.serves_fog:
                self._tell_of(puller)
            self._end_pull(puller, has_arrived)

    def _tell_of(self, puller: Container) -> None:
        for tell in self.listeners[:1] if puller is self._puller else ():
            tell(Pull(puller.function.image))

    def _end_pull(self, puller: Container, has_arrived: bool) -> None:
        with self._lock:
            if puller is self._puller:
                self._puller = None
                self.call(self.containers.pulled, puller.function, has_arrived)
