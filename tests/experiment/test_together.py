"""Sweeps that move several keys together."""

import json

import jsonschema
import pytest
import tomli_w

import watsapi
from watsapi import InputError
from watsapi.errors import WatsapiWarning
from watsapi.scenario.json_schema import json_schema

SPEED, POWER = "nodes.n.speed", "nodes.n.busy_power"
TIED = {SPEED: [1, 2, 4], POWER: [1, 4, 16], "together": [SPEED, POWER]}
LAB = {
    "sites": [{"name": "lab", "latency": 0, "bandwidth": "1Gbps"}],
    "nodes": [{"name": "n", "speed": 1, "idle_power": 0, "busy_power": 1}],
    "workload": {"count": 1, "flops": 4},
    "sweep": TIED,
}


@pytest.fixture(scope="module")
def results():
    return watsapi.simulate(LAB, set={"sweep.workload.count": [1, 2]})


def test_tied_keys_are_one_axis_of_the_sweep(results):
    rows = results.runs[[SPEED, POWER, "workload.count", "energy_j"]].round(6).values.tolist()
    assert rows == [[s, s * s, n, 4 * n / s * s * s] for s in (1, 2, 4) for n in (1, 2)]


@pytest.mark.parametrize(("x", "places"), [(SPEED, [1, 2, 4]), (POWER, [1, 4, 16])])
def test_a_figure_has_one_line_along_either_key(results, x, places):
    lines = watsapi.compare(results).figure(x=x).axes[0].lines
    assert [line.get_xdata().tolist() for line in lines] == [places] * 2
    assert lines[0].get_ydata().tolist() == pytest.approx([4, 2, 1])


def test_a_heat_map_is_never_of_the_diagonal(results):
    comparison = watsapi.compare(results)
    panel, _ = comparison.figure(kind="heat-map").axes
    assert panel.images[0].get_array().round(6).tolist() == [[4, 8], [2, 4], [1, 2]]
    with pytest.raises(InputError, match="not together"):
        comparison.figure(kind="heat-map", x=SPEED, by=POWER)


def test_it_resumes_and_its_folder_repeats_it_with_one_key_fixed(tmp_path):
    for repetitions in 1, 2:
        runs = watsapi.simulate(LAB, out=tmp_path / "out", repetitions=repetitions).runs
    assert len(runs) == 6
    with pytest.raises(InputError, match="differs in sweep"):
        watsapi.simulate(LAB, out=tmp_path / "out", repetitions=2, set={"sweep.together": []})
    again = watsapi.simulate(tmp_path / "out", repetitions=1, set={POWER: 2}).runs
    assert again.energy_j.tolist() == pytest.approx([8, 4, 2])


def test_real_runs_have_the_same_cases_and_are_replayed():
    changes = {"workload.flops": 0.04}
    simulated, real = (run(LAB, set=changes) for run in (watsapi.simulate, watsapi.validate))
    assert real.runs[[SPEED, POWER]].values.tolist() == [[1, 1], [2, 4], [4, 16]]
    assert len(watsapi.compare(simulated, real).accuracy[0].causes.table) == 3


def test_editors_and_a_dry_run_understand_it(write, command):
    jsonschema.validate(LAB, json.loads(json_schema()))
    file = write("lab.toml", tomli_w.dumps(LAB))
    assert "3 cases" in command("simulate", file, "--dry-run").stdout


def test_a_tied_key_without_effect_is_named():
    sweep = {SPEED: [1, 2], "radio.range": [10, 20], "together": [SPEED, "radio.range"]}
    with pytest.warns(WatsapiWarning, match=r"radio\.range: has no effect"):
        watsapi.simulate(LAB | {"sweep": sweep})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({POWER: [1, 2]}, "busy_power has 2. Give each as many"),
        ({"together": [SPEED, "nodes.n.busy"]}, "is not swept. Did you mean"),
        ({"together": [[SPEED, POWER], [SPEED]]}, "twice"),
        ({"together": [SPEED, "workers"]}, "workers cannot move"),
        ({"together": SPEED}, "sweep.together"),
        ({"together": [[SPEED], 3]}, "sweep.together"),
    ],
)
def test_a_group_that_cannot_be_swept_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        watsapi.simulate(LAB | {"sweep": TIED | change})
