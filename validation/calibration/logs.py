"""Calibrate a scenario from recorded runs: imported logs, or results of our own."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from watsapi.analysis.display import counted, percent
from watsapi.errors import InputError
from watsapi.experiment.planning.options import planned_tasks
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.experiment.tasks.recorded import RecordedRun
from watsapi.experiment.tasks.replaying import attempts_of, simulate_trials
from watsapi.results.reading import Results
from watsapi.scenario.loading import load_tasks
from watsapi.scenario.schema import Scenario
from watsapi.validation.calibration.evidence import (
    LEAST_SAMPLES,
    Evidence,
    fastest_rate,
    fixed_times,
    idle_gaps,
    rough_speeds,
)
from watsapi.validation.calibration.figures import with_figures
from watsapi.validation.calibration.fitting import Fitted, Floats, Parameter, fit
from watsapi.validation.calibration.speeds import noise, speeds

Folder = Results | str | os.PathLike[str]

MOST_RUNS, MOST_TASKS, MOST_FITTED_SPEEDS, MOST_LINKS = 6, 10_000, 40, 6
_TIMES = ["dispatch_s", "delivered_s", "start_s", "finish_s", "return_s"]
_SPEED = "the speed of "
_REMEDIES = {
    "overhead": "A run on another number of workers would, or a log with dispatch_s and start_s.",
    "bandwidth": "A run with other sizes of data would, or a log with finish_s and return_s.",
    "latency": "A run with other sizes of data would, or `watsapi probe`.",
}


def calibrate_from(stated: Scenario, folders: Sequence[Folder]) -> tuple[Scenario, str]:
    """Return the calibrated scenario, and how its figures were found."""
    records = [record for folder in folders for record in _records(folder)]
    with ExitStack() as stack:
        evidence = [_evidence(stated, record, stack) for record in records]
        shown, notes = _shown(stated, evidence)
        fewest = _spread_out(evidence)
        model = _Model(with_figures(stated, shown), fewest)
        fitted = fit(list(model.parameters(shown)), model.residuals)
    figures = model.figures(fitted.values)
    timings = _timings(evidence)
    for index, group in enumerate(stated.nodes):  # Replayed times had these parts in them.
        if (fixed := fixed_times(timings).reindex(group.names).mean()) > 0:
            key = f"nodes.{index}.overhead"
            figures[key] = (shown | figures).get(key, group.overhead) + float(fixed)
    doubts, left = list(_doubts(fitted)), percent(fitted.error, "")
    method = [
        f"from {counted(len(records), 'recorded run')}.",
        f"The logs show: {_listed(shown) or 'no figure'}.",
        *notes,
        f"Fitted by simulating {counted(len(fewest), 'run')} again: "
        f"{_listed(fitted.values) or 'nothing'}.",
        f"Apart from any delay at the start, the logged times are off by {left} of a makespan.",
        *doubts,
        "All other figures are as stated.",
    ]
    return with_figures(stated, shown | figures, *doubts), "\n".join(method)


def _records(folder: Folder) -> list[RecordedRun]:
    results = folder if isinstance(folder, Results) else Results(folder)
    runs = results.runs[results.runs["status"] == "completed"]
    if "makespan_s" not in runs or runs["makespan_s"].isna().all():
        raise InputError(f"{results.folder}: has no run with finished tasks. Give another --from.")
    runs = runs.dropna(subset="makespan_s")
    return [RecordedRun(results, run_id) for run_id in runs["run_id"].head(8 * MOST_RUNS)]


def _case(stated: Scenario, record: RecordedRun, stack: ExitStack) -> TaskCase:
    options = record.options(with_policy=record.has_bundled_policy)
    return stack.enter_context(planned_tasks(stated, options)).cases[0]


def _evidence(stated: Scenario, record: RecordedRun, stack: ExitStack) -> Evidence:
    case, is_execution = _case(stated, record, stack), _is_execution(record)
    strangers = set(record.attempts["worker"].dropna()) - set(case.node_names)
    if strangers and not is_execution:
        raise InputError(
            f"{record.results.folder}: has the worker {min(strangers)!r}, which "
            f"{stated.origin.label} lacks. Give the scenario of these runs."
        )
    replay = record.replay(case)
    if len(replay.tasks) != len(record.attempts):
        raise InputError(f"{record.results.folder}: ran another workflow. Give its scenario.")
    like = record.attempts
    if like["dispatch_s"].isna().all():
        like = attempts_of(simulate_trials([(case, replay, record.row["seed"])])[0])
    replay = replace(replay, decisions=record.decisions(case, like))
    return Evidence(record, case, replay)


def _is_execution(record: RecordedRun) -> bool:
    return record.results.manifest.get("log") == "WfFormat"


def _timings(evidence: Sequence[Evidence]) -> pd.DataFrame:
    return pd.concat(
        (e.record.timings(e.case).assign(run_id=run) for run, e in enumerate(evidence)),
        ignore_index=True,
    ).query("seconds > 0")


def _shown(stated: Scenario, evidence: Sequence[Evidence]) -> tuple[dict[str, Any], list[str]]:
    timings, figures, notes = _timings(evidence), dict[str, Any](), []
    if all(_is_execution(e.record) for e in evidence):
        notes.append("WfFormat has runtimes and no flops, so nodes have the reference speed.")
        groups = (index for index, group in enumerate(stated.nodes) if group.speed)
        figures = {f"nodes.{index}.speed": stated.workload.reference_speed for index in groups}
    elif (timings["flops"] > 0).any():
        timings["seconds"] -= timings["node"].map(fixed_times(timings))
        figures = speeds(stated, timings) | {k: round(v, 4) for k, v in noise(timings).items()}
        if unseen := set(evidence[0].case.platform.nodes) - set(timings["node"]):
            unseen &= {name for group in stated.nodes if group.speed for name in group.names}
            notes += [
                f"{name} ran no task, so its speed follows the others'."
                for name in sorted(unseen)[:3]
            ]
    if any(e.record.attempts["flops"].isna().any() for e in evidence):
        notes.append("A log has no flops, so speeds are relative to the scenario's tasks.")
    if any(group.background for group in stated.nodes):
        notes.append("These speeds include any background load. Remove that key.")
    gaps = pd.concat(map(idle_gaps, evidence))
    for index, group in enumerate(stated.nodes):
        if len(own := gaps.loc[gaps["node"].isin(group.names), "seconds"]) >= LEAST_SAMPLES:
            figures[f"nodes.{index}.overhead"] = round(float(own.median()), 9)
    return figures, notes


def _spread_out(evidence: Sequence[Evidence]) -> list[Evidence]:
    """Choose the few runs that are simulated many times, with unlike ones first."""
    ordered = sorted(evidence, key=lambda e: e.record.row["repetition"])
    first = [e for e in ordered if e.record.row["repetition"] == 0]
    ordered = first[:: -(-len(first) // MOST_RUNS) or 1] + ordered[len(first) :]
    sizes = np.cumsum([len(e.replay.tasks) for e in ordered[:MOST_RUNS]])
    return ordered[: max(1, int((sizes <= MOST_TASKS).sum()))]


class _Model:
    """The logged runs, simulated again with their decisions and any computing times."""

    def __init__(self, scenario: Scenario, evidence: Sequence[Evidence]) -> None:
        self._scenario, self._evidence = scenario, evidence
        self._known: dict[tuple[tuple[str, float], ...], Floats] = {}
        self._unshown: list[int] = []
        self._cores = sum(node.cores for node in evidence[0].case.deployment.servers)
        row = evidence[0].record.row
        self._task_time = row["makespan_s"] * min(self._cores, row["tasks"]) / row["tasks"]

    def parameters(self, shown: Mapping[str, Any]) -> Iterator[Parameter]:
        scenario, scale = self._scenario, self._task_time
        if not any(key.endswith("speed") for key in shown):
            rough = rough_speeds(self._evidence)
            if len(rough) > MOST_FITTED_SPEEDS:
                problem = f"without start_s, up to {MOST_FITTED_SPEEDS} speeds can be fitted."
                raise scenario.error("nodes", f"{problem} Add that column to the log.")
            yield from (Parameter(_SPEED + n, v, v, None, False) for n, v in rough.items())
        self._unshown = [
            i for i in range(len(scenario.nodes)) if f"nodes.{i}.overhead" not in shown
        ]
        if self._unshown:
            stated = scenario.nodes[self._unshown[0]].overhead
            yield Parameter("nodes.overhead", stated, stated or scale / 10, scale)
        stated, scale = next(iter(scenario.scheduler_tables.values())).overhead, scale / self._cores
        yield Parameter("scheduler.overhead", stated, stated or scale / 10, scale)
        tables = {f"sites.{site.name}": (site.bandwidth, site.latency) for site in scenario.sites}
        tables |= {
            f"links.{i}": (k.bandwidth, k.latency or 0.0) for i, k in enumerate(scenario.links)
        }
        if len(tables) > MOST_LINKS:
            return
        narrowest = min((bandwidth for bandwidth, _ in tables.values()), default=0)
        seen = fastest_rate(self._evidence)
        for key, (bandwidth, _) in tables.items():
            first = seen if seen and bandwidth == narrowest else bandwidth
            yield Parameter(f"{key}.bandwidth", bandwidth, first)
        if all(e.record.attempts["dispatch_s"].notna().any() for e in self._evidence):
            for key, (_, latency) in tables.items():
                if latency:
                    yield Parameter(f"{key}.latency", latency, latency, latency)

    def figures(self, values: Mapping[str, float]) -> dict[str, Any]:
        figures: dict[str, Any] = {k: v for k, v in values.items() if not k.startswith(_SPEED)}
        if (overhead := figures.pop("nodes.overhead", None)) is not None:
            figures |= {f"nodes.{index}.overhead": overhead for index in self._unshown}
        if timed := [(k.removeprefix(_SPEED), v, 1.0) for k, v in values.items() if _SPEED in k]:
            samples = pd.DataFrame(timed, columns=["node", "flops", "seconds"])
            figures |= speeds(self._scenario, samples)
        return figures

    def residuals(self, values: Mapping[str, float]) -> Floats:
        """Return the error of each logged time, or else of the makespan, as a share of that.

        An error that all of a run's times share is a delay at its start, and no cost of a task.
        """
        if (key := tuple(values.items())) not in self._known:
            scenario = load_tasks(self._scenario, self.figures(values))
            with ExitStack() as stack:
                trials = [
                    (_case(scenario, record, stack), replay, record.row["seed"])
                    for record, _, replay in self._evidence
                ]
                outcomes = simulate_trials(trials)
            parts = []
            for (record, *_), finished in zip(self._evidence, outcomes, strict=True):
                logged, makespan = record.attempts[_TIMES], record.row["makespan_s"]
                times = (attempts_of(finished)[_TIMES] - logged).to_numpy(float)[logged.notna()]
                if len(times := np.nan_to_num(times)):
                    parts.append((times - times.mean()) / makespan)
                else:
                    parts.append([finished.metrics["makespan_s"] / makespan - 1])
            self._known[key] = np.concatenate(parts)
        return self._known[key]


def _plainly(key: str) -> str:
    if key.startswith("noise"):
        return "the spread of computing times"
    return "speeds" if "speed" in key else re.sub(r"^nodes\.\d+", "nodes", key)


def _listed(keys: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(map(_plainly, keys)))


def _doubts(fitted: Fitted) -> Iterator[str]:
    for name, other in fitted.alike.items():
        remedy = _REMEDIES.get(name.rpartition(".")[2], "")
        if _SPEED in name + other:
            remedy = "Tasks of several sizes would, or a log with start_s."
        yield f"The logs cannot tell {name} from {other}, so it stays as stated. {remedy}"
