import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from watsapi.analysis.comparing.comparison import compare
from watsapi.analysis.intervals import difference
from watsapi.errors import InputError


def repeated(*makespans, **columns):
    return [{"repetition": r, "makespan_s": m, **columns} for r, m in enumerate(makespans)]


def half_width(test):
    low, high = test.confidence_interval()
    return (high - low) / 2


def test_a_case_has_its_mean_and_students_interval(folder):
    (row,) = compare(folder(repeated(10, 12, 17))).table.itertuples()
    assert (row.runs, row.makespan_s) == (3, 13)
    assert row.ci95_makespan_s == pytest.approx(half_width(stats.ttest_1samp([10, 12, 17], 0)))


def test_one_run_has_no_interval_and_still_makes_strict_json(folder):
    text = json.dumps(compare(folder(repeated(10))).to_dict(), allow_nan=False)
    assert json.loads(text)["cases"][0]["ci95_makespan_s"] is None


def test_speedup_is_counted_from_each_policys_fewest_workers(folder):
    runs = repeated(25, workers=8) + repeated(100, workers=2) + repeated(60, policy="random")
    table = compare(folder(runs)).table
    assert table[["workers", "speedup", "speedup_base"]].to_numpy().tolist() == [
        [2, 1, 2],
        [8, 4, 2],
        [1, 1, 1],
    ]


def test_policies_on_the_same_seeds_are_paired(folder):
    runs = repeated(10, 50, 90) + repeated(11, 52, 93, policy="random")[::-1]
    (row,) = compare(folder(runs)).to_dict()["policies"]
    assert (row["subject"], row["baseline"]) == ("random", "round-robin")
    assert row["relative"] == pytest.approx(2 / 50)
    paired = stats.ttest_rel([11, 52, 93], [10, 50, 90])
    assert row["ci95_difference"] == pytest.approx(half_width(paired))


@pytest.mark.parametrize(
    ("slower", "row"), [(2, "2 ± 0 +2.0 % 1 of 1"), (1 / 64, "0.01562 ± 0 +0.0 % 0 of 1")]
)
def test_one_case_shows_its_difference_which_is_clear_unless_tiny(folder, shown, slower, row):
    runs = repeated(99, 101) + repeated(99 + slower, 101 + slower, policy="random")
    assert row in " ".join(shown(compare(folder(runs))).split())


@settings(max_examples=25)
@given(
    st.lists(st.integers(1, 1000), min_size=2, max_size=4, unique=True),
    st.lists(st.integers(1, 1000), min_size=5, max_size=9, unique=True),
)
def test_runs_on_other_seeds_get_welchs_interval(first, second):
    welch = stats.ttest_ind(first, second, equal_var=False)
    found = difference(np.array(first), np.array(second), is_paired=False)
    assert (found.margin, found.p_value) == pytest.approx((half_width(welch), welch.pvalue))


def test_only_the_seeds_that_both_sides_have_are_paired_and_counted(folder):
    runs = repeated(10, 50, 90, 500) + repeated(11, 52, 93, None, policy="random")
    (row,) = compare(folder(runs)).to_dict()["policies"]
    paired = stats.ttest_rel([11, 52, 93], [10, 50, 90])
    assert (row["baseline_mean"], row["subject_runs"], row["baseline_runs"]) == (50, 3, 3)
    assert (row["p_value"], row["p_holm"]) == pytest.approx((paired.pvalue,) * 2)


def test_holms_method_multiplies_the_smallest_p_value_by_the_number_of_tests(folder):
    base, rivals = [10, 50, 90], {"a": [11, 52, 93], "b": [20, 61, 99], "c": [9, 52, 90]}
    runs = repeated(*base) + [r for p, v in rivals.items() for r in repeated(*v, policy=p)]
    a, b, c = (stats.ttest_rel(values, base).pvalue for values in rivals.values())
    rows = compare(folder(runs)).to_dict()["policies"]
    assert b < a < c
    assert [row["p_holm"] for row in rows] == pytest.approx([2 * a, 3 * b, c])


def test_a_later_scenario_is_set_against_an_earlier_one(folder):
    found = compare(folder(repeated(100), "near"), folder(repeated(125), "far")).to_dict()
    assert [(row["subject"], row["relative"]) for row in found["scenarios"]] == [
        ("far (simulated)", 0.25)
    ]
    assert found["accuracy"] == []


@pytest.mark.parametrize("unlike", [{"tasks": 20}, {"workers": 2}, {"policy": "random"}])
def test_unlike_cases_are_not_matched_and_a_note_says_so(folder, unlike):
    found = compare(folder(repeated(9)), folder(repeated(9, **unlike), source="measured")).to_dict()
    assert found["accuracy"] == []
    assert "not set against each other" in found["notes"][0]


def test_a_key_swept_on_one_side_is_matched_at_the_other_sides_value(folder):
    runs = [{"workload.flops": flops, "makespan_s": flops} for flops in (10, 20)]
    real = folder(repeated(25), source="measured", scenario={"workload": {"flops": 20.0}})
    (accuracy,) = compare(folder(runs, swept=["workload.flops"]), real).accuracy
    assert accuracy.cases["makespan_error"].tolist() == pytest.approx([-0.2])


def test_streams_are_judged_by_response_time(folder):
    runs = [
        {"policy": policy, "makespan_s": 100, "mean_response_s": response, "offered_load": 0.5}
        for policy, response in (("a", 2), ("b", 3))
    ]
    found = compare(folder(runs)).to_dict()
    assert [(r["metric"], r["relative"]) for r in found["policies"]] == [("mean_response_s", 0.5)]
    assert found["cases"][0]["speedup"] is None


def test_namesakes_stay_apart_but_one_folder_counts_once(folder, shown):
    first, second = folder(repeated(10)), folder(repeated(30))
    comparison = compare(first, second, first)
    assert comparison.table["makespan_s"].tolist() == [10, 30]
    assert "lab (simulated, results-1)" in shown(comparison)


def test_failed_runs_are_counted_but_not_averaged(folder, shown):
    failed = [{"status": "failed", "repetition": 2}, {"status": "failed", "workers": 2}]
    comparison = compare(folder(repeated(10, 20) + failed))
    assert comparison.table[["runs", "failed"]].to_numpy().tolist() == [[2, 1], [0, 1]]
    assert comparison.table["makespan_s"][0] == 15
    assert "2 runs that failed" in shown(comparison)


def test_the_terminal_keeps_whole_numbers_and_literal_names_in_80_columns(folder, shown):
    runs = repeated(1234, 1236, policy="[red]a[/]") + repeated(2000, 2002, policy="x" * 90)
    text = shown(compare(folder(runs), folder(runs, "other", "emulated")))
    assert "[red]a[/]" in text
    assert text.count("1235 ± 13") == 2
    assert " \n" not in text
    assert "…" not in text
    assert "measured" not in text


def test_the_terminal_gives_only_the_range_of_many_cases(folder, shown):
    text = shown(compare(folder([{"workers": n, "makespan_s": 100 - n} for n in range(1, 50)])))
    assert "49 cases Makespan (s) 51 75 99" in " ".join(text.split())
    assert len(text.splitlines()) < 10


def test_nothing_to_compare_is_refused(folder):
    with pytest.raises(InputError, match="at least one"):
        compare()
    with pytest.raises(InputError, match="no run has a makespan"):
        compare(folder([{"status": "failed"}]))


def test_a_damaged_table_is_refused_with_the_place(folder):
    with pytest.raises(InputError, match=r"runs\.csv, line 3: makespan_s is not a number"):
        compare(folder(repeated(1, "slow")))
    with pytest.raises(InputError, match=r"has no column workload\.rate"):
        compare(folder(repeated(1), swept=["workload.rate"]))


def test_matplotlib_is_not_loaded_until_something_is_plotted():
    modules = "sys, watsapi.analysis.comparing.comparison, watsapi.analysis.overhead.fitting"
    code = f"import {modules}; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
