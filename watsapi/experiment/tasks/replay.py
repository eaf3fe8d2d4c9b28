"""What a simulation takes from a recorded run, in place of drawing or deciding it."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from watsapi.core.contracts.policy import Answer, Policy
from watsapi.core.contracts.task import Attempt, Task
from watsapi.core.contracts.worker import Worker
from watsapi.platforms.nodes import Node
from watsapi.workloads.noise import Effort
from watsapi.workloads.taskset import TaskSet


class Decision(NamedTuple):
    """A task went to a worker when at most `ahead` earlier ones were still there."""

    task: int
    worker: str
    ahead: float


@dataclass(frozen=True)
class Replay:
    """The tasks of a recorded run, with its computing times and perhaps its decisions.

    `seconds` has the computing time of each (task, worker) that was timed. Any other task takes the
    worker's `paces`, in seconds a flop, or else its stated speed. Unless it `is_timed`, computing
    times are the scenario's own, with its noise. With `decisions`, which are in their order, no
    policy is asked.
    """

    tasks: TaskSet
    seconds: Mapping[tuple[int, str], float] = field(default_factory=dict)
    paces: Mapping[str, float] = field(default_factory=dict)
    decisions: Sequence[Decision] | None = None
    is_timed: bool = True

    def effort(self, node: Node) -> Effort:
        pace = self.paces.get(node.name, 1 / node.speed)

        def effort(attempt: Attempt) -> float:
            task = attempt.task
            timed = self.seconds.get((task.id, node.name))
            is_part = attempt.role is not None and attempt.role.share < 1
            return node.speed * (pace * node.work(task) if timed is None or is_part else timed)

        return effort


class Replayed(Policy):
    """Makes recorded decisions again. A task that was never sent is rejected."""

    def __init__(self, decisions: Sequence[Decision]) -> None:
        self._sent = {decision.task: decision.worker for decision in decisions}
        self._queues: defaultdict[str, deque[tuple[int, Decision]]] = defaultdict(deque)
        for turn, decision in enumerate(decisions):
            self._queues[decision.worker].append((turn, decision))
        self._taken: set[int] = set()

    def schedule(
        self, pending: list[Task], workers: list[Worker]
    ) -> Iterator[tuple[Task, Worker | Answer]]:
        waiting, offered = {t.id: t for t in pending}, {w.name: w for w in workers}
        for task in pending:
            if task.id not in self._sent:
                yield task, self.REJECT
            elif task.id in self._taken:  # It was lost, or its worker could not take it.
                yield task, offered.get(self._sent[task.id], workers[0])
        while due := [
            queue[0]
            for name, queue in self._queues.items()
            if queue and name in offered and queue[0][1].task in waiting
            if offered[name].queued <= queue[0][1].ahead
        ]:
            task_id, name, _ = min(due)[1]
            self._queues[name].popleft()
            self._taken.add(task_id)
            yield waiting[task_id], offered[name]
