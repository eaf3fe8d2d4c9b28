"""The real shell round a node's power state. The node only acts it out, and really stays on."""

import threading
import time
from typing import Callable

from watsapi.core.power import Power, PowerOrder, PowerSpec, PowerState
from watsapi.validation.node.wire import in_background


class Switch:
    """It lasts for one run, which `began` at some time on this node's clock.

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
        self._sooner, self._due, self._is_closed = threading.Condition(lock), 0.0, False
        in_background(self._keep_time)

    def now(self) -> float:
        return max(time.monotonic() - self.began, 0.0)

    def work(self, has_work: bool) -> None:
        with self._sooner:
            self.power.work(self.now(), has_work)
            self._wake_if_sooner()

    def obey(self, order: PowerOrder) -> None:
        with self._sooner:
            self.power.obey(self.now(), order)
            self._wake_if_sooner()

    def close(self) -> None:
        with self._sooner:
            self._is_closed = True
            self._sooner.notify()

    def _follow(self, state: PowerState) -> None:
        self.log.append(state)
        for tell in self.listeners:
            tell(state)

    def _wake_if_sooner(self) -> None:
        if self.power.next_due < self._due:
            self._sooner.notify()

    def _keep_time(self) -> None:
        with self._sooner:
            while not self._is_closed:
                self.power.advance(self.now())
                self._due = self.power.next_due
                self._sooner.wait(min(self._due - self.now(), threading.TIMEOUT_MAX))
