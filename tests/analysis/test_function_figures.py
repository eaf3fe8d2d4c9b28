"""Figures, tables and summaries of containers, from runs whose timeline is known."""

import numpy as np
import pytest

import watsapi
from watsapi.analysis.functions import by_function, function_grid
from watsapi.analysis.plots.gantt import gantt_figure
from watsapi.analysis.report.functions import functions
from watsapi.analysis.report.page import Folded, ReportSection, write_report
from watsapi.cli.running import _tell

approx = pytest.approx
KEEP_ALIVE = "workload.container.keep_alive"
SITES = [{"name": "here", "latency": 0, "bandwidth": 100}]
CONTAINER = {"image": 300, "start": 2, "ram": 50, "keep_alive": 10}


@pytest.fixture
def run(scenario, write, tmp_path):
    """By default f is pulled until 3 s, starts until 5 s and lives until 19 s, then 37 to 40 s."""

    def run(calls=((0, "f"), (8, "f"), (37, "f")), container=CONTAINER, **changes):
        write("calls.csv", "\n".join(["arrival_s,function", *(f"{t},{f}" for t, f in calls)]))
        workload = {"trace": "calls.csv", "flops": 1, "container": container}
        nodes = [{"name": "n", "speed": 1, "cores": 16}]
        loaded = scenario(sites=SITES, nodes=nodes, workload=workload, **changes)
        return watsapi.simulate(loaded, out=tmp_path / "calls", jobs=1)

    return run


def labels(figure):
    return [label for _, label in figure.entries]


def test_containers_and_calls_are_drawn_over_time_with_each_cold_start(run):
    figure = watsapi.compare(run()).figure(kind="containers")
    (axes,) = figure.axes
    slices = [int(5 * time) for time in (2.1, 5.5, 7.1, 8.5, 25.1, 38.1, 39.5)]
    ready, alive = (patch.get_data().values[slices] for patch in axes.patches)
    assert ready == approx([0, 1, 1, 1, 0, 0, 1])
    assert alive - ready == approx([1, 0, 0, 0, 0, 1, 0])
    assert axes.lines[0].get_ydata()[slices] == approx([1, 1, 0, 1, 0, 1, 1])
    marks = [segment[0, 0] for segment in axes.collections[0].get_segments()]
    assert marks == approx([0, 37], abs=0.11)
    assert labels(figure)[-1] == "cold starts (tallest: 1 in 200 ms)"


@pytest.mark.parametrize(
    ("bursts", "title", "label", "height"),
    [
        (range(40), "round-robin", "calls under way ÷ 10", 1.2),
        ([0], "round-robin (up to 12 calls)", "calls under way", 12),
    ],
)
def test_many_calls_do_not_flatten_their_one_container(run, bursts, title, label, height):
    calls = [*((time, "f") for time in bursts for _ in range(12)), (39, "f")][: 12 * 40]
    figure = watsapi.compare(run(calls, {"concurrency": 99})).figure(kind="containers")
    (axes,) = figure.axes
    assert (axes.get_title("left"), labels(figure)[2]) == (title, label)
    assert axes.lines[0].get_ydata()[2] == approx(height)
    assert axes.get_ylim()[1] < 2


def test_many_functions_become_the_busiest_and_the_others(run):
    """Eight have three calls, and three have one. All live from 0 s to the end at 10 s."""
    calls = [(0, f"f{i}") for i in range(11)] + [(t, f"f{i}") for t in (5, 9) for i in range(8)]
    results = run(calls, {"start": 2, "ram": 10})
    grid = function_grid(by_function(results, results.runs), "")
    assert grid.rows[0] == ["f0", "3", "0.3333", "1", "5"]
    assert grid.rows[8:] == [["3 others", "3", "1", "3", "21"]]
    comparison = watsapi.compare(results)
    panels = comparison.figure(kind="functions").axes
    heights = [[bar.get_height() for bar in axes.patches[-2:]] for axes in panels]
    assert np.ravel(heights) == approx([1 / 3, 1, 1, 1, 5, 7], abs=1e-6)
    parts = comparison.figure(kind="containers", by="application").axes
    assert [axes.get_title("left") for axes in parts][3:] == ["the 8 others"]
    assert [axes.patches[1].get_data().values[-1] for axes in parts] == approx([1, 1, 1, 8])


def test_a_workload_without_a_name_is_a_function_too(scenario):
    results = watsapi.simulate(scenario(workload__count=2, workload__container={"start": 1}))
    grid = function_grid(by_function(results, results.runs), "")
    assert grid.rows == [["workload", "2", "1", "2", "0"]]
    figure = watsapi.compare(results).figure(kind="containers")
    assert figure.axes[0].lines[0].get_ydata()[100] == approx(2)


def test_the_pull_and_the_start_are_taken_out_of_the_queue(run):
    results = run()
    figure = watsapi.compare(results).figure(kind="phases")
    heights = {label: bar.get_height() for bar, label in figure.entries}
    assert [heights[name] for name in ("pull", "start", "queue")] == approx([1, 4 / 3, 0], abs=1e-6)
    assert sum(heights.values()) == approx(results.runs.mean_response_s[0])
    marks = {label: patch for patch, label in gantt_figure(results.tasks, "")[0].entries}
    assert marks["pulling an image"].get_path().vertices[:2, 0] == approx([0, 3])
    assert marks["starting a container"].get_path().vertices[[0, 1, 5, 6], 0] == approx(
        [3, 5, 37, 39]
    )


@pytest.mark.parametrize("is_recorded", [True, False])
def test_real_runs_give_the_errors_of_containers_and_of_their_phases(folder, attempts, is_recorded):
    def side(source, start, rate, containers, memory):
        tasks = attempts(1, 1)
        tasks[["start_s", "finish_s", "return_s"]] += 1 + start
        if is_recorded or source == "simulated":
            tasks = tasks.assign(cold=True, pull_s=1.0, cold_start_s=start)
        run = {"cold_start_rate": rate, "mean_containers": containers, "idle_memory_bytes": memory}
        return folder([run | {"makespan_s": 5}], source=source, tasks=tasks)

    sides = side("simulated", 2.0, 0.1, 6, 90), side("measured", 2.5, 0.2, 5, 100)
    (accuracy,) = watsapi.compare(*sides, replay=False).accuracy
    assert accuracy.headline[1:] == [
        "Cold-start rate error: median 50.0 %, worst 50.0 %.",
        "Container count error: median 20.0 %, worst 20.0 %.",
        "Idle memory error: median 10.0 %, worst 10.0 %.",
    ]
    gaps = accuracy.phases.table["difference_s"]
    assert accuracy.main_phase == ("start" if is_recorded else "queue")
    assert (gaps[accuracy.main_phase], gaps.sum()) == approx((-0.5, -0.5))


def test_a_swept_keep_alive_is_an_axis_of_seconds_and_names_the_points_of_a_front(folder):
    cases = [("30s", 0.5, 1e9), ("1min", 0.3, 2e9), ("10min", 0.1, 4e9)]
    columns = KEEP_ALIVE, "cold_start_rate", "idle_memory_bytes"
    runs = [dict(zip(columns, case, strict=True), makespan_s=9) for case in cases]
    comparison = watsapi.compare(folder(runs, swept=[KEEP_ALIVE]))
    (axes,) = comparison.figure(y="cold_start_rate").axes
    assert axes.lines[0].get_xydata().tolist() == [[30, 0.5], [60, 0.3], [600, 0.1]]
    assert axes.get_xlabel() == "Container keep alive (s)"
    (axes,) = comparison.figure(x="idle_memory_bytes", y="cold_start_rate", kind="pareto").axes
    assert [(text.get_text(), *text.xy[::-1]) for text in axes.texts] == cases
    assert axes.xaxis.get_major_formatter()(2e9) == "2 GB"


def test_the_summary_and_the_report_tell_of_containers_and_keep_names_as_text(run, capsys):
    name = "<b>$f$</b>"
    results = run([(0, name), (8, name), (37, name)])
    _tell(results)
    assert "66.7 % cold starts, 0.55 containers on average." in capsys.readouterr().out
    blocks = list(functions(watsapi.compare(results).cases))
    path = results.folder.parent / "report.html"
    page = write_report(path, "", [ReportSection("Functions", blocks)]).read_text()
    assert ("<b>$f$" in page, page.count("&lt;b&gt;$f$&lt;/b&gt;")) == (False, 2)
    (table,) = (block.grid for block in blocks if isinstance(block, Folded))
    assert table.rows == [[name, "3", "0.6667", "0.55", "15"]]


def test_results_without_containers_have_no_section_and_no_such_figure(folder):
    comparison = watsapi.compare(folder([{"makespan_s": 2.3}]))
    assert not list(functions(comparison.cases))
    for kind in "containers", "functions":
        with pytest.raises(watsapi.WatsapiError, match="no run has containers"):
            comparison.figure(kind=kind)
    phases = labels(comparison.figure(kind="phases"))
    assert phases == ["return", "compute", "queue", "transfer", "dispatch"]
