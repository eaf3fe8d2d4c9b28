import json
import math

import pandas as pd
import pytest

from watsapi.analysis.accuracy import phases
from watsapi.analysis.comparing.comparison import compare
from watsapi.results.reading import Results


def runs(*makespans, **columns):
    return [{"repetition": r, "makespan_s": m, **columns} for r, m in enumerate(makespans)]


def by_workers(*makespans):
    return [
        {"workers": n, "makespan_s": m, "p95_response_s": m - 50}
        for n, m in enumerate(makespans, start=1)
    ]


def task(*spans, **columns):
    """An attempt that arrives at 1 s and spends the given time in each phase."""
    times = dict(zip(phases.TIMES, pd.Series([1.0, *spans]).cumsum(), strict=True))
    return {"task": 0, "attempt": 0, "status": "completed", "flops": math.nan, **times, **columns}


@pytest.fixture
def judge(folder):
    def judged(simulated, real, simulated_tasks=None, real_tasks=None, **both):
        first, second = (rows and pd.DataFrame(rows) for rows in (simulated_tasks, real_tasks))
        (accuracy,) = compare(
            folder(real, source="measured", tasks=second, **both),
            folder(simulated, tasks=first, **both),
        ).accuracy
        return accuracy

    return judged


def test_errors_are_relative_to_the_real_runs_and_summed_up_without_their_sign(judge):
    accuracy = judge(by_workers(70, 105, 110, 999), by_workers(100, 100, 100))
    assert accuracy.cases["workers"].tolist() == [1, 2, 3]
    assert accuracy.cases["makespan_error"].tolist() == pytest.approx([-0.3, 0.05, 0.1])
    assert accuracy.cases["p95_error"].tolist() == pytest.approx([-0.6, 0.1, 0.2])
    assert (accuracy.median_makespan_error, accuracy.worst_makespan_error) == (0.1, 0.3)
    assert (accuracy.median_p95_error, accuracy.worst_p95_error) == (0.2, 0.6)
    assert (accuracy.same_ranking, accuracy.main_phase) == (None, None)


def test_two_simulations_of_one_scenario_are_judged_apart_and_overall(folder, shown):
    real = folder(runs(100), source="emulated")
    comparison = compare(folder(runs(60)), folder(runs(102)), real, replay=False)
    found = json.loads(json.dumps(comparison.to_dict(), allow_nan=False))
    assert [pair["worst_makespan_error"] for pair in found["accuracy"]] == [0.4, 0.02]
    assert found["overall_accuracy"]["median_makespan_error"] == pytest.approx(0.21)
    assert found["overall_accuracy"]["median_p95_error"] is None
    assert "lab: simulated (results-2) against emulated" in shown(comparison)
    assert shown(comparison.accuracy[0]).splitlines() == [
        "lab: simulated (results-1) against emulated, in 1 case",
        "Makespan error: median 40.0 %, worst 40.0 %.",
        "No case has two policies to rank.",
        "No phase of a task differs.",
    ]


def test_a_failed_run_is_left_out_even_if_it_has_metrics(judge):
    real = runs(100, 10) + runs(10, workers=2, status="failed")
    real[1]["status"] = "failed"
    accuracy = judge(runs(90, 90) + runs(50, workers=2), real)
    assert accuracy.cases["makespan_error"].tolist() == [-0.1]
    assert "1 of the 2 measured cases" in accuracy.notes[0]
    assert "only the seeds that both sides ran" in accuracy.notes[1]


def test_a_swept_dispatch_mode_meets_the_same_mode(folder):
    swept = runs(50, dispatch="rounds") + runs(90, dispatch="eager")
    real = folder(runs(100, dispatch="eager"), source="measured")
    (accuracy,) = compare(folder(swept, swept=["scheduler.dispatch"]), real).accuracy
    assert accuracy.cases[["dispatch", "makespan_error"]].to_numpy().tolist() == [["eager", -0.1]]


def test_unlike_dispatch_modes_are_matched_only_for_want_of_like_ones(folder):
    rounds, eager = folder(runs(50)), folder(runs(90, dispatch="eager"))
    real = folder(runs(100, dispatch="eager"), source="measured")
    (across,) = compare(rounds, real).accuracy
    assert across.worst_makespan_error == 0.5
    assert "rounds dispatch and the measured runs eager" in across.notes[0]
    assert [pair.worst_makespan_error for pair in compare(rounds, eager, real).accuracy] == [0.1]


@pytest.mark.parametrize(
    ("simulated", "real", "verdict"),
    [
        ([120, 121], [130, 131], "same order"),
        ([120, 121], [80, 81], "reversed"),
        ([101, 102], [99, 100], "tied"),
        ([120, 121], [60, 110], "tied on one side"),
    ],
)
def test_only_clear_and_opposite_orders_are_a_disagreement(judge, simulated, real, verdict):
    first = runs(100, 101, policy="a")
    accuracy = judge(first + runs(*simulated, policy="b"), runs(*real, policy="b") + first)
    assert accuracy.ranking.table["verdict"].tolist() == [verdict]
    assert accuracy.same_ranking is (verdict != "reversed")
    assert ("rest on ties" in accuracy.ranking.statement) is verdict.startswith("tied")


def test_policies_are_ranked_within_each_case_of_the_other_settings(judge):
    def sweep(*makespans):
        cases = [(workers, policy) for workers in (1, 2) for policy in "ab"]
        return [
            {"workers": workers, "policy": policy, "makespan_s": makespan}
            for (workers, policy), makespan in zip(cases, makespans, strict=True)
        ]

    table = judge(sweep(10, 20, 5, 8), sweep(10, 20, 8, 5)).ranking.table
    assert table["verdict"].tolist() == ["same order", "reversed"]


def test_phases_cover_the_completed_attempts_past_the_warmup(judge):
    simulated = [task(9, 9, 9, 9, 9), task(1, 1, 1, 1, 1, task=1), task(1, 1, 1, 3, 1, task=2)]
    real = [
        task(0, 0, 0, 0, 0),
        task(1, 1, 1, 50, 1, task=1, status="kernel_error"),
        task(1, 1, math.nan, math.nan, math.nan, task=2, status="worker_died"),
        task(2, 0.5, 1, 5, 1, task=2, attempt=1),
    ]
    accuracy = judge(runs(9), runs(9), simulated, real, scenario={"workload": {"warmup": 1}})
    assert accuracy.phases.table["difference_s"].tolist() == [-1, 0.5, 0, -3, 0]
    assert accuracy.cases["compute_difference_s"].tolist() == [-3]
    assert accuracy.main_phase == "compute"
    assert "compute (3 s a task too short)" in accuracy.phases.statement


def test_a_wait_is_not_blamed_for_the_error_that_it_inherits(judge):
    accuracy = judge(runs(9), runs(9), [task(0, 1, 50, 1, 1)], [task(0, 1, 45, 0.9, 1)])
    assert accuracy.main_phase == "queue"
    assert "inherits" in accuracy.phases.statement
    assert "compute (100 ms a task too long)" in accuracy.phases.statement


@pytest.mark.parametrize(("cases", "repetitions"), [(2, 50), (50, 2)])
def test_only_a_sample_of_a_large_folders_tasks_is_read(judge, monkeypatch, cases, repetitions):
    asked, read = [], Results.tasks_of
    monkeypatch.setattr(Results, "tasks_of", lambda own, ids: asked.append(ids) or read(own, ids))
    size = phases.MOST_TASKS // 10
    sweep = [run for n in range(cases) for run in runs(*[9] * repetitions, workers=n, tasks=size)]
    accuracy = judge(sweep, sweep)
    assert [len(ids) for ids in asked] == [10, 10]
    assert len(accuracy.cases) == cases
    assert "a sample of the runs" in accuracy.notes[0]


def test_errors_are_still_given_without_the_tasks(folder):
    real = folder(runs(100), source="measured")
    (real / "tasks.parquet").unlink()
    (found,) = compare(folder(runs(90)), real).to_dict()["accuracy"]
    assert (found["worst_makespan_error"], found["main_phase"]) == (0.1, None)
    assert "is missing" in found["notes"][0]
