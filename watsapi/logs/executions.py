"""Read the record of a workflow's real run from WfFormat."""

from math import nan
from pathlib import Path
from typing import Any

import pandas as pd

from watsapi.core.task import COMPLETED
from watsapi.errors import InputError
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.scenario.sections import listed
from watsapi.workloads.workflows.wfformat import TaskRecord, WfFormat

Metrics = dict[str, Any]


def read_execution(path: Path, case: TaskCase) -> tuple[pd.DataFrame, Metrics, list[str]]:
    """A task's flops are its runtime at the scenario's reference speed."""
    file, drawn = WfFormat(path), case.source.draw(case.scenario.seed)
    if not file.makespan:
        raise InputError(f"{path}: has no execution with a makespan. Give the file of a real run.")
    records = [file.measured.get(step.name) or TaskRecord() for step in drawn.step]
    dates = pd.Series([record.started for record in records], dtype=object)
    began = pd.to_datetime(dates, errors="coerce", utc=True, format="ISO8601")
    # Some files give every task the date of the whole run.
    starts = (began - began.min()).dt.total_seconds() * (1 if began.nunique() > 1 else nan)
    tasks = pd.DataFrame(
        {
            "task": range(len(drawn)),
            "name": [step.name for step in drawn.step],
            "worker": [next(iter(listed(record.machines)), None) for record in records],
            **{name: getattr(drawn, name) for name in ("flops", "kind", "output_bytes")},
            "start_s": starts,
            "finish_s": starts + drawn.flops / case.scenario.workload.reference_speed,
        }
    ).assign(status=COMPLETED, workflow=0)
    notes = []
    if unknown := sorted(set(tasks["worker"].dropna()) - set(case.node_names)):
        notes.append(
            f"{len(unknown)} of its machines, such as {unknown[0]}, are not nodes of the scenario. "
            "Its decisions therefore cannot be replayed."
        )
    metrics: Metrics = {"tasks": len(tasks), "completed": len(tasks), "workflows": 1}
    metrics |= dict.fromkeys(["makespan_s", "workflow_makespan_s"], file.makespan)
    return tasks, metrics | {"completion_rate": 1.0}, notes
