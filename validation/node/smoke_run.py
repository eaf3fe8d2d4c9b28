"""Take a policy through a small made-up run, with no simulator and no network. Needs Python 3.7."""

from __future__ import annotations

import json
import sys
from heapq import heappop, heappush
from math import inf
from random import Random
from typing import Any, Mapping

from watsapi.core.contracts.decider import instantiate
from watsapi.core.contracts.policy import Policy
from watsapi.core.contracts.task import COMPLETED, LEFT, WORKER_DIED, Attempt, Task
from watsapi.core.contracts.worker import Report, WorkerSpec
from watsapi.core.events import JOINED, Event
from watsapi.core.scheduling.scheduler import Scheduler
from watsapi.validation.node.orders import PolicyAddress
from watsapi.validation.node.policies import policy_class

TASKS = 120
AWAY_FROM_S, BACK_AT_S = 10.0, 20.0


def smoke_run(policy: type[Policy], params: Mapping[str, Any]) -> list[list[int]]:
    """Return (task, worker) pairs from both dispatch modes. One worker is away for a while."""
    return [pair for rounds in (False, True) for pair in _run(policy, params, rounds)]


def _run(policy: type[Policy], params: Mapping[str, Any], rounds: bool) -> list[list[int]]:
    rng = Random(0)
    specs = [WorkerSpec(i, f"node-{i}", "ab"[i % 2], 1e8 * (i + 1), price=1.0) for i in range(5)]
    tasks = [
        Task(i, rng.uniform(1e8, 1e9), 10_000, 1_000, arrival=i // 3, deadline=i // 3 + 5)
        for i in range(TASKS)
    ]
    core = Scheduler(
        instantiate(policy, params, 1, 0), specs, tasks, site="a", rounds=rounds, resubmit=1
    )
    running: list[tuple[float, int, Attempt]] = []
    pairs: list[list[int]] = []
    changes, now = [AWAY_FROM_S, BACK_AT_S, inf], 0.0
    while not core.finished:
        list(core.switches.to_send())
        attempt = core.assign(now) if core.ready else None
        if attempt:
            attempt.start = now
            attempt.finish = now + attempt.task.flops / specs[attempt.worker].speed
            heappush(running, (attempt.finish, len(pairs), attempt))
            pairs.append([attempt.task.id, attempt.worker])
        elif not (core.ready or core.finished):
            now = min(core.next_due, changes[0], running[0][0] if running else inf)
            if now == changes[0] == AWAY_FROM_S:
                core.observe(Event(changes.pop(0), LEFT, 0))
            elif now == changes[0]:
                core.observe(Event(changes.pop(0), JOINED, 0, Report(now, 0.5)))
            elif now == core.next_due:
                core.advance(now)
            else:
                ended = heappop(running)[2]
                is_lost = ended.worker == 0 and AWAY_FROM_S < now < BACK_AT_S
                core.settle(ended, WORKER_DIED if is_lost else COMPLETED, now)
    return pairs


def main() -> None:
    address, params = json.load(sys.stdin)
    answer, sys.stdout = sys.stdout, sys.stderr
    json.dump(smoke_run(policy_class(PolicyAddress(*address)), params), answer)
