"""How many tasks were in each stage, over the time of a run."""

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.plots.canvas import Drawing, house_style, line_style
from watsapi.analysis.plots.records import NO_TASKS, records_by
from watsapi.core.contracts.task import UNSCHEDULED
from watsapi.errors import InputError
from watsapi.results.layout import PAUSES
from watsapi.results.reading import Results

POINTS = 200
# A task is in each of these from one of its times until another.
_STAGES = {
    "Tasks at the\nscheduler": ("arrival_s", "dispatch_s"),
    "Tasks queued\non workers": ("delivered_s", "start_s"),
    "Tasks\nrunning": ("start_s", "finish_s"),
}


@house_style()
def load_figure(cases: Cases, by: str = "policy") -> Drawing:
    """Draw the mean number of tasks in each stage, over slices of each case's first run."""
    if cases.is_fog:
        raise InputError(NO_TASKS)
    figure = Drawing(5, in_column=3.2)
    panels = figure.subplots(len(_STAGES), sharex=True)
    for name, rows in records_by(cases, by, _first_run, figure):
        if not (end := rows[["end_s", "finish_s"]].max().max()) > 0:
            continue
        edges = np.linspace(0, end, POINTS + 1)
        index = len(figure.entries)
        look = line_style(figure.series[name], markevery=(3 * index, POINTS // 8), linewidth=0.9)
        for axes, (first, last) in zip(panels, _STAGES.values(), strict=True):
            own = rows[rows["attempt"] == 0] if first == "arrival_s" else rows
            # A task that was never sent was held to the end, or else turned away at no known time.
            otherwise = own[first].where(own["status"] != UNSCHEDULED, end)
            ends = own[last].fillna(own["end_s"]).fillna(otherwise).where(own[first].notna())
            if own[first].isna().all() or own[last].isna().all():
                continue  # An imported log may lack these times.
            axes.plot((edges[1:] + edges[:-1]) / 2, mean_between(own[first], ends, edges), **look)
        figure.entries.append((Line2D([], [], **look), name))
    if not figure.entries:
        raise InputError("kind: no run has a task that ended. Choose another.")
    for axes, stage in zip(panels, _STAGES, strict=True):
        axes.set(ylabel=stage, ylim=(0, max(1, 1.08 * axes.dataLim.y1)))
        axes.grid()
    panels[-1].set(xlabel="Time since the run began (s)", xlim=(0, None))
    figure.add_legend()
    return figure


def mean_between(
    starts: "pd.Series[float]", ends: "pd.Series[float]", edges: np.ndarray
) -> np.ndarray:
    """Return how many things had started and not ended, on average from each edge to the next."""
    seconds = _time_since(starts, edges) - _time_since(ends, edges)
    return np.asarray(np.diff(seconds) / np.diff(edges))


def _time_since(times: "pd.Series[float]", edges: np.ndarray) -> np.ndarray:
    """Sum, at each edge, the seconds since each of the times before it."""
    ordered = np.sort(times.dropna())
    passed = np.searchsorted(ordered, edges)
    return np.asarray(passed * edges - np.append(0, np.cumsum(ordered))[passed])


def _first_run(results: Results, runs: pd.DataFrame) -> pd.DataFrame:
    """Return the attempts of the first run that has any.

    Each pause adds a row that waits for so long, and takes so much from the time of running.
    """
    ids = runs.loc[runs["tasks"] > 0, "run_id"].head(1).tolist()
    attempts = results.tasks_of(ids)
    pauses = results.table(PAUSES, ids)
    if pauses.empty:
        return attempts
    own = pauses[["task", "attempt"]].merge(attempts).assign(attempt=-1)
    stopped, resumed = pauses["start_s"], pauses["end_s"]
    return pd.concat(
        [attempts, own.assign(delivered_s=stopped, start_s=resumed, finish_s=stopped)],
        ignore_index=True,
    )
