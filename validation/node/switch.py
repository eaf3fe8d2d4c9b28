"""The real shell round a node's power state. The node only acts it out, and really stays on."""

import threading
import time
from typing import Callable

from watsapi.core.power import Power, PowerOrder, PowerSpec, PowerState
from watsapi.validation.node.alarm import Alarm


class Switch:
    """Carries out a node's `Power` for one run, which `began` at some time on this node's clock.

    `listeners` hear of each state, and `log` keeps them all. It works under its cores' `lock`.
    """

    def __init__(
        self,
        spec: PowerSpec,
        began: float,
        lock: "threading.RLock",
        tell: Callable[[PowerState], None],
    ) -> None:
        self.power, self.began = Power(spec, self._follow), began
        self.listeners = [tell]
        self.log = []  # type: list[PowerState]
        self._lock = lock
        self._alarm = Alarm(lock, self.now, self.power.advance, lambda: self.power.next_due)
        self._alarm.start()

    def now(self) -> float:
        return max(time.monotonic() - self.began, 0.0)

    def work(self, has_work: bool, is_busy: bool) -> None:
        with self._lock:
            self.power.work(self.now(), has_work, is_busy)
            self._alarm.check()

    def obey(self, order: PowerOrder) -> None:
        with self._lock:
            self.power.obey(self.now(), order)
            self._alarm.check()

    def close(self) -> None:
        self._alarm.close()

    def _follow(self, state: PowerState) -> None:
        self.log.append(state)
        for tell in self.listeners:
            tell(state)
