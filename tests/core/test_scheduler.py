import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from watsapi import Policy, Task
from watsapi.core.contracts.decider import PolicyError, instantiate
from watsapi.core.contracts.task import COMPLETED, LEFT, STATUSES, WORKER_DIED
from watsapi.core.contracts.worker import Report, WorkerSpec
from watsapi.core.events import JOINED, Event
from watsapi.core.scheduling.records import FIELDS
from watsapi.core.scheduling.scheduler import Scheduler
from watsapi.policies import BUNDLED


class First(Policy):
    def choose(self, task, workers):
        self.seen = workers
        return workers[0]


def start(policy, flops, workers=2, spec=None, **options):
    policy = instantiate(policy, {}, seed=1, scheduler=0)
    specs = [WorkerSpec(i, f"w{i}", "here", 2.0, **(spec or {})) for i in range(workers)]
    core = Scheduler(policy, specs, [Task(i, f) for i, f in enumerate(flops)], **options)
    core.advance(0.0)
    return core, policy


def drain(core, now=0.0):
    attempts = []
    while core.ready:
        attempts += filter(None, [core.assign(now)])
    list(core.switches.to_send())
    return attempts


def records(core):
    rows = np.array(core.close().numbers).reshape(-1, len(FIELDS))
    return [dict(zip(FIELDS, row, strict=True)) for row in rows]


def test_a_view_counts_what_was_assigned_and_is_not_back():
    core, policy = start(First, [4, 6])
    first, _ = drain(core)
    worker = policy.seen[0]
    assert (worker.queued, worker.backlog_flops, worker.expected_wait) == (2, 10, 5)
    core.settle(first, COMPLETED, 2.0)
    assert (worker.queued, worker.backlog_flops, worker.expected_wait) == (1, 6, 3)


def test_a_late_result_pushes_the_expected_wait_back():
    core, policy = start(First, [4, 6])
    core.settle(drain(core)[0], COMPLETED, 10.0)
    assert policy.seen[0].expected_wait == 3


def test_the_wait_on_several_cores_is_for_the_first_to_come_free():
    core, policy = start(First, [20, 2], spec={"cores": 2})
    drain(core)
    assert policy.seen[0].expected_wait == 1


def test_transfer_time_is_overhead_and_both_ways():
    core, policy = start(First, [1], spec={"latency": 0.5, "bandwidth": 10, "overhead": 2})
    drain(core)
    assert policy.seen[0].transfer_time(Task(0, 1, 30, 10)) == 2 + 2 * 0.5 + 40 / 10


@pytest.mark.parametrize("name", ["queued", "speed", "anything"])
def test_a_view_cannot_be_changed(name):
    core, policy = start(First, [1])
    drain(core)
    with pytest.raises(AttributeError):
        setattr(policy.seen[0], name, 0)


def test_a_held_task_lets_later_ones_pass_and_ends_unscheduled():
    class NotOne(Policy):
        def choose(self, task, workers):
            return None if task.id == 1 else workers[0]

    core, _ = start(NotOne, [1, 1, 1])
    for attempt in drain(core):
        core.settle(attempt, COMPLETED, 1.0)
    assert drain(core, 1.0) == []
    assert core.finished
    ends = {row["task"]: STATUSES[int(row["status"])] for row in records(core)}
    assert ends == {0: "completed", 1: "unscheduled", 2: "completed"}


def test_a_round_serves_each_worker_once_and_waits_for_all_results():
    core, _ = start(First, [1] * 4, rounds=True)
    attempts = drain(core)
    assert [attempt.worker for attempt in attempts] == [0, 1]
    core.settle(attempts[0], COMPLETED, 1.0)
    assert not core.ready
    core.settle(attempts[1], COMPLETED, 1.0)
    assert [attempt.worker for attempt in drain(core, 1.0)] == [0, 1]


def test_a_policy_that_wants_one_worker_does_not_stall_rounds():
    class OnlyFirst(Policy):
        def choose(self, task, workers):
            return workers[0] if workers[0].index == 0 else None

    core, _ = start(OnlyFirst, [1, 1], rounds=True)
    [attempt] = drain(core)
    core.settle(attempt, COMPLETED, 1.0)
    assert [(a.task.id, a.worker) for a in drain(core, 1.0)] == [(1, 0)]


def test_a_policy_hears_of_joins_leaves_and_losses_with_their_time():
    class Listener(First):
        def __init__(self):
            self.heard = []

        def on_join(self, worker):
            self.heard.append((self.now, "join", worker.name))

        def on_leave(self, worker):
            self.heard.append((self.now, "leave", worker.name))

        def on_result(self, task, worker, outcome):
            self.heard.append((self.now, outcome.status, outcome.completed))

    core, policy = start(Listener, [1], workers=1)
    [attempt] = drain(core)
    core.observe(Event(2.0, LEFT, 0))
    core.settle(attempt, WORKER_DIED, 2.0)
    core.observe(Event(3.0, JOINED, 0, Report(3.0, 1.0)))
    assert policy.heard == [
        (0, "join", "w0"),
        (2, "leave", "w0"),
        (2, "worker_died", False),
        (3, "join", "w0"),
    ]


@pytest.mark.parametrize("answer", [0, "w0", [], math.nan])
def test_choosing_something_that_is_no_worker_is_an_error(answer):
    class Nonsense(Policy):
        def choose(self, task, workers):
            return answer

    with pytest.raises(PolicyError, match="Return one of the workers"):
        drain(start(Nonsense, [1])[0])


@pytest.mark.parametrize(
    "plan",
    [
        lambda tasks, workers: None,
        lambda tasks, workers: [(workers[0], tasks[0])],
        lambda tasks, workers: [(tasks[0], workers[0])] * 2,
    ],
)
def test_a_plan_that_is_not_of_pending_pairs_is_an_error(plan):
    class Nonsense(Policy):
        def schedule(self, pending, workers):
            return plan(pending, workers)

    with pytest.raises(PolicyError, match=r"Yield \(task, worker\) pairs"):
        drain(start(Nonsense, [1, 1])[0])


def test_each_scheduler_and_seed_has_its_own_random_stream():
    keys = [(1, 0), (1, 0), (1, 1), (2, 0)]
    a, again, b, c = (instantiate(First, {}, *key).rng.random() for key in keys)
    assert a == again
    assert len({a, b, c}) == 3


@settings(max_examples=150)
@given(st.sampled_from(sorted(BUNDLED)), st.booleans(), st.integers(0, 2), st.integers(0, 999))
def test_under_any_churn_each_task_has_numbered_attempts_and_one_end(name, rounds, again, seed):
    rng = random.Random(seed)
    flops = [rng.uniform(1, 9) for _ in range(12)]
    core, _ = start(BUNDLED[name], flops, workers=3, rounds=rounds, resubmit=again)
    now, under_way, away = 0.0, drain(core), set()
    while not core.finished:
        now += rng.random()
        worker = rng.randrange(3)
        if worker in away:
            away.remove(worker)
            core.observe(Event(now, JOINED, worker, Report(now, 1.0)))
        elif rng.random() < 0.2:
            away.add(worker)
            core.observe(Event(now, LEFT, worker))
            for attempt in [a for a in under_way if a.worker == worker]:
                under_way.remove(attempt)
                core.settle(attempt, WORKER_DIED, now)
        elif under_way:
            core.settle(under_way.pop(rng.randrange(len(under_way))), COMPLETED, now)
        under_way += drain(core, now)
        assert not any(attempt.worker in away for attempt in under_way)
    rows = records(core)
    for task in range(12):
        ours = [row for row in rows if row["task"] == task]
        assert [row["attempt"] for row in ours] == list(range(len(ours)))
        assert 1 <= len(ours) <= again + 1
        assert all(STATUSES[int(row["status"])] == WORKER_DIED for row in ours[:-1])
