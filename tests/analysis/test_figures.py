"""Figures that are fit for a paper: their words, their size, and what they do not hide."""

import json
import re

import pandas as pd
import pytest
from matplotlib.text import Text
from PIL import Image

import watsapi
from watsapi import InputError
from watsapi.analysis.plots.canvas import house_style
from watsapi.analysis.plots.gantt import gantt_figure
from watsapi.analysis.report.page import Plot

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")

SOURCE_TEXT = re.compile(r"[$\\{}=_]|[a-z]{2}\.[a-z]{2}|\.py|dispatch,")
REACT = """
from watsapi import Policy

class React(Policy):
    def choose(self, task, workers):
        return self.REJECT if task.id % 2 else workers[0]
"""
LAB = {
    "sites": [{"name": "lab", "latency": 0, "bandwidth": "1Gbps"}],
    "nodes": [{"name": "car", "count": 1, "speed": 1}],
}


def texts(figure):
    return [t.get_text().replace("\n", " ") for t in figure.findobj(Text) if t.get_visible()]


def legend(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


def check_fit_for_a_column(figure):
    with house_style():
        figure.draw_without_rendering()
        box = figure.get_tightbbox()
    assert not [text for text in texts(figure) if SOURCE_TEXT.search(text)]
    assert figure.get_figwidth() == 3.3
    assert min(box.x0, box.y0, 3.3 - box.x1, figure.get_figheight() - box.y1) > -0.02, texts(figure)


def one_of_each_kind(comparison, *titles):
    """Return the first figure with each caption in some sections, all of which must have one."""
    sections = {section.title: section.blocks for section in comparison._sections("column")}
    for title in titles:
        plots = {block.caption[:12]: block for block in sections[title] if isinstance(block, Plot)}
        assert plots, title
        yield from (plot.figure for plot in plots.values())


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """Four tasks of 1 s, and then of 100 s. React rejects every second one."""
    file = tmp_path_factory.mktemp("policy") / "react.py"
    file.write_text(REACT)
    sweep = {"nodes.car.count": [1, 2], "workload.flops": [1, 100]}
    stated = LAB | {"workload": {"count": 4, "flops": 1}, "sweep": sweep}
    return watsapi.simulate(stated, policy=["round-robin", f"{file}:React"])


@pytest.mark.parametrize(
    "options",
    [
        {"x": "nodes.car.count", "yscale": "log"},
        {"x": "policy", "by": "nodes.car.count"},
        {"kind": "heat-map"},
        {"kind": "distribution", "xscale": "log"},
        {"kind": "tail"},
        {"kind": "load"},
    ],
)
def test_each_kind_of_figure_is_in_words_and_fits_a_column(swept, options):
    check_fit_for_a_column(watsapi.compare(swept).figure(size="column", **options))


@pytest.mark.parametrize(
    ("name", "changes", "titles"),
    [
        ("dew-walk", {"workload.count": 20}, ["Completion", "Devices", "Timelines"]),
        ("offloading-city", {"nodes.phone.count": 2}, ["Offloading", "Map"]),
        ("video-pipeline", {}, ["Workflows"]),
        (
            "fog-rush-hour",
            {"duration": 0.3, "sweep.moved": [0, 1]},
            ["Topology", "Loop delay", "Utilisation", "Placement", "Within runs"],
        ),
        ("fog-surge", {"duration": 1, "failures.at": 0.5}, ["Topology", "Delay over time"]),
    ],
)
def test_each_figure_of_a_report_is_in_words_and_fits_a_column(name, changes, titles):
    results = watsapi.simulate(name, set={"sweep": {}, **changes})
    for figure in one_of_each_kind(watsapi.compare(results), *titles):
        check_fit_for_a_column(figure)


def test_the_figures_of_an_error_are_in_words_and_fit_a_column(folder):
    runs = [
        {"policy": policy, "workload.trace": f"logs/{day}.csv", "workers": n, "makespan_s": 8 / n}
        for policy in ("a/mine.py:Mine", "agent.npz")
        for day in ("monday", "friday")
        for n in (1, 2)
    ]
    sides = (folder(runs, source=s, swept=["workload.trace"]) for s in ("simulated", "emulated"))
    comparison = watsapi.compare(*sides, replay=False)
    errors, *others = one_of_each_kind(comparison, "Error of the simulation", "Speed-up")
    assert "Mine, trace monday, 1 worker" in texts(errors)
    for figure in errors, *others:
        check_fit_for_a_column(figure)


def test_an_axis_that_the_user_makes_logarithmic_afterwards_shows_no_tex(swept):
    axes = watsapi.compare(swept).figure().axes[0]
    axes.set_yscale("log")
    assert all(tick.get_parse_math() for tick in axes.get_yticklabels())


def test_a_line_that_lost_work_has_its_share_in_a_panel_below(swept):
    times, shares = watsapi.compare(swept).figure().axes
    assert [line.get_ydata().tolist() for line in shares.lines] == [[1, 1], [0.5, 0.5]] * 2
    assert times.lines[1].get_ydata().tolist() == pytest.approx([2, 200])
    assert shares.get_ylabel() == "Tasks done"


def test_a_sweep_of_a_count_of_nodes_is_one_line_though_it_changes_the_workers(swept):
    for x in "nodes.car.count", "workers":
        line = watsapi.compare(swept).figure(x=x).axes[0].lines[0]
        assert line.get_xydata().round(6).tolist() == [[1, 4], [2, 2]]


def test_the_other_figures_say_which_cases_lost_work(swept):
    comparison = watsapi.compare(swept)
    assert "200 50 % done" in texts(comparison.figure(kind="heat-map"))
    assert legend(comparison.figure(kind="tail"))[-1].endswith("(50 % done)")


def test_a_case_that_finished_nothing_stays_in_the_figure(folder):
    runs = [{"policy": "all", "makespan_s": 5, "completion_rate": 1}]
    runs += [{"policy": "none", "completion_rate": 0}]
    found = texts(watsapi.compare(folder(runs)).figure())
    assert {"none", "0 %", "There is no value for 1 case that lost the work."} <= set(found)


def test_the_tail_is_the_share_that_took_so_long_or_never_came_back(swept):
    axes = watsapi.compare(swept).figure(kind="tail").axes[0]
    whole, halved = (axes.lines[index].get_xydata().round(6).tolist() for index in (0, 4))
    assert whole == [[1, 1], [2, 0.75], [3, 0.5], [4, 0.25]]
    assert halved == [[1, 1], [2, 0.75]]
    assert axes.get_yscale() == "log"


def test_a_distribution_is_split_by_a_column_of_the_records(folder, attempts):
    tasks = attempts(4, 2).assign(application=["chat", "video"] * 2, return_s=[1, 5, 2, 6])
    figure = watsapi.compare(folder([{"makespan_s": 6}], tasks=tasks)).figure(
        kind="distribution", by="application"
    )
    assert legend(figure) == ["chat", "video"]
    assert [line.get_xdata()[[0, -1]].tolist() for line in figure.axes[0].lines] == [[1, 2], [5, 6]]


def test_a_distribution_has_every_value_of_the_setting_that_it_is_split_by(folder):
    runs = [{"workers": n, "makespan_s": 1} for n in range(1, 11)]
    figure = watsapi.compare(folder(runs)).figure(kind="distribution", by="workers")
    assert len(legend(figure)) == 10


def test_a_gantt_chart_that_is_cut_ends_where_its_attempts_do(attempts):
    figure, _ = gantt_figure(attempts(1000, 1).assign(return_s=1000.2), "")
    assert figure.axes[0].get_xlim() == pytest.approx((0, 500.2))
    assert figure.notes == ["Only the first 500 s of 1000 s are shown."]


def test_a_graph_is_drawn_where_its_file_puts_it_and_keeps_its_latencies(write):
    places = {"remote": [-122, 47], "north": [-74, 41], "south": [-95, 30]}
    graph = {
        "nodes": [{"id": name, "pos": pos} for name, pos in places.items()],
        "edges": [{"source": "remote", "target": name} for name in ("north", "south")],
    }
    topology = {"file": write("g.json", json.dumps(graph)), "bandwidth": 1e9, "latency": 0.01}
    changes = {"sites": [], "links": [], "topology": topology, "failures": [], "duration": 0.1}
    results = watsapi.simulate("fog-surge", set={"sweep": {}, **changes})
    [figure] = one_of_each_kind(watsapi.compare(results), "Topology")
    assert {text.get_text(): list(text.xy) for text in figure.axes[0].texts} == places
    links = pd.read_csv(results.folder / "links.csv").query("kind == 'site'")
    assert links.latency_s.tolist() == [0.01, 0.01]


def test_names_may_be_those_of_keys_or_labels_as_they_were_typed(swept):
    names = {"React": "Ours", "nodes.car.count=1": "alone", "workload.flops": "Work"}
    figure = watsapi.compare(swept).figure(names=names)
    assert legend(figure)[:2] == ["round-robin, alone", "Ours, alone"]
    assert figure.axes[1].get_xlabel() == "Work"


def test_a_name_that_is_also_a_unit_leaves_the_unit_alone(folder):
    [axes] = watsapi.compare(folder([{"makespan_s": 1}], "s"), names={"s": "Lab"}).figure().axes
    assert axes.get_title("left") == "round-robin, Lab, simulated"
    assert axes.get_ylabel() == "Makespan (s)"


def test_names_and_a_size_serve_every_output_of_the_command(folder, command, tmp_path):
    runs = [{"policy": p, "makespan_s": m} for p, m in (("a", 1), ("react.py:React", 2))]
    results = folder(runs)
    (results / "tasks.parquet").unlink()
    out = {kind: tmp_path / f"f.{kind}" for kind in ("png", "html", "tex")}
    files = "--figure", out["png"], "--out", out["html"], "--table", out["tex"]
    names = "--name", "a=Ours $1$", "--name", "makespan_s=Time (s)"
    command("compare", results, *files, *names, "--size", "3.5x2", "--export", tmp_path / "paper")
    assert Image.open(out["png"]).size == (700, 400)
    assert r"Ours \$1\$ & 1" in out["tex"].read_text()
    page = out["html"].read_text()
    assert "Ours $1$ has the lowest" in page
    assert "React against Ours $1$" in page
    assert "react.py" not in page
    drawn = (tmp_path / "paper/makespan-figure-1.svg").read_text()
    assert all(text in drawn for text in ("Ours $1$", "Time (s)", 'width="252pt"'))


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ({"size": "colum"}, "Give column or page"),
        ({"size": (3, 2, 1)}, "is not a size"),
        ({"size": float("nan")}, "is not a size"),
        ({"yscale": "lg"}, "Did you mean 'log'"),
        ({"x": "policy", "xscale": "log"}, "has names, not numbers"),
        ({"yscale": "log", "ylim": (0, 1)}, "has no 0"),
        ({"kind": "tail", "by": "aplication"}, "Did you mean 'application'"),
        ({"names": {"round-robbin": "x"}}, "Did you mean 'round-robin'"),
    ],
)
def test_a_wrong_option_is_refused_with_a_remedy(swept, options, hint):
    with pytest.raises(InputError, match=hint):
        watsapi.compare(swept).figure(**options)


def test_a_report_of_workflows_draws_their_success_and_not_that_of_their_tasks():
    chain = {"workflow": {"shape": "chain", "layers": 2}, "count": 1, "flops": 1}
    workloads = [chain | {"name": "late", "deadline": 1.5}, chain | {"name": "ok", "deadline": 9}]
    comparison = watsapi.compare(watsapi.simulate(LAB | {"workloads": workloads}))
    blocks = [block for section in comparison._sections(None) for block in section.blocks]
    panels = [block.figure.axes[0] for block in blocks if isinstance(block, Plot)]
    rates = {
        axes.get_ylabel().partition(" (")[0]: axes.lines[0].get_ydata()[0]
        for axes in panels
        if re.search("rate|Late", axes.get_ylabel())
    }
    assert rates == {
        "Workflow success rate": 0.5,
        "late: workflow success rate": 0,
        "ok: workflow success rate": 1,
    }


def test_runs_without_tasks_are_left_out_of_a_reports_figures():
    workload = {"flops": 1, "rate": 0.5, "duration": 1}
    results = watsapi.simulate(LAB | {"workload": workload}, repetitions=8)
    assert results.runs.tasks.min() == 0 < results.runs.tasks.max()
    assert list(one_of_each_kind(watsapi.compare(results), "Within runs", "Timelines"))
