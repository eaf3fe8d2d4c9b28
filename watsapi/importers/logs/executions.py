"""Read the record of a workflow's real run from WfFormat."""

from typing import Any

import pandas as pd

from watsapi.core.contracts.task import COMPLETED
from watsapi.errors import InputError
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.file_reports import FileReport
from watsapi.importers.logs.starts import starts_of
from watsapi.scenario.sections import listed
from watsapi.workloads.workflows.reading import wfformat_of
from watsapi.workloads.workflows.wfformat_schema import TaskRecord

Metrics = dict[str, Any]


def read_execution(case: TaskCase) -> tuple[tuple[pd.DataFrame, Metrics], FileReport]:
    """Read the run of the case's workflow. Flops are runtimes at its reference speed."""
    file, report = wfformat_of(case.scenario, "workload")
    if not file.makespan:
        problem = "has no execution with a makespan. Give the file of a real run."
        raise InputError(f"{report.path}: {problem}")
    drawn = case.source.draw(case.scenario.seed)
    records = [file.measured.get(step.name) or TaskRecord() for step in drawn.step]
    runtimes = drawn.flops / case.scenario.workload.reference_speed
    stamps = [record.started for record in records]
    starts = starts_of(stamps, list(drawn.step), runtimes, file.makespan, report)
    if any(len(listed(record.machines)) > 1 for record in records):
        report.assume("a task that ran on several machines is taken to have run on the first.")
    tasks = pd.DataFrame(
        {
            "task": range(len(drawn)),
            "name": [step.name for step in drawn.step],
            "worker": [next(iter(listed(record.machines)), None) for record in records],
            **{name: getattr(drawn, name) for name in ("flops", "kind", "output_bytes")},
            "start_s": starts,
            "finish_s": starts + runtimes,
        }
    ).assign(status=COMPLETED, workflow=0)
    if unknown := sorted(set(tasks["worker"].dropna()) - set(case.node_names)):
        report.assume(
            f"some machines, such as {unknown[0]}, are not nodes of the scenario "
            f"({len(unknown):,} in all). The run's decisions therefore cannot be replayed."
        )
    metrics: Metrics = {"tasks": len(tasks), "completed": len(tasks), "workflows": 1}
    metrics |= dict.fromkeys(["makespan_s", "workflow_makespan_s"], file.makespan)
    return (tasks, metrics | {"completion_rate": 1.0}), report
