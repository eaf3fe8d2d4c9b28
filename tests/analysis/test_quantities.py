"""Swept quantities are numbers to a figure and to a table, however they were typed."""

import pandas as pd
import pytest

import watsapi
from watsapi.analysis.comparing.contrast_tables import case_by_case
from watsapi.analysis.quantities import in_numbers
from watsapi.analysis.report.devices import devices
from watsapi.analysis.text.settings import readable

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")

LATENCY, BANDWIDTH, FLOPS = "sites.lab.latency", "sites.lab.bandwidth", "workload.flops"


@pytest.fixture
def unordered(folder):
    """Neither the sweep nor the alphabet has these in order. Policy a takes twice as long as z."""
    runs = [
        {LATENCY: latency, FLOPS: flops, "policy": policy, "makespan_s": factor * seconds}
        for latency, seconds in [("1s", 1), ("5ms", 0.005), ("200ms", 0.2)]
        for flops in (2e9, 2.5e8)
        for policy, factor in [("z", 1), ("a", 2)]
    ]
    return folder(runs, swept=[LATENCY, FLOPS])


def ticks(axis):
    return [text.get_text() for text in axis.get_ticklabels()]


@pytest.mark.parametrize(
    ("key", "values", "numbers", "unit"),
    [
        ("workload.container.keep_alive", ["0", "5ms", "2m", "1.5h"], [0, 0.005, 120, 5400], "s"),
        ("radio.range", ["2m", "1km"], [2, 1000], "m"),
        ("nodes.speed", ["2Gf", "3MIPS"], [2e9, 3e6], "flop/s"),
        ("scheduler.params.after", ["5ms", "1"], [0.005, 1], "s"),
        ("workload.container.ram", ["1kB", "1KiB"], [1000, 1024], "bytes"),
        ("scheduler.params.reach", ["1m", "2m"], ["1m", "2m"], ""),
        ("workload.container.keep_alive", ["1s", "a.csv"], ["1s", "a.csv"], ""),
    ],
)
def test_swept_quantities_become_numbers_unless_they_are_unclear(key, values, numbers, unit):
    found, found_unit = in_numbers(pd.Series(values, name=key))
    assert (found.tolist(), found_unit) == (numbers, unit)


def test_quantities_lie_on_a_numeric_axis_with_their_unit(unordered):
    [axes] = watsapi.compare(unordered).figure(x=LATENCY).axes
    assert axes.lines[0].get_xydata().tolist() == [[0.005, 0.005], [0.2, 0.2], [1, 1]]
    assert axes.get_xlabel() == "Lab site latency (s)"


def test_a_case_without_the_key_leaves_the_others_numbers():
    found, unit = in_numbers(pd.Series(["5ms", None], name=LATENCY))
    assert (found[0], pd.isna(found[1]), unit) == (0.005, True, "s")


def test_tables_rise_in_each_quantity_and_keep_the_order_of_policies(unordered):
    comparison = watsapi.compare(unordered)
    points = [(latency, flops) for latency in ("5ms", "200ms", "1s") for flops in (2.5e8, 2e9)]
    rows = comparison.table[[LATENCY, FLOPS, "policy"]].to_numpy().tolist()
    assert rows == [[*point, policy] for point in points for policy in "za"]
    [contrast] = comparison.contrasts.policies
    assert (contrast.baseline, set(contrast.table["relative"])) == ("z", {1})
    assert case_by_case(contrast).rows[0][0] == "lab site latency 5ms, work per task 250M"
    assert "z & 5ms & 250M & 0.00500" in comparison.latex(["makespan_s"])


def test_the_first_policy_stays_the_baseline_though_it_is_named_like_a_time(folder):
    runs = [{"policy": policy, "makespan_s": 1} for policy in ("10s", "1s")]
    assert watsapi.compare(folder(runs)).contrasts.policies[0].baseline == "10s"


def test_a_heat_map_rises_along_both_of_its_sides(unordered):
    axes = watsapi.compare(unordered).figure(kind="heat-map", x=LATENCY, by=FLOPS).axes[0]
    assert (ticks(axes.xaxis), ticks(axes.yaxis)) == (["5ms", "200ms", "1s"], ["250M", "2G"])
    assert axes.images[0].get_array().tolist() == [[0.005, 0.2, 1]] * 2


@pytest.mark.parametrize("last", ["100Mbps", "10Gbps"], ids=["linear", "logarithmic"])
def test_large_ticks_have_a_prefix(folder, last):
    runs = [{BANDWIDTH: value, "makespan_s": 1} for value in ("10Mbps", last)]
    [axes] = watsapi.compare(folder(runs, swept=[BANDWIDTH])).figure().axes
    assert axes.lines[0].get_xdata()[0] == 10e6 / 8
    assert {"6M", "10M"} & set(ticks(axes.xaxis))


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (2e9, "2G"),
        (1_500_000, "1.5M"),
        (1e15, "1P"),
        (100_000, "100k"),
        (86_400.0, "86400"),
        (1_048_576, "1048576"),
        (1e18, "1e+18"),
        (0.005, "0.005"),
        (True, "on"),
    ],
)
def test_a_large_setting_gets_a_prefix_unless_that_would_lose_a_digit(value, text):
    assert readable(value) == text


def test_a_large_value_is_renamed_as_it_was_typed(unordered):
    figure = watsapi.compare(unordered).figure(x=LATENCY, names={f"{FLOPS}=250000000": "small"})
    assert figure.axes[0].get_legend().get_texts()[0].get_text() == "z, small"


def test_a_range_that_is_swept_with_its_unit_is_drawn_in_metres():
    changes = {"sweep": {"radio.range": ["0.02km", "40m"]}, "workload.count": 2}
    *_, plot = devices(watsapi.compare(watsapi.simulate("dew-walk", set=changes)).experiments)
    assert plot.figure.axes[0].patches[0].get_radius() == 20


def test_a_duration_that_is_swept_with_its_unit_breaks_down_as_it_does_in_seconds():
    typed, bare = (
        watsapi.simulate("fog-surge", set={"sweep": {"duration": values}, "failures": []})
        for values in (["500ms", "1s"], [0.5, 1])
    )
    pd.testing.assert_frame_equal(typed.by("application"), bare.by("application"))
