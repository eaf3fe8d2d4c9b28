"""Tables lose no digit, no column and no share of the work."""

import io

import pytest
from rich.console import Console

from watsapi.analysis.comparing.comparison import compare
from watsapi.analysis.comparing.contrast_tables import case_by_case
from watsapi.analysis.report.latex import latex_in_parts
from watsapi.analysis.text.grids import Grid
from watsapi.analysis.text.headings import heading, words
from watsapi.analysis.text.settings import short_names


@pytest.fixture
def lossy(folder):
    """The quick policy does 0.7 and 0.9 of its work, so Student's margin is 12.7 × 0.1."""
    runs = [
        {"policy": policy, "repetition": index, "makespan_s": time, "completion_rate": share}
        | {f"other{number}_j": 1000.5 for number in range(20)}
        for policy, times, shares in [
            ("quick", (0.127, 0.129), (0.7, 0.9)),
            ("slow", (50, 50), (1, 1)),
        ]
        for index, (time, share) in enumerate(zip(times, shares, strict=True))
    ]
    return compare(folder(runs))


def test_a_small_time_keeps_its_digits_and_has_its_share_of_work_beside_it(lossy):
    row = r"quick & 0.128 $\pm$ 0.013 & 0.800 (0.000 to 1.000) \\"
    assert row in lossy.latex(["makespan_s"])
    grid = lossy.cases.grid(lossy.experiments[0], ["makespan_s"])
    assert [row[-1] for row in grid.rows] == ["0.8 (0 to 1)", "1 ± 0"]


def test_the_interval_of_a_rate_stays_within_0_and_1(lossy):
    case = lossy.to_dict()["cases"][0]
    assert case["ci95_completion_rate"] == pytest.approx(1.2706, abs=1e-4)
    assert (case["ci95_low_completion_rate"], case["ci95_high_completion_rate"]) == (0, 1)
    bars = lossy.figure(y="completion_rate").axes[0].collections[0]
    assert bars.get_segments()[0][:, 1].tolist() == pytest.approx([0, 1])


def test_a_wide_table_becomes_several_that_each_name_the_cases_and_their_shares(lossy):
    text = latex_in_parts(lossy.cases.grid(lossy.experiments[0], lossy.cases.metrics))
    headers = [line for line in text.splitlines() if line.startswith("Case &")]
    assert len(headers) == text.count(r"\begin{tabular}") > 1
    assert all(line.count("&") < 8 for line in headers)
    assert all("Completion rate" in line for line in headers if "(J)" in line)
    assert all(f"Other{number} (J)" in text for number in range(20))


@pytest.mark.parametrize("width", [40, 80, 100])
@pytest.mark.parametrize("count", [3, 4, 5, 12])
def test_a_narrow_terminal_cuts_no_figure_off(width, count):
    figures = [f"{1000 + index}.5 ± 0.0012" for index in range(count)]
    header = ["Case", *["Mean response (s)"] * count]
    console = Console(file=io.StringIO(), width=width)
    console.print(Grid("", header, [["earliest-finish, arrival rate 10", *figures]]))
    assert all(text in console.file.getvalue() for text in [*figures, "earliest-finish"])


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("nodes.car.count", "Car count"),
        ("sites.lab.latency", "Lab site latency"),
        ("links.0.bandwidth", "Link 0 bandwidth"),
        ("workloads.video.rate", "Video arrival rate"),
        ("variants.ours.params.max_wait", "Max wait"),
        ("scheduler.params.max_delay_s", "Max delay s"),
        ("tier.edge", "Sent to edge (share of tasks)"),
        ("lens_completion_rate", "lens: completion rate (0 to 1)"),
        ("p.workflow_success_rate", "p: workflow success rate (0 to 1)"),
    ],
)
def test_a_column_is_named_in_words(column, expected):
    assert heading(column) == expected


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("Cam (hd)_delay_s", "loop delay of Cam (hd)"),
        ("chat.mean_response_s", "mean response of chat"),
        ("missed.late", "share of tasks that missed (late)"),
    ],
)
def test_a_metric_is_named_in_a_sentence(column, expected):
    assert words(column) == expected


def test_a_unit_keeps_its_capital_in_the_title_of_a_difference(folder):
    runs = [{"policy": policy, "makespan_s": 1, "energy_j": 2} for policy in "ab"]
    [contrast] = compare(folder(runs), metric="energy_j").contrasts.policies
    assert case_by_case(contrast).title.endswith(": energy (J)")


def test_the_heading_of_carbon_has_no_character_that_latex_lacks(folder):
    text = compare(folder([{"makespan_s": 1, "carbon_g": 2}])).latex(["carbon_g"])
    assert "Carbon (g CO$_2$)" in text


def test_files_that_would_get_the_same_name_stay_apart():
    names = short_names(["a.py:P", "b.py:P", "x/agent.npz", "y/agent.npz", "a.py:Q+random"])
    assert list(names.values()) == ["P (a)", "P (b)", "x/agent", "y/agent", "Q+random"]
