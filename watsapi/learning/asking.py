"""The simulation's side of an episode: policies that pass each decision to the agent."""

import math
import socket
import struct
from array import array
from dataclasses import dataclass, replace
from numbers import Real
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from watsapi.core.contracts.decider import PolicyError, Requests, instantiate
from watsapi.core.contracts.policy import Answer
from watsapi.core.contracts.task import Outcome, Task, succeeded
from watsapi.core.contracts.worker import Worker
from watsapi.experiment.planning.plan import Run
from watsapi.experiment.planning.policies import FoundPolicy
from watsapi.experiment.running.batches import simulate_batch
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.learning.rewards import Reward
from watsapi.results.rows import Finished
from watsapi.simulation.processes.forks import Crash, Reply
from watsapi.trained.features import FEATURES
from watsapi.trained.holding import Holding
from watsapi.trained.learner import Learner, worker_for

# The reward since the last decision, the teacher's choice, and how many features, outcomes and
# bytes of the task's origin follow. The run has ended if there are no features.
HEAD = struct.Struct("=diIII")
ACTION = struct.Struct("=i")
HOLD = -1


@dataclass(frozen=True)
class Setting:
    """What an episode is made from. `seconds` and `price` are the units of the features.

    If it is `taught`, the case's policy suggests each choice. With `holds`, the features end in one
    more number, which is 1 if the action may be `HOLD`. Without a `reward`, the case's policy is a
    `Learner`, which has its own features and reward.
    """

    case: TaskCase
    reward: Reward | None
    seconds: float
    price: float
    taught: bool
    holds: bool


class AgentChannel(Reply[Finished]):
    """The line to the agent. It also takes the run's reply, which follows a last turn."""

    def __init__(
        self, setting: Setting, seed: int, line: socket.socket, reply: Reply[Finished]
    ) -> None:
        self.setting, self.seed, self._line, self._reply = setting, seed, line, reply
        self._earned, self._outcomes = 0.0, array("i")
        self._decisions: dict[int, list[int]] = {}
        self._count = 0

    def __call__(self, answer: Finished | Crash) -> NoReturn:
        if self.setting.reward and not isinstance(answer, Crash):
            self.earn(self.setting.reward.for_completion * answer.metrics["completion_rate"])
        self._tell([], -1, b"")
        self._reply(answer)

    def simulate(self) -> None:
        case = self.setting.case
        asking = [self._asking(own, index) for index, own in enumerate(case.policies)]
        simulate_batch([Run(0, replace(case, policies=asking), 1, self.seed)], self)

    def ask(self, task: Task, features: list[float], suggestion: int) -> int:
        self._tell(features, suggestion, task.origin.encode())
        self._decisions.setdefault(task.id, []).append(self._count)
        self._count += 1
        return int(ACTION.unpack(self._line.recv(ACTION.size))[0])

    def earn(self, amount: float) -> None:
        self._earned += amount

    def note(self, task: Task, is_success: bool) -> None:
        for number in self._decisions.pop(task.id):
            self._outcomes.append(number << 1 | is_success)

    def _asking(self, own: FoundPolicy, scheduler: int) -> FoundPolicy:
        if self.setting.reward:
            cls = type("Asking", (_Asking,), {"channel": self, "scheduler": scheduler})
            return FoundPolicy(own.label, cls, code=own.code)
        given = {"_channel": self, "slots": self.setting.case.deployment.slots}
        return replace(own, cls=type(own.cls.__name__, (_Learning, own.cls), given))

    def _tell(self, features: list[float], suggestion: int, origin: bytes) -> None:
        head = HEAD.pack(self._earned, suggestion, len(features), len(self._outcomes), len(origin))
        numbers = struct.pack(f"{len(features)}f", *features)
        self._line.sendall(head + numbers + self._outcomes + origin)
        self._earned = 0.0
        del self._outcomes[:]


class _Learning(Learner):
    """Mixed into a user's class, it has the agent act in place of a model, and pays it."""

    _channel: AgentChannel

    def _action(self, task: Task, observation: NDArray[np.float32]) -> int:
        return self._channel.ask(task, observation.tolist(), -1)

    def on_result(self, task: Task, worker: Worker, outcome: Outcome) -> None:
        super().on_result(task, worker, outcome)
        reward = self.reward(task, worker, outcome)
        if not (isinstance(reward, Real) and math.isfinite(reward)):
            raise PolicyError(
                f"reward() gave {reward!r}. Give a finite number, also for a lost task."
            )
        self._channel.note(task, succeeded(task, outcome, self.now))
        self._channel.earn(float(reward))


class _Asking(Holding):
    """Passes each decision to the agent. The scenario's policy looks on, if it is to teach."""

    channel: AgentChannel
    scheduler: int

    def __init__(self) -> None:
        setting, case = self.channel.setting, self.channel.setting.case
        self._features = FEATURES[case.features](setting.seconds, setting.price)
        self._width, self._workers = len(self._features.NAMES), case.deployment.slots
        assert setting.reward
        self._reward, self._teacher = setting.reward, None
        if setting.taught:
            found = case.policies[self.scheduler]
            params = found.accepted(case.deployment.schedulers[self.scheduler].options.params)
            self._teacher = instantiate(found.cls, params, self.channel.seed, self.scheduler)
            Requests.of(self._teacher).attach(self)

    def choose(self, task: Task, workers: list[Worker]) -> Worker | Answer | None:
        if self.is_holding:
            return self.HOLD_ALL
        advice = self._pass_on("choose", task, workers)
        if self._teacher and not isinstance(advice, Worker):
            return advice
        rows = self._features.rows(task, workers, self.now)
        if some_left_out := len(workers) < self._workers or bool(task.origin):
            rows = self._spread(rows, workers)
        if self.channel.setting.holds:
            rows.append(float(self.may_hold(workers)))
        action = self.channel.ask(task, rows, advice._spec.slot if advice else -1)
        if action == HOLD:
            self.is_holding = True
            return self.HOLD_ALL
        worker = worker_for(action, workers, self._workers) if some_left_out else workers[action]
        if self._reward.at_decision:
            self.channel.earn(self._reward.at_decision(task, worker, self.now, self._features))
        return worker

    def on_result(self, task: Task, worker: Worker, outcome: Outcome) -> None:
        super().on_result(task, worker, outcome)
        self._features.completed += outcome.completed
        is_success = succeeded(task, outcome, self.now)
        self.channel.note(task, is_success)
        self.channel.earn(self._reward.per_success * is_success)
        if self._teacher:
            self._pass_on("on_result", task, worker, outcome)

    def on_join(self, worker: Worker) -> None:
        super().on_join(worker)
        self._pass_on("on_join", worker)

    def on_leave(self, worker: Worker) -> None:
        super().on_leave(worker)
        self._pass_on("on_leave", worker)

    def on_timer(self) -> None:
        self._pass_on("on_timer")

    def _pass_on(self, method: str, *arguments: object) -> Worker | None:
        if self._teacher is None:
            return None
        self._teacher.now = self.now
        answer: Worker | None = getattr(self._teacher, method)(*arguments)
        return answer

    def _spread(self, rows: list[float], workers: list[Worker]) -> list[float]:
        """Leave zeros for the workers that are not on offer."""
        width = self._width
        spread = [0.0] * (width * self._workers)
        for place, worker in enumerate(workers):
            start = worker._spec.slot * width
            spread[start : start + width] = rows[place * width : (place + 1) * width]
        return spread
