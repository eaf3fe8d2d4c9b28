"""`describe` says what came in, without running anything."""

import json

import pytest

import watsapi

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
TRACE = "arrival_s,runtime_s,input_bytes,colour\n1,1,5,red\n3,2,5,\n5,3,5,red\n99,1,5,\n"
WORKLOAD = {"trace": "t.csv", "reference_speed": 1, "duration": 10}


def test_it_gives_the_platform_the_work_and_what_was_made_of_each_file(scenario, write):
    write("t.csv", TRACE)
    found = watsapi.describe(scenario(workload=WORKLOAD), set={"sweep.workers": [1, 2]}).to_dict()
    sizes = {"cases": 2, "sites": 1, "nodes": 2, "tasks": 3, "flops": 6, "input_bytes": 15}
    load = {"offered_load": 2 / 2 / 2, "first_arrival_s": 1, "last_arrival_s": 5}
    assert found.items() >= (sizes | load).items()
    [file] = found["files"]
    assert (file["path"], file["counts"]) == ("t.csv", {"rows": 4, "tasks": 3})
    assert file["ignored"] == {"colour": 2}
    assert "runtimes are taken to be at 1 flop/s" in file["assumed"][0]


def test_workflows_are_counted_with_their_dependencies(scenario):
    chain = {"count": 2, "flops": 1, "workflow": {"shape": "chain", "layers": 3}}
    figures = watsapi.describe(scenario(workload=chain)).figures
    assert (figures["workflows"], figures["tasks"], figures["dependencies"]) == (2, 6, 4)


def test_a_fogs_load_allows_for_selective_edges():
    edges = [
        {"source": "s", "target": "a", "instructions": 1},
        {"source": "a", "target": "b", "instructions": 10, "share": 0.5},
    ]
    wire = {"speed": 30, "latency": 0, "bandwidth": 1}
    fog = {
        "kind": "fog",
        "duration": 9,
        "cloud": {"speed": 30},
        "cloudlets": [{"name": "k"} | wire],
    }
    fog["users"] = [{"name": "u", "count": 2, "application": "x", "cloudlet": "k"} | wire]
    parts = {"sensors": [{"name": "s", "every": 0.5}], "modules": [{"name": "a"}, {"name": "b"}]}
    figures = watsapi.describe(
        fog | {"applications": [{"name": "x", "edges": edges} | parts]}
    ).figures
    assert (figures["messages_per_s"], figures["offered_load"]) == (2 * 3, 2 * 12 / 120)


def test_the_command_and_the_manifest_have_the_same(scenario, write, command, tmp_path):
    write("t.csv", TRACE)
    folder = watsapi.simulate(scenario(workload=WORKLOAD), out=tmp_path / "out").folder
    printed = json.loads(command("describe", folder, "--json").stdout)
    assert printed.pop("warnings") == ["workload.trace: in t.csv, these are not used: colour (2)."]
    assert printed == watsapi.Results(folder).manifest["description"]


def test_the_terminal_shows_each_file(scenario, write, shown):
    write("t.csv", TRACE)
    text = shown(watsapi.describe(scenario(workload=WORKLOAD)))
    assert "t.csv (table)\n  Read: rows 4, tasks 3" in text
    assert "Left out: colour (2)" in text


def test_a_logs_unknown_column_is_named_and_kept_in_the_manifest(scenario, write, tmp_path):
    log = write("log.csv", "worker,finish_s,retries\nn-1,1,0\n")
    results = watsapi.import_log(log, scenario=scenario(), policy="random", out=tmp_path / "out")
    assert "In log.csv, these are not used: retries (1)." in results.manifest["notes"]
    assert results.manifest["description"]["files"][0]["ignored"] == {"retries": 1}
