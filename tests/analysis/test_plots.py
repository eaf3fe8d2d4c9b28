import math

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from watsapi.analysis.comparing.comparison import compare
from watsapi.analysis.plots.gantt import gantt_figure, lanes
from watsapi.analysis.plots.lines import metric_figure
from watsapi.errors import InputError


@pytest.fixture
def comparison(folder):
    runs = [
        {"policy": policy, "workers": workers, "workload.rate": rate, "repetition": repetition}
        | {"offered_load": rate / 10, "makespan_s": cost * rate / workers + repetition}
        for policy, cost in (("_mine", 12), ("$x^$", 24))
        for workers in (2, 1)
        for rate in (1, 3)
        for repetition in (0, 1)
    ]
    return compare(folder(runs, swept=["workload.rate"], source="emulated"))


def lines_of(figure):
    (axes,) = figure.axes
    labels = [text.get_text() for text in axes.get_legend().get_texts()]
    return dict(zip(labels, (line.get_xydata().tolist() for line in axes.lines), strict=True))


def test_other_settings_get_lines_of_their_own_rather_than_being_averaged(comparison):
    lines = lines_of(metric_figure(comparison.cases, "workers", "makespan_s", "policy"))
    assert len(lines) == 4
    assert lines["_mine, arrival rate 3"] == [[1, 36.5], [2, 18.5]]


def test_an_outcome_on_the_x_axis_follows_the_setting_that_moves_it(comparison):
    lines = lines_of(metric_figure(comparison.cases, "offered_load", "makespan_s", "policy"))
    assert lines["_mine, 2 workers"] == [[0.1, 6.5], [0.3, 18.5]]


def test_repetitions_can_be_plotted_one_by_one(comparison):
    lines = lines_of(metric_figure(comparison.cases, "repetition", "makespan_s", "policy"))
    assert lines["_mine, arrival rate 1, 1 worker"] == [[0, 12], [1, 13]]


def test_a_plot_names_its_unit_and_source_and_reads_in_grey(comparison):
    (axes,) = metric_figure(comparison.cases, "workers", "makespan_s", "policy").axes
    assert axes.get_ylabel() == "Makespan (s)"
    assert "emulated" in axes.get_title("left")
    assert len({line.get_marker() for line in axes.lines}) == 4
    assert len({line.get_linestyle() for line in axes.lines}) == 4


@pytest.mark.parametrize(("name", "start"), [("f.pdf", b"%PDF"), ("f.PNG", b"\x89PNG")])
def test_the_suffix_chooses_the_format(comparison, tmp_path, name, start):
    path = comparison.figure(tmp_path / "new" / name, x="policy", by="workers")
    assert path.read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("name", "options", "hint"),
    [
        ("f.pdf", {"x": "worker"}, "Did you mean 'workers'"),
        ("f.pdf", {"y": "makespan"}, "Did you mean 'makespan_s'"),
        ("f.pdf", {"y": "policy"}, "no metric 'policy'"),
        ("f.pdf", {"by": "polcy"}, "Did you mean 'policy'"),
        ("f.pfd", {}, "figure format"),
    ],
)
def test_a_wrong_name_is_refused_with_a_hint(comparison, tmp_path, name, options, hint):
    with pytest.raises(InputError, match=hint):
        comparison.figure(tmp_path / name, **options)
    assert not (tmp_path / name).exists()


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 8)), min_size=1, max_size=15))
def test_lanes_never_overlap_and_are_as_few_as_possible(jobs):
    spans = [(start, start + length) for start, length in jobs]
    assigned = lanes(pd.DataFrame(spans, columns=["start_s", "finish_s"]))
    running = [[assigned[i] for i, (a, b) in enumerate(spans) if a <= t < b] for t in range(30)]
    assert all(len(set(used)) == len(used) for used in running)
    assert assigned.max() + 1 == max(map(len, running))


def test_each_phase_spans_its_two_times(attempts):
    figure, omissions = gantt_figure(attempts(2, 1).tail(1), "")
    boxes = [patch.get_path().get_extents() for patch in figure.axes[0].patches]
    assert [box.x0 for box in boxes] == pytest.approx([0, 0.1, 0.2, 1.2, 2.2])
    assert [box.x1 for box in boxes] == pytest.approx([0.1, 0.2, 1.2, 2.2, 2.3])
    assert omissions == ""


def test_workers_are_listed_in_numerical_order(attempts):
    figure, _ = gantt_figure(attempts(11, 11), "")
    names = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert names == [f"node-{number}" for number in range(1, 12)]


def test_lost_attempts_are_marked_and_unscheduled_tasks_counted(attempts):
    rows = attempts(3, 3)
    rows.loc[1:, ["finish_s", "return_s", "status"]] = [math.nan, math.nan, "lost"]
    rows.loc[2, "worker"] = None
    figure, omissions = gantt_figure(rows, "")
    assert figure.axes[0].lines[0].get_xdata().tolist() == [0.2]
    assert "1 task that never had a worker" in omissions
