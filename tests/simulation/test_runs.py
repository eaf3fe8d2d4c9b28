"""Seeds, processes, and policies that go wrong."""

import os

import pandas as pd
import pytest

import watsapi
from watsapi import InputError, Policy, RunError
from watsapi.simulation import install
from watsapi.simulation.processes.forks import answers_of

VARIED = {"count": 30, "flops": {"dist": "exponential", "mean": 1}, "arrival": "poisson", "rate": 2}


def test_records_are_the_same_at_any_number_of_jobs(scenario):
    options = {"policy": ["random", "min-min"], "repetitions": 4}
    one, many = (watsapi.simulate(scenario(workload=VARIED), jobs=n, **options) for n in (1, 5))
    pd.testing.assert_frame_equal(one.runs, many.runs, check_exact=True)
    pd.testing.assert_frame_equal(one.tasks, many.tasks, check_exact=True)
    assert one.runs.makespan_s.nunique() > 4


def test_policies_are_compared_on_the_same_tasks(scenario):
    results = watsapi.simulate(scenario(workload=VARIED), policy=["random", "edf"])
    first, second = (results.tasks_of([run])[["flops", "arrival_s"]] for run in (0, 1))
    pd.testing.assert_frame_equal(first, second)


def test_any_run_can_be_repeated_alone_from_its_seed(scenario):
    last = watsapi.simulate(scenario(workload=VARIED), repetitions=3).runs.iloc[-1]
    again = watsapi.simulate(scenario(workload=VARIED), seed=last.seed).runs
    assert again.makespan_s[0] == last.makespan_s


def test_any_key_can_be_swept(scenario):
    runs = watsapi.simulate(scenario(sweep={"workload.count": [2, 6], "workers": [1, 2]})).runs
    assert runs["workload.count"].tolist() == [2, 2, 6, 6]
    assert runs.makespan_s.tolist() == pytest.approx([2, 1, 6, 3])


def test_each_run_has_a_fresh_policy_with_its_parameters(scenario):
    class Counting(Policy):
        made = 0

        def __init__(self, offset):
            type(self).made += 1
            self.offset = offset

        def choose(self, task, workers):
            return workers[self.made + self.offset]

    three = scenario(nodes__count=3, scheduler__params={"offset": 1})
    results = watsapi.simulate(three, policy=Counting, repetitions=3, jobs=1)
    assert set(results.tasks.worker) == {"n-3"}


def test_a_parameter_that_no_policy_takes_is_refused(scenario):
    with pytest.raises(InputError, match=r"scheduler\.params\.depth: no policy here takes it"):
        watsapi.simulate(scenario(scheduler__params={"depth": 1}))


@pytest.mark.parametrize("method", ["__init__", "choose", "on_result", "on_join"])
def test_a_policys_exception_shows_its_own_traceback(command, scenario, write, method):
    scenario()
    write(
        "bad.py",
        f"""\
        from watsapi import Policy
        class Bad(Policy):
            def choose(self, task, workers):
                return workers[0]
            def {method}(self, *arguments):
                return 1 / 0
        """,
    )
    done = command("simulate", "plain.toml", "--policy", "bad.py:Bad", "--out", "out")
    assert done.returncode == 1
    assert f'bad.py", line 6, in {method}\n    return 1 / 0' in done.stderr
    assert done.stderr.count("File ") == 1
    assert done.stderr.endswith("ZeroDivisionError: division by zero\n")


def test_a_run_that_crashes_is_recorded_and_the_others_go_on(scenario, tmp_path):
    class Crashes(Policy):
        def choose(self, task, workers):
            return workers[0] if len(workers) > 1 else os._exit(3)

    with pytest.raises(RunError, match=r"(?s)1 of 2 runs failed.*exit status 3"):
        watsapi.simulate(scenario(), policy=Crashes, workers=[1, 2], out=tmp_path / "out")
    assert watsapi.Results(tmp_path / "out").runs.status.tolist() == ["failed", "completed"]


def test_a_run_is_pinned_to_one_allowed_cpu():
    [cpus] = answers_of(lambda reply: reply(os.sched_getaffinity(0)))
    assert len(cpus) == 1
    assert cpus <= os.sched_getaffinity(0)


def test_setup_names_the_missing_build_tools(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(RunError, match=r"needs g\+\+, cmake, make, libboost-dev"):
        install.provide(print, build=True)


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("nowhere", "is no folder"),
        (".", "does not hold SimGrid's code"),
        ("file:///no/such/clone", "git cannot clone"),
    ],
)
def test_setup_names_a_source_that_is_not_simgrid(command, source, why):
    done = command("setup", "--source", source)
    assert (done.returncode, why in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_a_folder_named_after_a_time_is_not_taken_for_a_url(scenario, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    watsapi.simulate(scenario(), out="run-10:30")
    assert len(watsapi.simulate(scenario(), out="run-10:30", repetitions=2).tasks) == 8
