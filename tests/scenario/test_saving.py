import pytest

import watsapi
from watsapi.scenario.saving import relocated

FILES = {
    "rates.csv": "time_s,bandwidth\n0,100\n",
    "rate.py": "def rate(link):\n    return 100\n",
    "functions.csv": "function,flops\nf,3\n",
    "calls.csv": "function,1\nf,2\n",
}


@pytest.mark.parametrize(
    ("changes", "flops"),
    [
        ({"nodes__rate_trace": "rates.csv"}, 4 * 1),
        ({"radio__model": "rate.py:rate"}, 4 * 1),
        ({"workload": {"functions": "functions.csv", "calls": "calls.csv"}}, 2 * 3),
    ],
)
def test_a_scenario_saved_in_another_folder_finds_its_files(
    scenario, write, tmp_path, changes, flops
):
    for name, text in FILES.items():
        write(name, text)
    saved = write("other/saved.toml", relocated(scenario(**changes), tmp_path / "other"))
    assert watsapi.describe(saved).figures["flops"] == flops


def test_a_task_that_is_named_like_a_key_of_a_file_keeps_its_size(scenario, write, tmp_path):
    tasks = [{"name": "trace"}, {"name": "b", "parents": {"trace": "2kB"}}]
    saved = write("other/saved.toml", relocated(scenario(workload__workflow=tasks), tmp_path / "x"))
    assert watsapi.load(saved).workload.workflow[1].parents == {"trace": 2000}


def test_an_edge_that_a_file_cannot_hold_is_not_dropped_in_silence(scenario, tmp_path):
    tasks = [{"name": "a"}, {"name": "b"}, {"name": "c", "parents": {"a": 1, "b": None}}]
    with pytest.raises(watsapi.InputError, match="edges with a size and without"):
        relocated(scenario(workload__workflow=tasks), tmp_path)
