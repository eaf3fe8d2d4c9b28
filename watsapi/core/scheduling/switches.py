"""The part of a scheduler that passes on orders to nodes, and hears of their power states."""

from __future__ import annotations

from math import isnan
from typing import Callable, Iterator, Mapping, Sequence

from watsapi.core.contracts.decider import Requests
from watsapi.core.contracts.task import GRACE_S
from watsapi.core.contracts.worker import Ledger
from watsapi.core.functions import Keep
from watsapi.core.power import SET_PACE, SWITCH_OFF, PowerOrder, PowerState, changes_by_itself

# The states that each worker has been in, by its index. One that has never changed may be missing.
PowerLogs = Mapping[int, Sequence[PowerState]]


class Switches:
    """The orders to a scheduler's workers, and the news of their power states.

    News comes after the route's latency, and an order takes as long. An order to switch off would
    overtake a task that is still on its way, and the task would then boot the worker again. So the
    order is `deferred` until that task has arrived. An order about power that cannot reach its
    worker is lost. One about containers states what is to hold from then on, so it waits.
    """

    def __init__(
        self,
        ledgers: Mapping[int, Ledger],
        requests: Requests,
        logs: PowerLogs,
        can_reach: Callable[[Ledger], bool],
    ) -> None:
        self.logs, self.orders = logs, requests.orders
        self.deferred: dict[Ledger, PowerOrder] = {}
        self._ledgers, self._can_reach = ledgers, can_reach
        self._heard: dict[int, int] = {}
        self._unsent: dict[Ledger, dict[str, Keep]] = {}
        for ledger in ledgers.values():
            if changes_by_itself(ledger.spec.power):
                ledger.gauge.changed()

    def refresh(self, now: float) -> None:
        """Bring the views up to date with the news that has come by now."""
        logs, heard, ledgers = self.logs, self._heard, self._ledgers
        for index in logs if len(logs) < len(ledgers) else ledgers:
            if len(logs.get(index, ())) > heard.get(index, 0) and index in ledgers:
                self._hear(ledgers[index], logs[index], now)
        for ledger in [ledger for ledger in self.deferred if not _awaits_delivery(ledger)]:
            self.orders.append((ledger.view, self.deferred.pop(ledger)))

    def send_again(self) -> None:
        """Hear that a way may be open again. Waiting orders go out ahead of any that are newer."""
        for ledger in [ledger for ledger in self._unsent if self._is_open(ledger)]:
            self.orders.extendleft((ledger.view, own) for own in self._unsent.pop(ledger).values())

    def to_send(self) -> Iterator[tuple[int, PowerOrder | Keep, float]]:
        """Yield each order that can reach its worker, with that one's index and the latency."""
        while self.orders:
            view, order = self.orders.popleft()
            ledger: Ledger = view._ledger
            if isinstance(order, Keep):
                if self._is_open(ledger):
                    self._unsent.get(ledger, {}).pop(order.function.name, None)
                    yield ledger.spec.index, order, ledger.latency()
                else:
                    self._unsent.setdefault(ledger, {})[order.function.name] = order
                continue
            if order.kind != SET_PACE:
                self.deferred.pop(ledger, None)
            if order.kind == SWITCH_OFF and _awaits_delivery(ledger):
                self.deferred[ledger] = order
            elif not self._can_reach(ledger):
                ledger.gauge.believe(ledger.gauge.heard)
            else:
                if order.kind == SWITCH_OFF and not view.queued:
                    ledger.gauge.expect(order)
                yield ledger.spec.index, order, ledger.latency()

    def _is_open(self, ledger: Ledger) -> bool:
        return self._can_reach(ledger) and not ledger.awaits_a_route()

    def _hear(self, ledger: Ledger, log: Sequence[PowerState], now: float) -> None:
        """Take the states that have come by now. Believe none from before our latest order."""
        gauge, sent_by = ledger.gauge, now - ledger.latency() + GRACE_S
        count = before = self._heard.get(ledger.spec.index, 0)
        while count < len(log) and log[count].time <= sent_by:
            count += 1
        if count > before:
            self._heard[ledger.spec.index], gauge.heard = count, log[count - 1]
            if gauge.heard.time >= gauge.state.time - GRACE_S:
                gauge.believe(gauge.heard)


def _awaits_delivery(ledger: Ledger) -> bool:
    return bool(ledger.queued and ledger.latest and isnan(ledger.latest.delivered))
