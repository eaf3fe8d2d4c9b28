import json
import tomllib

import jsonschema
import pytest

import watsapi
from watsapi.scenario.json_schema import json_schema
from watsapi.scenario.loading import bundled_scenarios
from watsapi.starter.writing import write_starter

EDITOR = jsonschema.Draft202012Validator(json.loads(json_schema()))


@pytest.mark.parametrize("name", [None, *bundled_scenarios()])
def test_init_writes_a_scenario_that_an_editor_accepts(tmp_path, name):
    write_starter(tmp_path, name)
    text = (tmp_path / "scenario.toml").read_text()
    assert (tmp_path / text.split()[1]).is_file()
    assert list(EDITOR.iter_errors(tomllib.loads(text))) == []


@pytest.mark.parametrize("name", bundled_scenarios())
def test_an_editor_marks_a_misspelt_key(name):
    table = tomllib.loads(bundled_scenarios()[name].read_text())
    assert not EDITOR.is_valid(table | {"sede": 1})


def test_a_copy_of_a_users_scenario_still_finds_its_files(scenario, write, tmp_path):
    write("tasks.csv", "arrival_s,flops\n0,7")
    write(
        "first.toml", (scenario().origin.folder / "plain.toml").read_text() + 'trace = "tasks.csv"'
    )
    write_starter(tmp_path / "copy", str(tmp_path / "first.toml"))
    copied = watsapi.simulate(tmp_path / "copy/scenario.toml", set={"workload.count": 1})
    assert copied.runs.makespan_s[0] == 7


def test_the_fog_starters_policy_runs(tmp_path):
    write_starter(tmp_path, "fog-rush-hour")
    options = {"policy": "policy.py:NearestWithRoom", "set": {"moved": 1, "duration": "0.3s"}}
    assert watsapi.simulate(tmp_path / "scenario.toml", **options).runs.vsot_delay_s[0] < 0.035
