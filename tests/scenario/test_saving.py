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
