"""Figures show who was late and which run is whose, and their texts stand clear of each other."""

from itertools import combinations, pairwise

import pytest
from matplotlib.text import Text

import watsapi
from watsapi.analysis.plots.canvas import house_style
from watsapi.analysis.report.page import Plot
from watsapi.analysis.text.settings import describe

KEY = "workload.container.keep_alive"


def drawn(comparison, **options):
    figure = comparison.figure(**{"size": "column"} | options)
    with house_style():
        figure.draw_without_rendering()
    return figure


@pytest.fixture
def late(folder):
    """Both do all their work. One saves half the energy by having three in four tasks late."""
    runs = [
        {"policy": policy, "workers": n, "energy_j": joules, "success_rate": rate}
        | {"completion_rate": 1, "makespan_s": 1}
        for policy, joules, rate in (("lazy", 10, 0.25), ("keen", 20, 1))
        for n in (1, 2)
    ]
    path = folder(runs, judged_by=["success_rate"])
    return watsapi.compare(path, metric="energy_j")


def test_a_panel_below_a_bill_has_the_share_that_was_in_time(late):
    _, shares = late.figure(x="workers").axes
    assert shares.get_ylabel().split() == ["Tasks", "in", "time"]
    assert [list(own.lines[0].get_ydata()) for own in shares.containers] == [[0.25] * 2, [1] * 2]
    assert len(late.figure(x="workers", y="success_rate").axes) == 1


def test_cases_that_are_equally_late_get_no_such_panel(folder):
    same = {"makespan_s": 1, "completion_rate": 1, "success_rate": 0.5}
    assert len(watsapi.compare(folder([same | {"policy": p} for p in "ab"])).figure().axes) == 1


def test_a_heat_map_and_a_front_show_lateness_under_a_chosen_metric(late):
    cells = late.figure(kind="heat-map", x="workers").axes[0].texts
    assert [text.get_text() for text in cells] == ["10\n25 % in time"] * 2 + ["20"] * 2
    figure = late.figure(kind="pareto", x="makespan_s")
    assert [name for _, name in figure.entries] == ["lazy (25 % in time)", "keen", "Pareto front"]
    assert set(figure.entries[-1][0].get_ydata()) == {20}


@pytest.mark.parametrize(
    ("metric", "ends", "options"),
    [
        ("idle_memory_bytes", (2e8, 1.5e9), {}),
        ("idle_memory_bytes", (2e8, 1.5e9), {"size": 2}),
        ("mean_response_s", (0.1, 0.3), {}),
        ("carbon_g", (4.1e5, 1.1e6), {"xscale": "log"}),
    ],
)
def test_the_numbers_of_an_axis_are_half_their_height_apart(folder, metric, ends, options):
    runs = [{"workers": n, metric: x, "makespan_s": 1} for n, x in enumerate(ends, 1)]
    comparison = watsapi.compare(folder(runs))
    [axes] = drawn(comparison, kind="pareto", x=metric, y="makespan_s", **options).axes
    low, high = axes.get_xlim()
    texts = [t for t in axes.get_xticklabels(which="both") if low <= t.get_position()[0] <= high]
    boxes = sorted((t.get_window_extent() for t in texts if t.get_text()), key=lambda box: box.x0)
    assert len(boxes) >= 2
    assert all(right.x0 - left.x1 > left.height / 2 for left, right in pairwise(boxes))


@pytest.mark.parametrize("size", ["column", None])
def test_each_point_of_a_crowded_front_has_a_label_that_covers_nothing(folder, size):
    runs = [
        {"policy": policy, KEY: f"{n}min", "energy_j": x + shift, "makespan_s": y + shift}
        for policy, shift in (("a", 0), ("b", 0.4), ("c", 0))
        for n, (x, y) in enumerate([(1, 9), (5, 5), (5.3, 4.8), (9, 1)], 1)
    ]
    [axes] = drawn(watsapi.compare(folder(runs, swept=[KEY])), kind="pareto", size=size).axes
    assert [text.get_text() for text in axes.texts] == ["1min", "2min", "3min", "4min"] * 3
    boxes = [Text.get_window_extent(text) for text in axes.texts]
    points = axes.transData.transform([text.xy for text in axes.texts])
    marker = 2.25 * axes.figure.dpi / 72
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert not any(box.padded(marker).count_contains(points) for box in boxes)


@pytest.mark.parametrize("options", [{"x": "workers"}, {"kind": "tail"}, {"kind": "load"}])
def test_a_policy_keeps_its_colour_and_the_dash_and_fill_tell_the_source(folder, attempts, options):
    runs = [{"policy": policy, "makespan_s": 1} for policy in "ab"]
    tasks = attempts(4, 2).assign(end_s=9.0)
    folders = folder(runs[::-1], source="emulated", tasks=tasks), folder(runs, tasks=tasks)
    figure = watsapi.compare(*folders, replay=False).figure(**options)
    lines = {name: line for line, name in figure.entries}
    a, b, real_a, real_b = (lines[f"{p}, {s}"] for s in ("simulated", "emulated") for p in "ab")
    assert a.get_color() == real_a.get_color() != b.get_color() == real_b.get_color()
    assert [line.get_linestyle() for line in (a, b, real_a, real_b)] == ["-", "-", "--", "--"]
    assert (a.get_markerfacecolor(), real_a.get_markerfacecolor()) == ("none", a.get_color())


@pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
def test_a_report_draws_a_chosen_metric_once_and_all_energy_in_joules():
    """A node draws 1 MW for 36 s, which is 36 MJ or 10 kWh."""
    node = {"name": "n", "speed": 1, "idle_power": 0, "busy_power": 1e6, "carbon": 100}
    site = {"name": "lab", "latency": 0, "bandwidth": 1e18}
    scenario = {"sites": [site], "nodes": [node], "workload": {"count": 1, "flops": 36}}
    comparison = watsapi.compare(watsapi.simulate(scenario, repetitions=1), metric="carbon_g")
    plots = [b for s in comparison._sections(None) for b in s.blocks if isinstance(b, Plot)]
    panels = [plot.figure.axes[0] for plot in plots]
    assert sum(axes.get_ylabel().startswith("Carbon") for axes in panels) == 1
    energies = [axes for axes in panels if axes.get_ylabel().startswith("Energy")]
    heights = (
        axes.yaxis.get_major_formatter()(axes.patches[0].get_height())
        for axes in energies
        if axes.patches
    )
    assert {axes.get_ylabel() for axes in energies} == {"Energy (J)"}
    assert set(heights) == {"36 MJ"}


def test_a_switch_is_on_or_off_and_a_single_letter_says_what_it_names():
    assert describe({"nodes.s.preempt": False}) == "node s pre-emption off"
    assert describe({"nodes.edge.preempt": True}) == "edge pre-emption on"
