import json
import math

import numpy as np
import pandas as pd
import pytest

from watsapi.analysis.probes.probe import Probe


def trips(times, milliseconds, origin="lyon", target="lyon"):
    ends = {"from_site": origin, "to_site": target, "from_node": "a", "to_node": "b"}
    return pd.DataFrame({"time_s": times, **ends, "round_trip_s": np.divide(milliseconds, 1000)})


def probe(*round_trips, source="measured", site="lyon"):
    ends = {"from_site": site, "to_site": "nice", "from_node": "a", "to_node": "b"}
    speeds = {"node": [site], "site": site, "task_s": 0.04, "task_cv": math.nan}
    return Probe(
        source,
        pd.concat(round_trips),
        pd.DataFrame({**ends, "bandwidth_Bps": [1e6, 12.5e6, 20e6]}),
        pd.DataFrame({**speeds, "speed_flops": 60e6}),
    )


def test_round_trips_are_summed_up_per_pair_with_those_within_a_site_first():
    found = probe(trips([0], [9], target="nice"), trips(range(101), range(101))).to_dict()
    within, between = json.loads(json.dumps(found, allow_nan=False))["round_trips"]
    names = ("samples", "mean_s", "deviation_s", "median_s", "p95_s", "p99_s")
    deviation = math.sqrt(101 * 102 / 12) / 1000
    assert [within[n] for n in names] == pytest.approx([101, 0.05, deviation, 0.05, 0.095, 0.099])
    assert (between["to_site"], between["deviation_s"], found["format"]) == ("nice", None, 1)


def test_periods_have_a_round_length_and_count_from_the_first_answer():
    samples = trips([1000, 1009, 1010, 1020, 1055], [1, 3, 5, math.nan, 7])
    periods = probe(samples).to_dict()["periods"]
    assert [(row["from_s"], row["to_s"], row["mean_s"]) for row in periods] == [
        (0, 10, 0.002),
        (10, 20, 0.005),
        (50, 60, 0.007),
    ]


def test_the_terminal_gives_everyday_units_and_labels_each_table_as_emulated(shown):
    text = shown(probe(trips([0, 1, 2], [1, 2, 3]), source="emulated"))
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert "within lyon 3 2 1 2 2.9 2.98" in lines
    assert "lyon to nice 3 100 8 160" in lines
    assert "lyon lyon 40 – 60" in lines
    assert text.count("(emulated)") == 3
    assert " \n" not in text


def test_a_sites_name_stays_text_in_every_file(tmp_path, shown):
    name = "=<i>[red]$^$"
    found = probe(trips([0], [1], name, name), site=name)
    page = found.save(tmp_path / "new").read_text(encoding="utf-8")
    assert "<i>" not in page
    assert page.count("=&lt;i&gt;[red]$^$") == 6
    assert pd.read_csv(tmp_path / "new/round_trips.csv")["to_site"].tolist() == [f"'{name}"]
    assert json.loads((tmp_path / "new/probe.json").read_text()) == found.to_dict()
    assert f"within {name}" in shown(found)


def test_the_page_stays_small_however_many_samples_there_are(tmp_path):
    times = np.arange(0, 250_000, 10)
    found = probe(trips(times, 1 + times % 7), trips(times, 9 + times % 5, target="nice"))
    path = found.save(tmp_path)
    assert path.stat().st_size < 100_000
    assert "60 to 80 h" in path.read_text(encoding="utf-8")


def test_a_probe_without_samples_still_saves(tmp_path, shown):
    found = Probe("measured", trips([], []), pd.DataFrame(), pd.DataFrame())
    assert found.save(tmp_path).name == "probe.html"
    assert found.to_dict()["round_trips"] == []
    assert shown(found) == ""
