"""Write the runs of a log as a results folder. What the log lacks stays empty."""

import os
from collections import Counter
from collections.abc import Mapping
from math import isnan, nan
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

import watsapi
from watsapi.core.contracts.task import COMPLETED
from watsapi.errors import InputError
from watsapi.experiment.planning.options import planned_tasks
from watsapi.experiment.planning.plan import Run
from watsapi.experiment.running.manifest import describe
from watsapi.experiment.running.recording import row_of
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.experiment.tasks.metrics import summarize, warmup_of, work_rate
from watsapi.experiment.tasks.recorded import STAND_IN
from watsapi.file_reports import FileReport, as_notes
from watsapi.files import suffix_of
from watsapi.importers.logs.executions import Metrics, read_execution
from watsapi.importers.logs.table import read_log
from watsapi.policies import BUNDLED
from watsapi.results.layout import TABLES, TASKS
from watsapi.results.metrics import cold_start_rate
from watsapi.results.outcomes import as_columns, outcomes_in
from watsapi.results.reading import Results
from watsapi.results.rows import Rows, schema_of
from watsapi.results.writing import Store
from watsapi.scenario.loading import ScenarioLike, load_tasks
from watsapi.scenario.schema import Scenario


def import_log(
    log: str | os.PathLike[str],
    *,
    scenario: ScenarioLike,
    policy: str,
    out: str | os.PathLike[str],
    columns: Mapping[str, str] | None = None,
    overwrite: bool = False,
) -> Results:
    """Turn a table of tasks, or a WfFormat execution, into results whose source is "measured".

    `columns` has the table's names for ours, with any unit, as in {"finish_s": "End:ms"}.
    """
    path, stated = Path(log), load_tasks(scenario)
    is_workflow = suffix_of(path) == ".json"
    is_known = policy in (*BUNDLED, *(v.name for v in stated.variants)) or ":" in policy
    changes: dict[str, Any] = {"sweep": {"policy": [policy if is_known else STAND_IN]}}
    if is_workflow:
        changes |= {"workload.workflow": path.absolute(), "workload.count": 1}
    with planned_tasks(stated, {"set": changes}) as plan:
        [case] = plan.cases
        if is_workflow:
            (tasks, metrics), report = read_execution(case)
            runs = [(tasks, metrics, case.settings["workers"])]
        else:
            runs, report = _table(path, columns or {}, stated, case)
        notes, clauses = as_notes([report]), tuple(report.warnings())
        notes += [
            w
            for w in plan.warnings
            if w.startswith("workload.workflow") and not w.endswith(clauses)
        ]
    if not is_known:
        notes.append(
            f"No bundled policy is named {policy}, so no simulation will match these runs."
        )
    counts = Counter(workers for *_, workers in runs)
    changes["sweep"]["repetitions"] = max(counts.values())
    if set(counts) != {case.settings["workers"]}:
        changes["sweep"]["workers"] = sorted(counts)
    with (
        planned_tasks(stated, {"set": changes}) as plan,
        Store(Path(out), overwrite=overwrite) as store,
    ):
        if store.earlier:
            raise InputError(f"{out}: holds results. Choose another --out, or add --overwrite.")
        reports = plan.scenario.origin.reports
        reports[:] = [*(r for r in reports if not is_workflow or r.path != report.path), report]
        manifest, copies = describe(
            plan, "measured", {"log": "WfFormat" if is_workflow else "table"}
        )
        judged = [name for name in manifest["judged_by"] if pd.notna(runs[0][1].get(name))]
        notes.insert(0, f"These runs were imported from {path.name}.")
        store.describe(manifest | {"judged_by": judged, "notes": notes}, copies)
        cases, seen = {case.settings["workers"]: case for case in plan.cases}, Counter[int]()
        for run_id, (tasks, metrics, workers) in enumerate(runs):
            run = Run(run_id, cases[workers], seen[workers], plan.seeds[seen[workers]])
            seen[workers] += 1
            versions = {"watsapi_version": watsapi.__version__, "simgrid_version": None}
            row = row_of(run, "measured") | {"policy": policy} | metrics | versions
            store.add(row | {"error": ""}, {TASKS: _rows(tasks)})
    return Results(out)


def _table(
    path: Path, columns: Mapping[str, str], stated: Scenario, case: TaskCase
) -> tuple[list[tuple[pd.DataFrame, Metrics, int]], FileReport]:
    """Return each run of a table with its tasks, its metrics and its number of workers.

    That number is the lowest in the scenario's sweep that includes all the workers the run used.
    """
    if stated.has_workflows:
        raise InputError(f"{path}: a table has no dependencies. Give the run as WfFormat (.json).")
    servers = [node.name for node in case.deployment.servers]
    workers = [node.name for node in case.deployment.workers]
    runs, report = read_log(path, columns, workers, case.source)
    used = [np.flatnonzero(np.isin(servers, run["worker"].dropna())) + 1 for run in runs]
    needed = [int(max(own, default=1)) for own in used]
    sizes = [*(stated.sweep.workers or []), len(servers)]
    if not stated.sweep.workers and len(set(needed)) > 1 and needed == list(map(len, used)):
        sizes = needed
        report.assume("the runs differ in the workers that they used, so each counts only its own.")
    counts = [min(size for size in sizes if size >= least) for least in needed]
    deadline = stated.workload.deadline
    found, flops = [], nan
    if case.source.functions and all(
        r["flops"].isna().all() and np.ptp(r["arrival_s"]) > 0 for r in runs
    ):
        flops = float(case.source.draw(stated.seed).flops.mean())
        report.assume("there are no flops, so offered_load rests on the scenario's mean.")
    for run, count in zip(runs, counts, strict=True):
        tasks = run.assign(
            status=np.where(run["finish_s"].notna(), COMPLETED, "unfinished"),
            deadline_s=run["arrival_s"] + (deadline if isinstance(deadline, float) else nan),
            end_s=run["return_s"],
            application=run["application"].where(run["application"] != ""),
        )
        found.append((tasks, _metrics(tasks, case, count, flops), count))
    return found, report


def _metrics(tasks: pd.DataFrame, case: TaskCase, workers: int, flops: float) -> Metrics:
    """Return a run's metrics.

    Unless it is NaN, `flops` stands in for each task's own in the offered load, by which later
    steps know the run for a stream.
    """
    workload, ended = case.scenario.workload, outcomes_in(tasks)
    warmup = warmup_of(workload, ended["arrival_s"])
    capacity = sum(node.speed * node.cores for node in case.deployment.servers[:workers])
    metrics = summarize(ended, warmup=warmup, capacity=capacity)
    if not isnan(flops):
        work = np.full(len(tasks), flops)
        metrics["offered_load"] = work_rate(ended["arrival_s"], work) / capacity
    if workload.warmup_time:
        metrics["warmup_tasks"] = warmup
    if case.source.has_deadlines and tasks["deadline_s"].isna().any():
        metrics["success_rate"] = nan
    if tasks["cold"].notna().any():
        calls = tasks[tasks["task"] >= warmup]
        if functions := case.source.functions:
            calls = calls[calls["application"].fillna("").isin([*functions, ""])]
        metrics["cold_start_rate"] = cold_start_rate(as_columns(calls))
    return metrics


def _rows(tasks: pd.DataFrame) -> Rows:
    tasks = tasks.assign(attempt=0).reindex(columns=list(TABLES[TASKS]))
    tasks = tasks.round(dict.fromkeys(["input_bytes", "output_bytes"], 0))
    columns: dict[str, Any] = {
        field.name: pa.array(tasks[field.name].tolist(), from_pandas=True).cast(field.type)
        for field in schema_of(TASKS)
    }
    return Rows(columns)
