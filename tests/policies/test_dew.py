from collections import Counter

import pytest

import watsapi
from watsapi import Task
from watsapi.core.contracts.decider import PolicyError, instantiate
from watsapi.core.contracts.task import COMPLETED, LEFT
from watsapi.core.contracts.worker import Report, WorkerSpec
from watsapi.core.events import JOINED, REPORTED, Event
from watsapi.core.scheduling.scheduler import Scheduler
from watsapi.policies import BUNDLED


def start(name, speeds, flops=(1,), arrival=0.0):
    policy = instantiate(BUNDLED[name], {}, seed=1, scheduler=0)
    specs = [WorkerSpec(i, f"w{i}", "here", speed) for i, speed in enumerate(speeds)]
    tasks = [Task(i, size, arrival=arrival) for i, size in enumerate(flops)]
    return Scheduler(policy, specs, tasks, absent=range(len(speeds))), policy


def picks(core, now):
    core.advance(now)
    return [attempt.worker for attempt in iter(lambda: core.assign(now), None)]


def present(name, speeds, charges, flops):
    core, _ = start(name, speeds, flops)
    for worker, charge in enumerate(charges):
        core.observe(Event(0.0, JOINED, worker, Report(0.0, charge)))
    return core


def with_records(name, speeds, flops):
    """The paper's example: one device is there from 1 to 2 and 5 to 10, the other from 0 to 10."""
    core, policy = start(name, speeds, flops, arrival=11.0)
    core.observe(Event(0.0, JOINED, 1, Report(0.0, 1.0)))
    core.observe(Event(1.0, JOINED, 0, Report(1.0, 1.0)))
    core.observe(Event(2.0, LEFT, 0))
    core.observe(Event(5.0, JOINED, 0, Report(5.0, 1.0)))
    for worker in 0, 1:
        core.observe(Event(10.0, LEFT, worker))
    seen = []
    policy.on_join = seen.append
    for worker in 0, 1:
        core.observe(Event(11.0, JOINED, worker, Report(11.0, 1.0)))
    return core, seen


def test_reliability_is_3_and_10_in_the_papers_example():
    _, workers = with_records("random", [1, 1], [1])
    assert [worker.reliability for worker in workers] == [3, 10]


def test_reliability_is_the_time_since_the_start_until_a_device_first_leaves():
    core, policy = start("random", [1])
    seen = []
    policy.on_join = seen.append
    core.observe(Event(4.0, JOINED, 0, Report(4.0, 1.0)))
    assert seen[0].reliability == 4


def test_eseas_shares_speed_times_charge_among_unfinished_tasks():
    # 50/1, 50/2, 50/3, 50/4 against 20/1, 20/2
    assert picks(present("eseas", [100, 20], [0.5, 1], [1] * 6), 0.0) == [0, 0, 1, 0, 0, 0]


def test_bpa_divides_unfinished_work_by_speed_and_charge():
    # 0 and 0; 10/50 and 0; 10/50 and 10/20; 20/50 and 10/20; 30/50 and 10/20
    assert picks(present("bpa", [100, 20], [0.5, 1], [10] * 5), 0.0) == [0, 1, 0, 0, 1]


def test_edgedewsims_bpa_multiplies_by_charge_and_gives_ties_to_the_last():
    # 0 and 0; 0 and 1; 0.3 and 1; 0.6 and 1; 0.9 and 1; 1.2 and 1
    assert picks(present("dewsim-bpa", [10, 10], [0.3, 1], [10] * 6), 0.0) == [1, 0, 0, 0, 0, 1]


def test_releseas_multiplies_by_reliability():
    # 2 × 3 = 6, 3, 2 against 10, 5, 3.3, 2.5
    core, _ = with_records("releseas", [2, 1], [1] * 6)
    assert picks(core, 11.0) == [1, 0, 1, 1, 0, 1]


def test_relbpa_divides_by_reliability():
    # 0, 1/3, 2/3 against 0, 0.1, 0.2, 0.3, 0.4
    core, _ = with_records("relbpa", [1, 1], [1] * 6)
    assert picks(core, 11.0) == [0, 1, 1, 1, 1, 0]


@pytest.mark.parametrize(("name", "plain"), [("releseas", "eseas"), ("relbpa", "bpa")])
def test_at_time_0_reliability_changes_nothing(name, plain):
    first, second = (present(n, [100, 20], [0.5, 1], [10] * 9) for n in (name, plain))
    assert picks(first, 0.0) == picks(second, 0.0)


def test_weighted_round_robin_gives_turns_in_proportion_to_speed():
    core = present("weighted-round-robin", [3, 1], [1, 1], [1] * 8)
    assert picks(core, 0.0) == [0, 0, 1, 0] * 2


def test_edgedewsims_round_robin_gives_runs_by_class_of_speed():
    core = present("dewsim-weighted-round-robin", [5e6, 6e7, 8e7, 2e8], [1] * 4, [1] * 40)
    assert picks(core, 0.0) == [0] * 2 + [1] * 7 + [2] * 10 + [3] * 20 + [0]


def test_weighted_random_draws_in_proportion_to_speed():
    counts = Counter(picks(present("weighted-random", [3, 1], [1, 1], [1] * 4000), 0.0))
    assert counts[0] == pytest.approx(3000, abs=4 * (4000 * 3 / 16) ** 0.5)


def listening(signals, speeds=(1, 1)):
    core, _ = start("stay-aware", speeds, [10], arrival=9.0)
    for second, readings in enumerate(zip(*signals, strict=True)):
        for worker, signal in enumerate(readings):
            core.observe(
                Event(second, REPORTED if second else JOINED, worker, Report(second, 1.0, signal))
            )
    return picks(core, 9.0)


def test_stay_aware_prefers_a_slower_device_to_one_at_the_edge():
    assert listening([[-84, -85] * 5, [-60, -61] * 5], speeds=(2, 1)) == [1]


def test_stay_aware_prefers_a_device_coming_closer_to_one_going_away():
    leaving = [-71 - second for second in range(10)]
    coming = [-84.5 + second / 2 for second in range(10)]
    assert leaving[-1] == coming[-1]
    assert listening([leaving, coming]) == [1]


def test_stay_aware_prefers_the_device_that_has_left_less_often():
    core, _ = with_records("stay-aware", [1, 1], [1])
    assert picks(core, 11.0) == [1]


def test_stay_aware_avoids_a_battery_that_will_be_empty_first():
    core, _ = start("stay-aware", [2, 1], [1, 100], arrival=10.0)
    core.observe(Event(0.0, JOINED, 0, Report(0.0, 0.03)))
    core.observe(Event(0.0, JOINED, 1, Report(0.0, 1.0)))
    core.observe(
        Event(10.0, REPORTED, 0, Report(10.0, 0.02))
    )  # 20 s are left, and the second task needs 50.
    core.advance(10.0)
    short = core.assign(10.0)
    core.settle(short, COMPLETED, 10.5)
    assert (short.worker, core.assign(10.5).worker) == (0, 1)


def test_stay_aware_pull_loses_fewer_jobs_than_plain_pull():
    runs = watsapi.simulate("dew-walk", policy=["edf", "stay-aware-pull"], repetitions=2).runs
    lost = (runs.tasks - runs.completed).groupby(runs.policy).sum()
    assert lost["stay-aware-pull"] < 2 / 3 * lost["edf"]


@pytest.mark.parametrize(("flops", "worker"), [(2 * 480, 0), (2 * 500, 1)])
def test_stay_aware_trusts_a_battery_again_once_the_sun_has_charged_it(flops, worker):
    """It was to be empty at 30 s. At 110 s it has 49 %, which last for 490 s at 1 % in 10 s."""
    policy = instantiate(BUNDLED["stay-aware"], {}, seed=1, scheduler=0)
    specs = [WorkerSpec(0, "sunny", "here", 2), WorkerSpec(1, "mains", "here", 1)]
    core = Scheduler(policy, specs, [Task(0, 1, arrival=10), Task(1, flops, arrival=110)])
    for time, charge in (0, 0.03), (10, 0.02):
        core.observe(Event(time, REPORTED, 0, Report(time, charge)))
    core.advance(10.0)
    core.settle(core.assign(10.0), COMPLETED, 10.5)
    for time, charge in (100, 0.5), (110, 0.49):
        core.observe(Event(time, REPORTED, 0, Report(time, charge)))
    assert picks(core, 110.0) == [worker]


@pytest.mark.parametrize("name", ["stay-aware-pull", "stay-aware-copy"])
def test_a_spare_share_above_one_is_refused(name):
    with pytest.raises(PolicyError, match=r"spare is 40\. Give a share from 0 to 1"):
        instantiate(BUNDLED[name], {"spare": 40}, seed=1, scheduler=0)
