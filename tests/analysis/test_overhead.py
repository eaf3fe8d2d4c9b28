import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from watsapi.analysis.overhead.fitting import fit
from watsapi.analysis.overhead.models import Equation, Observations
from watsapi.errors import InputError
from watsapi.results.reading import Results

COUNTS = range(1, 11)


def in_rounds(workers, single=10.0, overhead=2.65, tasks=100):
    return single * math.ceil(tasks / workers) + (tasks - 1) * overhead


def eagerly(workers, single=10.0, overhead=2.65, tasks=100):
    """Play round-robin task by task, rather than use the formula under test."""
    free = [0.0] * workers
    for task in range(tasks):
        free[task % workers] = max(free[task % workers], task * overhead) + single
    return max(free)


def sweep(makespan, counts=COUNTS, **columns):
    return [{"workers": n, "makespan_s": makespan(n), **columns} for n in counts]


def noted(result, words):
    return any(words in note for note in result.notes)


@pytest.fixture
def csv(tmp_path):
    def write(text):
        path = tmp_path / "times.csv"
        path.write_text(text)
        return path

    return write


def test_runs_in_rounds_give_back_their_parameters(folder):
    result = fit(Results(folder(sweep(in_rounds))))
    assert (result.single_time_s, result.t1_s, result.t2_s) == pytest.approx((10, 2.65, 0))
    assert result.r_squared == pytest.approx(1)
    assert result.supported == "paper"
    assert noted(result, "only the sum t1 + t2")


def test_eager_runs_support_the_overlapped_model(folder):
    result = fit(folder(sweep(eagerly)))
    assert result.supported == "overlapped"
    assert (result.single_time_s, result.t1_s) == pytest.approx((10, 2.65))
    assert result.paper.r_squared < result.r_squared


@pytest.mark.parametrize("makespan", [in_rounds, eagerly])
def test_two_sets_separate_t1_from_t2(folder, makespan):
    result = fit(folder(sweep(makespan)), folder(sweep(lambda n: makespan(n, overhead=3.2))))
    assert (result.single_time_s, result.t1_s, result.t2_s) == pytest.approx((10, 2.65, 0.55))
    assert not noted(result, "only the sum")


def test_swapped_sets_give_a_negative_t2_and_a_warning(folder):
    result = fit(folder(sweep(lambda n: in_rounds(n, overhead=3.2))), folder(sweep(in_rounds)))
    assert result.t2_s == pytest.approx(-0.55)
    assert noted(result, "swapped")


@settings(max_examples=25)
@given(st.floats(0.01, 1000), st.floats(0.01, 0.9), st.integers(20, 150))
def test_the_overlapped_fit_finds_the_corner_wherever_it_is(single, ratio, tasks):
    runs = sweep(lambda n: eagerly(n, single, single * ratio, tasks), tasks=tasks, repetition=0)
    found = Observations([pd.DataFrame(runs)]).fit(Equation("overlapped"))
    assert (found.single_time_s, found.t1_s) == pytest.approx((single, single * ratio), rel=1e-5)


def test_intervals_and_r_squared_agree_with_a_straight_line_regression(folder):
    # Makespans this alike make equal and proportional noise the same thing.
    makespans = np.random.default_rng(1).normal([in_rounds(n, overhead=1e4) for n in COUNTS], 5)
    line = stats.linregress([math.ceil(100 / n) for n in COUNTS], makespans)
    result = fit(folder(sweep(lambda n: makespans[n - 1]))).paper
    assert (result.single_time_s, result.r_squared) == pytest.approx((line.slope, line.rvalue**2))
    assert [result.margins["single_time_s"], result.margins["t1_s"] * 99] == pytest.approx(
        stats.t.ppf(0.975, 8) * np.array([line.stderr, line.intercept_stderr]), rel=0.002
    )


def test_the_interval_holds_the_truth_when_noise_grows_with_the_makespan():
    rng = np.random.default_rng(0)
    hits = 0
    for _ in range(60):
        runs = sweep(lambda n: in_rounds(n) * rng.normal(1, 0.02), tasks=100, repetition=0)
        found = Observations([pd.DataFrame(runs)]).fit(Equation("paper"))
        hits += abs(found.single_time_s - 10) < found.margins["single_time_s"]
    assert hits >= stats.binom.ppf(0.001, 60, 0.95)


def test_identical_repetitions_do_not_narrow_the_intervals(folder):
    def bent(n):
        return in_rounds(n) + n * n / 10

    once = fit(folder(sweep(bent)))
    often = fit(folder([run for r in range(30) for run in sweep(bent, repetition=r)]))
    assert once.best.margins["t1_s"] > 0.01
    assert often.best.margins == pytest.approx(once.best.margins)


def test_luck_shared_by_a_whole_repetition_widens_the_interval(folder):
    singles = [9.0, 10.0, 10.5, 10.5]
    runs = [
        {"workers": n, "repetition": r, "makespan_s": in_rounds(n, single)}
        for r, single in enumerate(singles)
        for n in COUNTS
    ]
    expected = stats.ttest_1samp(singles, 0).confidence_interval()
    assert fit(folder(runs)).to_dict()["intervals"]["single_time_s"] == pytest.approx(
        list(expected)
    )


def test_without_overhead_the_models_tie_and_the_papers_is_reported(folder):
    result = fit(folder(sweep(lambda n: in_rounds(n, overhead=0))))
    assert (result.supported, result.to_dict()["model"], result.t1_s) == ("both", "paper", 0)
    assert noted(result, "workers are the bottleneck")


def test_a_flat_curve_leaves_the_overlapped_parameters_undetermined(folder):
    result = fit(folder(sweep(lambda n: eagerly(n, single=1))))
    assert result.overlapped.single_time_s is None
    assert noted(result, "scheduler is the bottleneck")
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["r_squared"] == 1


def test_a_curve_of_another_shape_supports_neither_model(folder):
    assert fit(folder(sweep(lambda n: 100.0 * n))).supported == "neither"


def test_policies_are_fitted_apart_with_round_robin_first(folder):
    slow = sweep(lambda n: in_rounds(n, overhead=4), policy="random")
    result = fit(folder(slow + sweep(in_rounds)))
    assert [(f.group, f.t1_s) for f in (result, *result.others)] == [
        ("round-robin, rounds dispatch", pytest.approx(2.65)),
        ("random, rounds dispatch", pytest.approx(4)),
    ]
    assert noted(result, "fitted apart")


def test_swept_values_are_fitted_apart_except_the_task_count(folder):
    runs = [
        {"workers": n, "tasks": tasks, "workload.count": tasks, "workload.flops": f"{single}Mf"}
        | {"makespan_s": in_rounds(n, single, tasks=tasks)}
        for single in (10, 20)
        for tasks in (50, 100)
        for n in (1, 2, 5)
    ]
    result = fit(folder(runs, swept=["workload.count", "workload.flops"]))
    assert [f.single_time_s for f in (result, *result.others)] == pytest.approx([10, 20])
    assert len(result.best.residuals) == 6


def test_two_sets_are_paired_by_policy(folder):
    near = sweep(in_rounds) + sweep(lambda n: in_rounds(n, overhead=4), policy="random")
    far = sweep(lambda n: in_rounds(n, overhead=5), policy="random")
    result = fit(folder(near), folder(far))
    assert (result.t1_s, result.t2_s) == pytest.approx((4, 1))
    assert noted(result, "Left out for want of like runs")


def test_sets_that_differ_in_more_than_the_site_are_flagged(folder):
    far = folder(sweep(in_rounds, policy="random"), source="emulated")
    result = fit(folder(sweep(in_rounds)), far)
    assert noted(result, "also differ in policy")
    assert noted(result, "different sources")


@pytest.mark.parametrize("name", ["", "runs.csv"])
def test_failed_and_unfinished_runs_are_left_out_and_counted(folder, name):
    spoilt = [{"status": "failed"}, {"completed": 7, "makespan_s": 1.0, "repetition": 1}]
    result = fit(folder(sweep(in_rounds) + spoilt) / name)
    assert result.t1_s == pytest.approx(2.65)
    assert noted(result, "1 run that failed and 1 run with unfinished tasks")


@pytest.mark.parametrize(("speed", "flagged"), [(2e6, True), ([1e6, 2e6], True), (1.01e6, False)])
def test_only_nodes_that_really_differ_are_flagged(folder, speed, flagged):
    nodes = {"nodes": [{"speed": 1e6}, {"speed": speed}]}
    assert bool(noted(fit(folder(sweep(in_rounds), scenario=nodes)), "several speeds")) == flagged


def test_a_stream_of_arrivals_is_refused(folder):
    with pytest.raises(InputError, match="arrive over time"):
        fit(folder(sweep(in_rounds, offered_load=0.5)))


def test_one_point_is_refused_however_often_it_is_repeated(folder):
    with pytest.raises(InputError, match="--workers 1,2,5"):
        fit(folder([{"makespan_s": 5.0 + r, "repetition": r} for r in range(5)]))


def test_two_points_give_no_interval_and_no_verdict(folder):
    result = fit(folder(sweep(in_rounds, [1, 2])))
    assert (result.supported, result.to_dict()["intervals"]["t1_s"]) == ("both", None)
    assert noted(result, "proves nothing")


def test_one_worker_count_is_flagged(folder):
    runs = [{"workers": 2, "tasks": t, "makespan_s": in_rounds(2, tasks=t)} for t in (10, 20, 40)]
    assert noted(fit(folder(runs)), "one worker count")


@pytest.mark.parametrize("whole", [True, False])
def test_a_csv_may_count_whole_or_fractional_rounds(csv, whole):
    rounds = math.ceil if whole else float
    rows = "".join(f"{n},100,{10 * rounds(100 / n) + 99 * 2.65}\n" for n in COUNTS)
    result = fit(csv("workers,tasks,makespan_s\n" + rows))
    assert (result.single_time_s, result.t1_s) == pytest.approx((10, 2.65))
    assert noted(result, "N/n was used") != whole


def test_a_csv_with_a_policy_column_is_not_pooled(csv):
    rows = [f"p{o};{n};100;{in_rounds(n, overhead=o):.0f}" for o in (1, 2) for n in COUNTS]
    result = fit(csv("\n".join(["Policy;Workers;Tasks;Makespan (s)", *rows])))
    assert [f.t1_s for f in (result, *result.others)] == pytest.approx([1, 2])


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("0,100,5", "workers is 0"),
        ("2.5,100,5", "workers is 2.5"),
        ("2,-1,5", "tasks is -1"),
        ("2,1e300,5", "tasks is 1e[+]300"),
        ("2,100,0", "makespan_s is 0"),
    ],
)
def test_an_impossible_row_is_refused_with_its_line(csv, row, problem):
    with pytest.raises(InputError, match=rf"times\.csv, line 3: {problem}"):
        fit(csv(f"workers,tasks,makespan_s\n1,100,9\n{row}\n"))


def test_the_terminal_shows_names_as_text_and_the_source_as_it_is(folder, shown):
    text = shown(fit(folder(sweep(in_rounds), name="[/bold] \x1b[2J", source="emulated")))
    assert "[/bold]  [2J (emulated)" in text
    assert "2.65 ± 0" in text
