"""How response times, or the delays of a fog's loops, are spread: as a whole, and in the tail."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.plots.canvas import Drawing, house_style, line_style, new_plot, share_done
from watsapi.analysis.plots.records import records_by
from watsapi.analysis.plots.scales import set_log
from watsapi.core.fog.dataflow import UNDER_WAY
from watsapi.errors import InputError
from watsapi.results.layout import LOOPS, UNFINISHED
from watsapi.results.outcomes import outcomes_of
from watsapi.results.reading import Results

LEAST_RUNS, MOST_RECORDS, POINTS = 5, 200_000, 200
_LONG_TAIL = 100

# From the sorted times of what was done, and the number of all that ended, to a line's points.
_Curve = Callable[[np.ndarray, float], tuple[np.ndarray, np.ndarray]]


@house_style()
def distribution_figure(cases: Cases, by: str = "policy") -> Drawing:
    """Draw the share of tasks, or of a fog's passes, that were done within each time."""

    def curve(seconds: np.ndarray, count: float) -> tuple[np.ndarray, np.ndarray]:
        shares = np.linspace(0, 1, POINTS)
        return np.quantile(seconds, shares), shares * len(seconds) / count

    figure, axes = _draw(cases, by, curve, "done by then")
    axes.set_ylim(0, 1.02)
    return figure


@house_style()
def tail_figure(cases: Cases, by: str = "policy") -> Drawing:
    """Draw the share that took each time or longer, which includes all that was never done."""

    def curve(seconds: np.ndarray, count: float) -> tuple[np.ndarray, np.ndarray]:
        from_last = np.geomspace(len(seconds), 1, POINTS).round().astype(int)
        evenly = np.linspace(len(seconds), 1, POINTS).round().astype(int)
        times = np.unique(seconds[-np.union1d(from_last, evenly)])
        return times, 1 - np.searchsorted(seconds, times) / count

    figure, axes = _draw(cases, by, curve, "at least this slow", steps=True)
    set_log(axes, "y")
    axes.set_ylim(min(0.1, 0.7 * axes.dataLim.minposy), 1.2)
    return figure


def _draw(
    cases: Cases, by: str, curve: _Curve, what: str, *, steps: bool = False
) -> tuple[Drawing, Axes]:
    figure, axes = new_plot(3.8, in_column=2.2)
    times = [np.empty(0)]
    for name, rows in records_by(cases, by, _passes if cases.is_fog else _tasks, figure):
        seconds, count = np.sort(rows["seconds"].dropna().to_numpy(float)), rows["weight"].sum()
        if not count:
            continue
        x, y = curve(seconds, count) if len(seconds) else (seconds, seconds)
        look = line_style(figure.series[name], markevery=0.1 if len(x) > 1 else None)
        [line] = axes.plot(x, y, drawstyle="steps-pre" if steps else "default", **look)
        figure.entries.append((line, name + share_done(len(seconds) / count)))
        times.append(seconds)
    if not (drawn := np.concatenate(times)).size:
        raise InputError(
            "kind: no run has both the arrival and the return of a task. Choose another."
        )
    label, unit = ("Loop delay", "passes") if cases.is_fog else ("Response time", "tasks")
    axes.set(xlabel=f"{label} (s)", ylabel=f"Share of {unit} {what}")
    if drawn.max() > _LONG_TAIL * np.median(drawn) > 0:
        set_log(axes, "x")
    else:
        axes.set_xlim(0, 1.05 * drawn.max() or 1)
    axes.grid()
    figure.add_legend()
    return figure, axes


def _tasks(results: Results, runs: pd.DataFrame) -> pd.DataFrame:
    rows = outcomes_of(results, _enough(runs, "tasks"))
    # An imported log may say that a task was done, but not when.
    rows = rows[rows["response_s"].notna() | ~rows["done"].astype(bool)]
    return rows.assign(seconds=rows["response_s"], weight=1.0)


def _passes(results: Results, runs: pd.DataFrame) -> pd.DataFrame:
    """Return the passes that finished or were lost.

    Those that are still under way at the end count neither way.
    """
    finished, others = (results.table(t, _enough(runs, "messages")) for t in (LOOPS, UNFINISHED))
    finished = finished.assign(seconds=finished["delay_s"], weight=1.0)
    lost = others[others["status"] != UNDER_WAY].assign(seconds=np.nan)
    return pd.concat([rows for rows in (finished, lost) if len(rows)] or [finished])


def _enough(runs: pd.DataFrame, size: str) -> list[int]:
    """Return a case's runs, or its first ones if all would have too many records."""
    count = (runs[size].cumsum() <= MOST_RECORDS).sum() if size in runs else 0
    return runs["run_id"].head(max(LEAST_RUNS, count)).tolist()
