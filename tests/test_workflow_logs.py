import gzip
import json
from datetime import UTC, datetime, timedelta
from math import nan

import pytest

import watsapi


@pytest.fixture
def imported(scenario, tmp_path):
    """Import a run of three 10 s tasks, which are stamped so many seconds after noon."""

    def imported(stamps, *, chained=True, makespan=30, **fields):
        noon = datetime(2024, 5, 1, 12, tzinfo=UTC)
        dates = [s if isinstance(s, str) else str(noon + timedelta(seconds=s)) for s in stamps]
        tasks = [
            {"name": f"t{i}", "runtimeInSeconds": 10, "executedAt": date}
            | {"parents": [f"t{i - 1}"] if i and chained else [], **fields}
            for i, date in enumerate(dates)
        ]
        document = {"workflow": {"makespanInSeconds": makespan, "tasks": tasks}}
        (log := tmp_path / "run.json.gz").write_bytes(gzip.compress(json.dumps(document).encode()))
        return watsapi.import_log(log, scenario=scenario(), policy="edf", out=tmp_path / "real")

    return imported


@pytest.mark.parametrize(
    ("stamps", "options", "starts"),
    [
        ([0, 10, 20], {}, [0, 10, 20]),
        ([0, 0.02, 0.05], {"chained": False, "makespan": 11}, [0, 0.02, 0.05]),
        ([0, 2e-5, 5e-5], {}, [nan] * 3),
        ([0, 2e-5, 5e-5], {"chained": False, "makespan": 11}, [nan] * 3),
        ([0, 0.02, 0.05], {"chained": False}, [nan] * 3),
        ([0, 1, 2], {}, [nan] * 3),
        ([0, 10, 86400], {}, [0, 10, nan]),
        ([0, "soon", 20], {}, [0, nan, 20]),
    ],
)
def test_only_stamps_that_fit_the_run_become_starts(imported, stamps, options, starts):
    results = imported(stamps, **options)
    assert results.tasks.start_s.tolist() == pytest.approx(starts, nan_ok=True)
    [file] = results.manifest["description"]["files"]
    assert file["ignored"].get("task.executedAt", 0) == starts.count(nan)
    assert any("stays empty" in note for note in results.manifest["notes"]) == (nan in starts)


def test_an_import_says_once_what_it_left_out(imported):
    notes = imported([0, 10, 20], hue="red").manifest["notes"]
    assert notes[1:] == ["In run.json.gz, these are not used: task.hue (3)."]
