"""The tables of a fog run's passes, and each loop's columns of runs.csv."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from math import nan
from typing import Any

import numpy as np

from watsapi.core.fog.dataflow import UNDER_WAY, Tally
from watsapi.experiment.fog.cases import FogCase
from watsapi.experiment.fog.passes import unfinished_passes
from watsapi.experiment.planning.plan import Run
from watsapi.results import metrics
from watsapi.results.applications import application_column
from watsapi.results.layout import LOOPS, OWN_COLUMNS, UNFINISHED
from watsapi.results.metrics import Columns, Metrics
from watsapi.scenario.applications import Application
from watsapi.workloads.applications import spec_of

Table = Sequence[Sequence[object]]


def tabulate_loops(
    run: Run[FogCase], applications: Mapping[str, Application], tallies: Sequence[tuple[str, Tally]]
) -> tuple[Metrics, dict[str, Table]]:
    """Return the metrics and the tables. `applications` and `tallies` go by user."""
    by_user = defaultdict(list)
    for user, tally in tallies:
        by_user[user].append(tally)
    used = {application.name: application for application in applications.values()}
    specs = {name: spec_of(application) for name, application in used.items()}
    finished, unfinished = list[tuple[Any, ...]](), list[tuple[Any, ...]]()
    for user, own in by_user.items():
        name, loops = applications[user].name, applications[user].loops
        names = [(user, name, loop.name) for loop in loops]
        deadlines = [loop.deadline or nan for loop in loops]
        passes = sorted((row for tally in own for row in tally.passes), key=lambda row: row[0])
        finished += [(*names[loop], end, delay, deadlines[loop]) for loop, end, delay in passes]
        beats = partial(run.case.beats, user, seed=run.seed)
        unfinished += [
            (*names[loop], status, start, weight, deadlines[loop])
            for loop, start, status, weight in unfinished_passes(specs[name], own, beats)
        ]
    columns = _columns(LOOPS, finished), _columns(UNFINISHED, unfinished)
    figures = _measure(list(used.values()), *columns, run.case.scenario.duration)
    return figures, {LOOPS: finished, UNFINISHED: unfinished}


def _measure(
    applications: Sequence[Application], finished: Columns, unfinished: Columns, end: float
) -> Metrics:
    """Return each loop's metrics. Those of an application's first loop do not name the loop."""
    figures: Metrics = {}
    is_growing = False
    for application in applications:
        for index, loop in enumerate(application.loops):
            done, rest = (
                metrics.rows(t, (t["application"] == application.name) & (t["loop"] == loop.name))
                for t in (finished, unfinished)
            )
            own = metrics.of_passes(done, rest, end)
            if not loop.deadline:
                del own["success_rate"]
            for metric, value in own.items():
                later = loop.name if index else ""
                figures[application_column("fog", application.name, metric, later)] = value
            waiting = rest["start_s"][rest["status"] == UNDER_WAY]
            starts = np.append(done["end_s"] - done["delay_s"], waiting)
            is_growing |= metrics.is_growing(starts, done["end_s"], 0.0, end)
    return figures | {"queue_growing": int(is_growing)}


def _columns(table: str, rows: Table) -> Columns:
    return {
        name: np.array([row[index] for row in rows], object if kind == "string" else float)
        for index, (name, kind) in enumerate(OWN_COLUMNS[table].items())
    }
