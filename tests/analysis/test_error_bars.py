"""Intervals for a real run: their arithmetic, and what is said and drawn of them."""

import math
import shlex

import numpy as np
import pytest
from scipy import stats

import watsapi
from watsapi import InputError
from watsapi.analysis.predictions.error_bars import ErrorBar
from watsapi.errors import WatsapiWarning

pytestmark = pytest.mark.filterwarnings("error::watsapi.errors.WatsapiWarning")
# Student's quantile of 95 % at two degrees of freedom is 2.92, and a new case adds 1 to 1/3.
HALF_WIDTH = stats.t.ppf(0.95, 2) * math.sqrt(4 / 3)


def table(errors, metric="makespan_s", **seen):
    held_out = [
        {"case": str(number), "metric": metric, "simulated": [1.0], "real": [math.exp(error)]}
        for number, error in enumerate(errors)
    ]
    return {"cases": len(errors), "held_out": held_out, "kinds": ["a batch"], "seen": seen}


def test_a_runs_interval_is_students_on_the_logarithm_of_the_ratio(scenario):
    runs = watsapi.simulate(scenario(calibration=table([-0.05, 0.05, 0.15]))).runs
    ends = 2 * np.exp(0.05 + 0.1 * HALF_WIDTH * np.array([-1, 1]))
    assert [runs.makespan_s_low[0], runs.makespan_s_high[0]] == pytest.approx(ends)


def test_a_testbeds_shared_error_may_come_again_with_either_sign(scenario):
    runs = watsapi.simulate(scenario(calibration=table([-0.05, 0.05, 0.15]) | {"cases": 0})).runs
    assert runs.makespan_s_low[0] == pytest.approx(2 * math.exp(-0.05 - 0.1 * HALF_WIDTH))


def test_an_interval_holds_the_prediction_even_if_every_real_run_was_slower():
    bar = ErrorBar.of("makespan_s", [([1], [ratio]) for ratio in (1.2, 1.2, 1.2)])
    assert bar.around(10) == pytest.approx((10, 12), rel=0.002)


@pytest.mark.parametrize(("cases", "repeats"), [(3, 1), (4, 5), (12, 2)])
def test_nine_in_ten_new_runs_lie_within_the_bar(cases, repeats):
    rng, held = np.random.default_rng(cases), 0
    for _ in range(1500):
        errors = 0.3 + rng.normal(0, 0.1, (cases + 1, 1)) + rng.normal(0, 0.1, (cases + 1, repeats))
        bar = ErrorBar.of("makespan_s", [(np.ones(repeats), np.exp(own)) for own in errors[1:]])
        held += abs(errors[0, 0] - bar.bias) < bar.half_width
    assert held / 1500 == pytest.approx(0.9, abs=0.03)


def test_with_two_cases_the_columns_are_empty_and_a_note_asks_for_one_more(scenario):
    results = watsapi.simulate(scenario(calibration=table([0, 0.1])))
    assert results.runs[["makespan_s_low", "makespan_s_high"]].isna().all(axis=None)
    assert "1 more case," in " ".join(watsapi.compare(results).notes)


def test_one_draw_of_a_noisy_scenario_gets_a_note(scenario):
    own = scenario(calibration=table([-0.1, 0, 0.1]), noise__task=0.2)
    once, twice = (watsapi.simulate(own, repetitions=n).manifest["notes"] for n in (1, 2))
    assert ["one random draw" in " ".join(notes) for notes in (once, twice)] == [True, False]


def test_a_scenario_that_was_not_calibrated_has_no_such_columns(scenario):
    assert "makespan_s_low" not in watsapi.simulate(scenario()).runs


@pytest.mark.parametrize(
    ("changes", "words", "doublings"),
    [
        ({"nodes__count": 8}, "number of workers is 8, and calibration saw only 1 to 2", 2),
        ({"workload__flops": 0.5}, "task size", 1),
        ({"workload__input": "16kB"}, "data size", 4),
        ({"workload__name": "video"}, "kinds of work that calibration never saw: video", 1),
    ],
)
def test_a_case_beyond_what_was_seen_is_named_and_widened(scenario, changes, words, doublings):
    seen = table([-0.1, 0, 0.1], workers=[1, 2], task_flops=[1, 3], task_bytes=[0, 0])
    with pytest.warns(WatsapiWarning, match=words):
        runs = watsapi.simulate(scenario(calibration=seen, **changes)).runs
    half_width = math.log(runs.makespan_s_high[0] / runs.makespan_s[0])
    assert half_width == pytest.approx(0.1 * HALF_WIDTH * math.sqrt(1 + doublings))


def test_a_load_is_judged_by_its_spare_capacity_too(scenario):
    seen = table([-0.1, 0, 0.1], "mean_response_s", load=[0.5, 0.7]) | {"kinds": ["a stream"]}
    stream = scenario(calibration=seen, workload__arrival="periodic", workload__rate=1.5)
    assert watsapi.simulate(stream).runs.mean_response_s_low[0] < 1
    with pytest.warns(WatsapiWarning, match=r"load is 0\.9, and calibration saw only 0\.5 to 0\.7"):
        watsapi.simulate(stream, set={"workload.rate": 1.8})


def test_runs_that_were_all_in_time_do_not_vouch_for_a_rate_of_a_half(scenario):
    easy = scenario(calibration=table([0, 0, 0], "success_rate"), workload__deadline=9)
    assert watsapi.simulate(easy).runs.success_rate_low[0] == 0.75, "one task in four"
    with pytest.warns(WatsapiWarning, match="success_rate far from the 1 that"):
        runs = watsapi.simulate(easy, set={"workload.count": 400, "workload.deadline": 100.5}).runs
    high = math.sin(math.pi / 4 + 0.1 * math.sqrt(5)) ** 2
    assert runs.success_rate_high[0] == pytest.approx(high, rel=1e-4)


@pytest.mark.parametrize(("spread", "is_uncertain"), [(0.2, True), (0.02, False)])
def test_a_lead_within_the_models_error_is_uncertain(scenario, spread, is_uncertain):
    """Round-robin takes 2 s, and earliest-finish 1 s."""
    stated = scenario(nodes__speed=[1, 3], calibration=table([-spread, 0, spread]))
    runs = watsapi.simulate(stated, policy=["round-robin", "earliest-finish"], repetitions=2)
    found = watsapi.compare(runs).to_dict()
    [verdict], [contrast] = found["verdicts"], found["policies"]
    assert ("uncertain" in verdict["statement"]) == contrast["uncertain"] == is_uncertain
    assert ("is clear" in verdict["statement"]) != is_uncertain


def test_terminal_figure_and_report_show_the_interval_and_the_runs_that_it_held(
    scenario, command, write, tmp_path
):
    stated = scenario(calibration=table([-0.05, 0, 0.05]))
    predicted = watsapi.simulate(stated, out=tmp_path / "predicted")
    rows = [f"{run},n-{n % 2 + 1},{end}" for run, end in enumerate([2.1, 3]) for n in range(4)]
    log = write("log.csv", "\n".join(["run,worker,finish_s", *rows]))
    real = watsapi.import_log(log, scenario=stated, policy="round-robin", out=tmp_path / "real")
    low, high = 2 * np.exp(0.05 * HALF_WIDTH * np.array([-1, 1]))
    assert f"{low:.4g} to {high:.4g}" in command("compare", "predicted").stdout
    [axes] = watsapi.compare(predicted).figure().axes
    assert axes.dataLim.y1 == pytest.approx(high)
    page = watsapi.compare(predicted, real, replay=False).report(tmp_path / "r.html").read_text()
    assert "hold 1 of 2 real runs" in page
    assert "90 % interval for a real run" in page


def test_the_next_runs_are_the_closest_ranking_and_the_furthest_case(scenario, command, tmp_path):
    """At speeds of 1 and 1.2 the policies end within a task of each other, and at 1 and 9 not."""
    sweep = {"nodes.speed": [[1, 9], [1, 1.2]], "workload.flops": ["0.001f", "0.01f"]}
    seen = table([-0.1, 0, 0.1], task_flops=[0.01, 0.01])
    stated = scenario(calibration=seen, workload__count=22, sweep=sweep)
    with pytest.warns(WatsapiWarning, match="in 4 of the 8 cases"):
        predicted = watsapi.simulate(stated, policy=["round-robin", "edf"], out=tmp_path / "p")
    *closest, furthest = watsapi.compare(predicted).next_runs
    assert all("'nodes.speed=[1, 1.2]' " in run.command for run in closest)
    assert "task size" in furthest.reason
    assert "workload.flops=0.001f" in furthest.command
    line = shlex.split(closest[0].command)
    assert command(*line[1:]).returncode == 0
    both = watsapi.compare(predicted, line[-1], replay=False)
    assert len(both.accuracy[0].cases) == 2, "only the simulated cases of the same swept values"
    assert closest[0] not in both.next_runs


def test_a_table_that_was_edited_wrongly_is_refused(scenario):
    with pytest.raises(InputError, match=r"calibration\.seen\.workers: should go from least"):
        scenario(calibration={"seen": {"workers": [3, 1]}})
