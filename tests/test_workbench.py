"""Using Watsapi from a program: dicts, variants, own metrics, figures, tables and debugging."""

import inspect
import re
import subprocess
import sys

import pandas as pd
import pytest
import tomli_w
from matplotlib.figure import Figure

import watsapi
from watsapi.errors import WatsapiWarning

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
LAB = {
    "sites": [{"name": "lab", "latency": 0, "bandwidth": "1Gbps"}],
    "nodes": [{"name": "n", "count": 2, "speed": [1, 2]}],
    "workload": {"count": 6, "flops": 2},
}
COUNTING = """
from watsapi import Policy

class Counting(Policy):
    def __init__(self):
        with open({path!r}, "a") as file:
            file.write("x")

    def choose(self, task, workers):
        return workers[0]
"""


class Nth(watsapi.Policy):
    def __init__(self, n=0, unused=0):
        self.n = n

    def choose(self, task, workers):
        return workers[self.n]


def slowest(tasks):
    return (tasks.finish_s - tasks.start_s).max()


@pytest.fixture(scope="module")
def variants():
    policy = {"slow": Nth, "quick": (Nth, {"n": 1}), "turns": "round-robin"}
    return watsapi.simulate(LAB, policy=policy, repetitions=2)


def test_a_dict_with_a_dataframe_runs_resumes_and_repeats(tmp_path):
    trace = pd.DataFrame({"arrival_s": [0, 1], "flops": [3, 4]})
    for repetitions in 1, 2:
        stated = LAB | {"workload": {"trace": trace.copy()}}
        watsapi.simulate(stated, out=tmp_path / "out", repetitions=repetitions)
    assert watsapi.simulate(tmp_path / "out").runs.makespan_s.tolist() == pytest.approx([3, 3])


def test_variants_have_their_names_and_parameters_in_both_worlds(variants, write):
    makespans = variants.runs.groupby("policy").makespan_s.mean().to_dict()
    assert makespans == pytest.approx({"slow": 12, "quick": 6, "turns": 6})
    file = write("nth.py", f"import watsapi\n{inspect.getsource(Nth)}")
    quick = {"quick": (f"{file}:Nth", {"n": 1})}
    real = watsapi.validate(LAB, set={"workload.flops": 0.02}, policy=quick)
    assert set(real.tasks.worker) == {"n-2"}


def test_a_baseline_is_simulated_and_shown_once_but_keeps_its_rows(write, tmp_path):
    baseline = f"{write('c.py', COUNTING.format(path=str(tmp_path / 'made')))}:Counting"
    sweep = {"sweep.scheduler.params.n": [0, 1], "sweep.scheduler.params.unused": [1, 2, 3]}
    results = watsapi.simulate(LAB, policy=[baseline, Nth], set=sweep)
    assert (tmp_path / "made").read_text() == "x"
    assert (len(results.runs), len(results.tasks)) == (12, 72)
    comparison = watsapi.compare(results)
    legend = comparison.figure(x="scheduler.params.n").axes[0].get_legend()
    names = sorted(text.get_text() for text in legend.get_texts())
    assert names == ["Counting", "Nth, unused 1", "Nth, unused 2", "Nth, unused 3"]
    cells = comparison.figure(kind="heat-map").axes[1].images[0].get_array()
    assert cells.round(6).tolist() == [[12] * 3, [6] * 3]
    assert comparison.figure()._repr_png_().startswith(b"\x89PNG")
    pictures = re.findall(
        r'<image href="(.{10})', comparison.report(tmp_path / "r.html").read_text()
    )
    assert set(pictures) == {"data:image"}


@pytest.mark.parametrize("name", ["simulate", "validate", "calibrate", "make_env", "train"])
def test_signatures_name_their_options(name):
    assert "**" not in str(inspect.signature(getattr(watsapi, name)))


def test_policies_can_be_judged_by_a_function_of_the_records(variants, command, write):
    comparison = watsapi.compare(variants, metric=slowest)
    assert comparison.table.slowest.tolist() == pytest.approx([2, 1, 2])
    write("mine.py", inspect.getsource(slowest))
    done = command("compare", variants.folder, "--metric", "mine.py:slowest", "--json")
    assert '"metric": "slowest"' in done.stdout
    with pytest.raises(watsapi.InputError, match="Return one number"):
        watsapi.compare(variants, metric=lambda tasks: tasks.finish_s)


def test_a_figure_takes_labels_names_and_limits(variants):
    figure = watsapi.compare(variants).figure(ylabel="Time", names={"slow": "Ours"}, ylim=(0, 20))
    [axes] = figure.axes
    assert isinstance(figure, Figure)
    assert [bar.get_height() for bar in axes.patches] == pytest.approx([12, 6, 6])
    assert (axes.get_ylabel(), axes.get_ylim()) == ("Time", (0, 20))
    assert axes.get_xticklabels()[0].get_text() == "Ours"


def test_the_distribution_and_the_load_follow_the_tasks(variants):
    comparison = watsapi.compare(variants)
    spread = comparison.figure(kind="distribution").axes[0].lines[0]
    assert spread.get_xydata()[[0, -1]].round(6).tolist() == [[2, 0], [12, 1]]
    _, queued, running = (axes.lines[0].get_ydata() for axes in comparison.figure(kind="load").axes)
    assert (queued.mean(), running.mean()) == pytest.approx((2.5, 1))


def test_folders_that_differ_in_one_key_make_one_line():
    folders = [watsapi.simulate(LAB, set={"workload.flops": flops}) for flops in (1, 2, 3)]
    [axes] = watsapi.compare(*folders).figure().axes
    assert axes.lines[0].get_xydata().round(6).tolist() == [[1, 3], [2, 6], [3, 9]]


def test_the_axis_of_a_rate_ends_at_one():
    workload = {"count": 2, "flops": {"dist": "uniform", "min": 1, "max": 4}, "deadline": 2.5}
    results = watsapi.simulate(LAB | {"workload": workload}, repetitions=3)
    comparison = watsapi.compare(results)
    assert comparison.table.success_rate[0] + comparison.table.ci95_success_rate[0] > 1.2
    assert comparison.figure().axes[0].get_ylim()[1] < 1.1


def test_a_latex_table_has_the_chosen_columns_with_even_decimals(variants):
    text = watsapi.compare(variants).latex(["mean_response_s"])
    assert r"Policy & Mean response (s) \\" in text
    assert r"slow & 7.00 $\pm$ 0.00" in text
    assert r"quick & 3.50 $\pm$ 0.00" in text


def test_exported_latex_is_rounded_from_the_exact_figures(tmp_path):
    workload = {"count": 6, "flops": {"dist": "uniform", "min": 1, "max": 20}}
    comparison = watsapi.compare(watsapi.simulate(LAB | {"workload": workload}, repetitions=3))
    [(mean, margin)] = comparison.table[["makespan_s", "ci95_makespan_s"]].to_numpy()
    assert f"{margin:.1f}" != f"{margin:.0f}.0"
    tables = "".join(path.read_text() for path in comparison.export(tmp_path).glob("*.tex"))
    assert rf"{mean:.1f} $\pm$ {margin:.1f}" in tables


def test_a_key_that_a_variant_overrides_is_named():
    with pytest.warns(WatsapiWarning, match="variant's own value"):
        watsapi.simulate(
            LAB, policy={"v": (Nth, {"n": 1})}, set={"sweep.scheduler.params.n": [0, 1]}
        )


def test_figures_of_a_large_sweep_keep_each_policy_and_their_panels_names():
    policies = ["round-robin", "random", "least-loaded", "earliest-finish", Nth]
    sweep = {"sweep.workload.flops": [1, 2], "sweep.workload.count": [2, 4]}
    comparison = watsapi.compare(watsapi.simulate(LAB, policy=policies, set=sweep))
    load = comparison.figure(kind="load", title="Load", ylabel="Tasks")
    assert len({text.get_text().split(",")[0] for text in load.axes[0].get_legend().texts}) == 5
    assert {text.get_text() for text in load.texts} == {
        "Load",
        "Tasks",
        "Only 5 of the 20 cases are shown.",
    }
    assert len({axes.get_ylabel() for axes in load.axes}) == 3
    heat = comparison.figure(kind="heat-map", title="Makespan", names={"Nth": "Ours"})
    assert [axes.get_title("left") for axes in heat.axes[:5]] == [*policies[:4], "Ours"]


def test_a_heat_map_keeps_the_order_of_quantities():
    sweep = {"sweep.sites.latency": ["2ms", "10ms"], "sweep.workload.flops": [2, 1]}
    figure = watsapi.compare(watsapi.simulate(LAB, set=sweep)).figure(kind="heat-map")
    ticks = [*figure.axes[0].get_yticklabels(), *figure.axes[0].get_xticklabels()]
    assert [tick.get_text() for tick in ticks] == ["2ms", "10ms", "1", "2"]


def test_an_own_metric_has_no_leader_and_its_gaps_are_named(variants, tmp_path):
    page = watsapi.compare(variants, metric=slowest).report(tmp_path / "r.html").read_text()
    assert "quick has the lowest slowest: 1, against 2 for the highest" in page

    def on_second(tasks):
        return tasks.finish_s[tasks.worker == "n-2"].max()

    notes = watsapi.compare(variants, metric=on_second).notes
    assert any("on_second has no value in 2 of the 6 runs" in note for note in notes)


def test_a_report_opens_with_its_conclusion(variants, tmp_path):
    page = watsapi.compare(variants, metric="mean_response_s").report(tmp_path / "r.html")
    opening = page.read_text().partition("<p>")[2].partition("</p>")[0]
    assert "turns has the lowest mean response: 3 s, against 3.5 s for the next, quick" in opening


@pytest.mark.parametrize("run", [watsapi.simulate, watsapi.validate])
def test_the_log_of_decisions_has_what_the_policy_saw(run):
    changes = {"scheduler.log_decisions": True, "workload": {"count": 2, "flops": 0.2}}
    results = run(LAB, policy="least-loaded", set=changes)
    assert results.decisions[["task", "answer", "worker", "queued", "runtime"]].values.tolist() == [
        [0, "n-1", "n-1", 0, 0.2],
        [0, "n-1", "n-2", 0, 0.1],
        [1, "n-2", "n-1", 1, 0.2],
        [1, "n-2", "n-2", 0, 0.1],
    ]
    assert results.recorded.empty


@pytest.mark.parametrize(("pause", "debug"), [("time.sleep(1)", True), ("breakpoint()", False)])
def test_a_paused_run_is_not_taken_for_a_stuck_one(write, pause, debug):
    program = f"""
import time, watsapi
from watsapi.simulation.processes import watchdog
watchdog.STUCK_AFTER_S = 0.5

class Paused(watsapi.Policy):
    def choose(self, task, workers):
        if not task.id:
            {pause}
        return workers[0]

print(watsapi.simulate({LAB!r}, policy=Paused, debug={debug}).runs.completed[0], "done")
"""
    typed = "import time; time.sleep(1)\ncontinue\n"
    done = subprocess.run(
        [sys.executable, write("p.py", program)], input=typed, capture_output=True, text=True
    )
    assert "6 done" in done.stdout, done.stderr


def test_a_path_in_a_whole_table_starts_beside_the_scenario_or_else_here(write, monkeypatch):
    file = write("study/lab.toml", tomli_w.dumps(LAB))
    monkeypatch.chdir(write("jobs.csv", "arrival_s,flops\n0,1\n").parent)
    changes = {"workload": {"trace": "jobs.csv"}}
    assert len(watsapi.simulate(file, set=changes).tasks) == 1
    write("study/jobs.csv", "arrival_s,flops\n0,1\n0,1\n")
    assert len(watsapi.simulate(file, set=changes).tasks) == 2
