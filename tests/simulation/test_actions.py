"""Copies, cancelling and splitting, in both worlds, against arithmetic."""

import math
import os
import textwrap
from pathlib import Path

import pytest

import watsapi

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
BOTH = pytest.mark.parametrize(("run", "unit"), [(watsapi.simulate, 1), (watsapi.validate, 0.1)])
TEMPLATE = """
from watsapi import Policy

class Mine(Policy):
    def choose(self, task, workers):
        self.task, (self.slow, self.quick) = task, workers[:2]
        self.wake_at({at})
        return {choice}

    def on_timer(self):
        task, slow, quick = self.task, self.slow, self.quick
{orders}
"""
KERNEL = """
import os, time

def run(data):
    with open({folder!r} + "/" + str(os.getpid()), "a") as file:
        for _ in range(int(data)):
            time.sleep(0.02)
            print(time.monotonic(), file=file, flush=True)
    return data
"""


@pytest.fixture
def acting(scenario, write):
    """One task that takes 20 on the first node and 4 on the second, each 1 away, in some unit."""

    def acting(orders="pass", choice="self.slow", at=3, unit=1, **changes):
        code = TEMPLATE.format(at=at * unit, choice=choice, orders=textwrap.indent(orders, " " * 8))
        keys = {"nodes__speed": [1, 5], "sites__latency": unit}
        keys |= {"workload": {"count": 1, "flops": 20 * unit}}
        return scenario(**keys | changes, scheduler__policy=f"{write('mine.py', code)}:Mine")

    return acting


def about(values, unit):
    return pytest.approx(values, abs=0.9 if unit < 1 else 1e-6, nan_ok=True)


@BOTH
def test_the_first_result_counts_and_the_other_computes_until_it_is_told(acting, run, unit):
    """The copy runs from 4 to 8, and is back at 9. The first hears of that at 10."""
    results = run(acting("self.copy(task, quick)", unit=unit))
    tasks, [row] = results.tasks, results.runs.itertuples()
    assert tasks.status.tolist() == ["superseded", "completed"]
    assert tasks.is_copy.tolist() == [0, 1]
    assert (tasks.finish_s / unit).tolist() == about([10, 8], unit)
    assert (row.tasks, row.completed) == (1, 1)
    assert [row.mean_response_s / unit, row.wasted_flops / unit] == about([9, 9], unit)


@BOTH
def test_a_cancel_and_a_copy_move_a_task_and_a_second_cancel_does_nothing(acting, run, unit):
    orders = "self.record(a=self.cancel(task, slow), b=self.cancel(task, slow))"
    results = run(acting(f"{orders}\nself.copy(task, quick)", unit=unit))
    assert results.tasks.status.tolist() == ["cancelled", "completed"]
    assert results.runs.wasted_flops[0] / unit == about(3, unit)
    assert results.recorded[["a", "b"]].values.tolist() == [[True, False]]


@BOTH
def test_a_split_task_is_done_with_its_last_part(acting, run, unit):
    stated = acting(choice="self.split({self.slow: 0.3, self.quick: 0.7})", unit=unit)
    results = run(stated, set={"workload.input": 101, "workload.output": 10})
    tasks, [row] = results.tasks, results.runs.itertuples()
    assert (tasks.return_s / unit).tolist() == about([8, 4.8], unit)
    assert (tasks.input_bytes.tolist(), tasks.output_bytes.tolist()) == ([30, 71], [3, 7])
    assert (row.completed, row.completed_bytes, row.wasted_flops) == (1, 111, 0)
    assert [row.mean_response_s / unit, row.giga_ops * 1e9 / unit] == about([8, 20], unit)
    assert results.by("application").mean_response_s[0] == row.mean_response_s


def test_an_origin_takes_its_part_of_a_split(acting):
    nodes = [{"name": "phone", "speed": 1}, {"name": "edge", "speed": 5, "tier": "edge"}]
    stated = acting(choice="self.split({self.slow: 0.25, self.quick: 0.75})", nodes=nodes)
    runs = watsapi.simulate(stated, set={"workload.origin": "phone", "scheduler.at": "origin"}).runs
    assert runs.loc[0, ["makespan_s", "tier.device", "tier.edge"]].tolist() == about(
        [5, 0.25, 0.75], 1
    )


@pytest.mark.parametrize(
    ("resubmit", "statuses"),
    [
        (0, ["worker_died", "cancelled"]),
        (1, ["worker_died", "cancelled", "completed", "completed"]),
    ],
)
def test_a_split_that_loses_a_part_is_lost_whole(acting, resubmit, statuses):
    halves = "self.split({self.slow: 0.5, self.quick: 0.5})"
    nodes = [{"name": "n", "count": 3, "speed": [1, 5, 5]}]
    stated = acting(choice=halves, nodes=nodes, failures=[{"node": "n-1", "at": 6}])
    results = watsapi.simulate(stated, set={"scheduler.resubmit": resubmit})
    assert results.tasks.status.tolist() == statuses
    assert (results.runs.completed[0], results.runs.wasted_flops[0]) == about((resubmit, 15), 1)


def test_a_task_is_submitted_again_only_when_all_its_attempts_are_lost(acting):
    stated = acting("self.copy(task, quick)", failures=[{"node": "n-1", "at": 5}])
    tasks = watsapi.simulate(stated, set={"scheduler.resubmit": 1}).tasks
    assert tasks.status.tolist() == ["worker_died", "completed"]


@pytest.mark.parametrize("data", ["direct", "relayed"])
@BOTH
def test_a_child_takes_the_files_of_the_copy_that_won(acting, run, unit, data):
    chain = [{"name": "x", "output": 10}, {"name": "y", "parents": ["x"], "flops": unit}]
    stated = acting("task.parents or self.copy(task, quick)", unit=unit, scheduler__data=data)
    tasks = run(stated, set={"workload.workflow": chain}).tasks
    assert tasks.status[:3].tolist() == ["superseded", "completed", "completed"]
    assert tasks.start_s[2] / unit < 13


def test_each_copy_draws_its_own_noise(acting):
    stated = acting("self.copy(task, quick)", at=0, nodes__speed=1, noise__task=0.5)
    tasks = watsapi.simulate(stated, repetitions=30).tasks
    assert 5 < tasks.is_copy[tasks.status == "completed"].sum() < 25


def test_schedule_copies_the_tasks_that_it_is_about_to_yield(scenario, write):
    loop = "for t in pending: self.copy(t, w[1]); self.copy(t, w[1]); yield t, w[0]"
    code = (
        f"from watsapi import Policy\nclass P(Policy):\n def schedule(self, pending, w):\n  {loop}"
    )
    tasks = watsapi.simulate(scenario(), policy=f"{write('p.py', code)}:P").tasks
    assert tasks.is_copy.tolist() == [0, 1] * 4


def test_a_policy_cannot_win_at_a_percentile_by_cancelling_its_tail(scenario, write):
    """Of 200 tasks, three take 9 s."""
    trace = write(
        "t.csv",
        "\n".join(["arrival_s,flops", *(f"{10 * n},{9 if n < 3 else 1}" for n in range(200))]),
    )
    body = "t.flops < 9 or self.cancel(t); return w[0]"
    code = f"from watsapi import Policy\nclass P(Policy):\n def choose(self, t, w): {body}"
    policies = ["round-robin", f"{write('p.py', code)}:P"]
    results = watsapi.simulate(scenario(workload={"trace": str(trace)}), policy=policies)
    [verdict] = watsapi.compare(results, metric="p99_response_s").contrasts.verdicts
    assert verdict.leader == "round-robin"


def test_a_copy_of_a_finished_task_does_nothing(acting):
    stream = {"count": 2, "flops": 1, "arrival": "periodic", "rate": 0.1, "start": 0}
    orders = "self.record(made=self.copy(task, quick), ended=self.cancel(task))"
    results = watsapi.simulate(acting(orders, at=5, workload=stream))
    assert results.recorded[["made", "ended"]].values.tolist()[0] == [False, False]


def test_a_task_that_the_policy_holds_can_be_cancelled(acting):
    assert watsapi.simulate(acting("self.cancel(task)", "None")).tasks.status[0] == "cancelled"


@pytest.mark.parametrize(
    ("orders", "choice", "message"),
    [
        ("pass", "self.split({self.slow: 0.5, self.quick: 0.6})", "add up to 1.1, and not to 1"),
        ("pass", "self.split({'n-1': 1})", "Give each worker its share"),
        ("while True: self.copy(task, quick)", "self.slow", "1,000 copies of task 0"),
        ("self.copy(task, 'n-2')", "self.slow", "copy.. got 'n-2'"),
    ],
)
def test_a_wrong_order_is_named(acting, orders, choice, message):
    with pytest.raises(watsapi.RunError, match=message):
        watsapi.simulate(acting(orders, choice))


def test_a_released_policy_keeps_its_own_attributes_of_the_new_names(acting):
    stated = acting("self.copy = self.cancel = self.split = self.all_workers = 1")
    assert watsapi.simulate(stated).runs.completed[0] == 1


def test_hedged_copies_a_task_that_is_not_back_in_time(scenario):
    """The first node says that it is the quicker one, and is ten times slower."""
    nodes = [{"name": "liar", "speed": 0.1, "advertised_speed": 2}, {"name": "n", "speed": 1}]
    stated = scenario(nodes=nodes, workload__count=1, scheduler={"policy": "hedged"})
    runs = watsapi.simulate(stated, set={"sweep.scheduler.params.after": [0.75, 20]}).runs
    assert runs.makespan_s.tolist() == pytest.approx([1.75, 10])


def test_speculative_copies_a_straggler_once_most_tasks_are_done(scenario):
    """Three of four are done at 1 s, so a task that is out for 1.5 s is a straggler."""
    stated = scenario(nodes=[{"name": "n", "count": 4, "speed": [1, 1, 1, 0.1]}])
    results = watsapi.simulate(stated, policy="speculative")
    assert results.runs.makespan_s[0] == pytest.approx(2.5)
    assert results.tasks.is_copy.sum() == 1


def beats(folder):
    """Return the times at which each of the kernel's processes was computing."""
    found = {
        int(file.name): list(map(float, file.read_text().split())) for file in folder.iterdir()
    }
    assert not any(Path(f"/proc/{pid}").exists() and is_alive(pid) for pid in found)
    return sorted(found.values(), key=lambda times: times[0])


def is_alive(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"


@pytest.fixture
def own_work(write, tmp_path):
    (tmp_path / "beats").mkdir()
    return f"{write('k.py', KERNEL.format(folder=os.fspath(tmp_path / 'beats')))}:run"


def test_a_preempted_kernel_really_stands_still(scenario, write, own_work, tmp_path):
    write("in/a", "40")
    write("in/b", "20")
    trace = write("t.csv", "arrival_s,flops,priority\n0,1,0\n0.3,1,1\n")
    work = {"trace": str(trace), "columns": {"priority": "priority"}, "inputs": "in"}
    nodes = [{"name": "n", "speed": 1, "queue": "priority", "preempt": True}]
    stated = scenario(nodes=nodes, workload=work | {"kernel": own_work})
    assert watsapi.validate(stated, pacing=False).runs.completed[0] == 2
    low, high = beats(tmp_path / "beats")
    assert (len(low), len(high)) == (40, 20)
    assert low[0] < high[0] < high[-1] < low[-1]
    assert not any(high[0] < time < high[-1] for time in low)


def test_a_cancelled_kernel_really_ends(acting, write, own_work, tmp_path):
    write("in/a", "500")
    work = {"count": 1, "flops": 1, "inputs": "in", "kernel": own_work}
    stated = acting("self.cancel(task)", unit=0.1, workload=work)
    [task] = watsapi.validate(stated, pacing=False).tasks.itertuples()
    [times] = beats(tmp_path / "beats")
    assert (task.status, math.isnan(task.return_s)) == ("cancelled", True)
    assert len(times) < 50
