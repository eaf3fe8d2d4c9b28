"""The part of a scheduler that knows its functions, and passes on orders about their containers."""

from __future__ import annotations

from functools import partial
from numbers import Integral
from typing import Iterable, Mapping, Sequence

from watsapi.core.cold_tasks import ColdTasks
from watsapi.core.contracts.decider import PolicyError, Requests
from watsapi.core.contracts.task import Task
from watsapi.core.contracts.tenancy import Tenancy
from watsapi.core.contracts.worker import Ledger, Worker
from watsapi.core.functions import Census, Function, Keep, fits
from watsapi.core.way import Way

MOST_CONTAINERS = 10_000


class Tenants:
    """A run's `functions`, by name. `logs` has each worker's news of containers, by its index."""

    def __init__(
        self, functions: Mapping[str, Function], logs: Mapping[int, Sequence[Census]]
    ) -> None:
        self.functions, self._logs, self.fit_everywhere = functions, logs, True

    def adopt(self, ledgers: Iterable[Ledger], requests: Requests) -> None:
        self._orders, rooms = requests.orders, set()
        for ledger in ledgers:
            sent_by, pull_time = partial(_sent_by, ledger), partial(_pull_time, ledger)
            log = self._logs[ledger.spec.index]
            cold = ColdTasks(ledger.seat_warm, ledger.spec.discipline)
            ledger.tenancy = Tenancy(
                self.functions, log, sent_by, pull_time, cold, ledger.spec.room.ram
            )
            ledger.foresees = True
            rooms.add(ledger.spec.room)
        self.fit_everywhere = all(fits(own, r) for own in self.functions.values() for r in rooms)

    def with_room(self, task: Task, workers: list[Worker]) -> list[Worker]:
        """Return those of some workers that could ever hold a task's container."""
        function = None if self.fit_everywhere else self.functions.get(task.application)
        return [w for w in workers if fits(function, w._spec.room)] if function else workers

    def keep(self, application: str, worker: Worker, count: int | None) -> None:
        if not (isinstance(application, str) and application in self.functions):
            raise PolicyError(
                f"set_containers() got {application!r:.80}, which has no container. Give the name "
                "of a function, as in task.application."
            )
        if not (isinstance(worker, Worker) and worker._ledger.tenancy):
            raise PolicyError(f"set_containers() got {worker!r:.80}. Give it one of the workers.")
        if not (count is None or (isinstance(count, Integral) and 0 <= count <= MOST_CONTAINERS)):
            remedy = f"Give a whole number from 0 to {MOST_CONTAINERS:,}, or None."
            raise PolicyError(f"set_containers() got {count!r:.80}. {remedy}")
        order = Keep(self.functions[application], None if count is None else int(count))
        worker._ledger.tenancy.keep(*order, worker._ledger.on_from())
        self._orders.append((worker, order))


def _sent_by(ledger: Ledger) -> float:
    return ledger.viewpoint.now - ledger.latency()


def _pull_time(ledger: Ledger, size: int) -> float:
    """Estimate a pull from the registry, which a device's radio may slow."""
    leg, report = ledger.spec.from_registry, ledger.view.last_report
    rates = (report.bandwidth, report.bulk_bandwidth) if report else (None, None)
    rate, bulk = (min(leg.bandwidth, rate or leg.bandwidth) for rate in rates)
    return Way(leg.latency, rate, bulk, 0.0).seconds(size)
