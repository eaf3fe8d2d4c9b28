"""Results folders written by hand, so that every expected figure follows from arithmetic."""

import itertools
import json

import pandas as pd
import pytest

from watsapi.results.layout import escape_cell


def attempts_in_turn(tasks, workers, cores=1):
    """Tasks of one second each, dealt to the workers in turn."""
    task = pd.Series(range(tasks))
    start = 0.2 + task // (workers * cores)
    return pd.DataFrame(
        {
            "task": task,
            "attempt": 0,
            "worker": [f"node-{index % workers + 1}" for index in task],
            "status": "completed",
            "arrival_s": 0.0,
            "dispatch_s": 0.1,
            "delivered_s": 0.2,
            "start_s": start,
            "finish_s": start + 1,
            "return_s": start + 1.1,
        }
    )


@pytest.fixture
def attempts():
    return attempts_in_turn


@pytest.fixture
def folder(tmp_path):
    """Write a folder from runs, each a dict of the columns that differ from the defaults."""
    numbers = itertools.count()

    def write(
        runs, name="lab", source="simulated", swept=(), tasks=None, scenario=(), notes=(), **more
    ):
        path = tmp_path / f"results-{next(numbers)}"
        path.mkdir()
        rows = []
        for run_id, run in enumerate(runs):
            row = {"run_id": run_id, "status": "completed", "scenario": name, "source": source}
            row |= {"policy": "round-robin", "dispatch": "rounds", "workers": 1, "repetition": 0}
            row |= {"tasks": 100, "offered_load": None, "makespan_s": None} | run
            row = {"seed": row["repetition"], "completed": row["tasks"]} | row
            rows.append({k: escape_cell(v) if isinstance(v, str) else v for k, v in row.items()})
        pd.DataFrame(rows).to_csv(path / "runs.csv", index=False)
        each = attempts_in_turn(4, 2) if tasks is None else tasks
        run_ids = pd.DataFrame({"run_id": range(len(rows))})
        run_ids.merge(each, how="cross").to_parquet(path / "tasks.parquet")
        manifest = {"format": 1, "source": source, "scenario": {"name": name, **dict(scenario)}}
        manifest |= {"swept": list(swept), "notes": list(notes)} | more
        (path / "manifest.json").write_text(json.dumps(manifest))
        return path

    return write
