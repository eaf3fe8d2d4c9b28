"""What a policy can do to tasks besides placing them, and the check of a split."""

from __future__ import annotations

from itertools import accumulate
from numbers import Real
from typing import TYPE_CHECKING, Iterator, Mapping

from watsapi.core.contracts.decider import PolicyError
from watsapi.core.contracts.task import Task
from watsapi.core.contracts.worker import Worker

if TYPE_CHECKING:
    from typing import Protocol

    from watsapi.core.scheduling.tenants import Tenants

    class Orders(Protocol):
        """The scheduler's side of the methods of `Policy` that have the same names."""

        tenants: Tenants

        def all_workers(self, task: Task | None) -> list[Worker]: ...

        def copy(self, task: Task, worker: Worker) -> bool: ...

        def cancel(self, task: Task, worker: Worker | None) -> bool: ...


# A policy holds its scheduler's `Orders` under this name, which no attribute of its author's has.
ORDERS = "watsapi orders"
ROUNDING = 1e-6


class Split:
    """An answer that divides a task among workers. `shares` has those above 0."""

    def __init__(self, shares: Mapping[Worker, float]) -> None:
        remedy = "Give each worker its share, as in {first: 0.3, second: 0.7}."
        pairs = shares.items() if isinstance(shares, Mapping) else [(None, None)]
        if not all(isinstance(w, Worker) and isinstance(s, Real) and s >= 0 for w, s in pairs):
            raise PolicyError(f"split() got {shares!r:.120}. {remedy}")
        total = float(sum(shares.values()))
        if abs(total - 1) > ROUNDING:
            raise PolicyError(
                f"split() got shares that add up to {total:g}, and not to 1. {remedy}"
            )
        self.shares = {worker: float(share) / total for worker, share in shares.items() if share}

    def __repr__(self) -> str:
        return f"split({self.shares})"

    def parts(self, task: Task) -> Iterator[tuple[Task, Worker, float]]:
        """Yield each part with its worker and its share. The parts' bytes add up to the task's."""
        if task.step.position >= 0 and len(self.shares) > 1:
            raise PolicyError(
                f"split() cannot divide {task.name}, whose files other tasks of its workflow need "
                "whole. Make its parts tasks of the workflow."
            )
        sums = [0.0, *accumulate(self.shares.values())]
        for (worker, share), before, after in zip(self.shares.items(), sums, sums[1:]):
            there, back = (
                round(size * after) - round(size * before)
                for size in (task.input_bytes, task.output_bytes)
            )
            times = tuple(
                time._replace(seconds=time.seconds * share) for time in task.step.runtimes
            )
            part = task._replace(flops=task.flops * share, input_bytes=there, output_bytes=back)
            yield part._replace(step=task.step._replace(runtimes=times)), worker, share
