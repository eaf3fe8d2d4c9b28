"""Choose the records that a figure of what happened within runs has a line for."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from watsapi.analysis.comparing.cases import Cases, share_late, share_lost
from watsapi.analysis.experiments import RUN_NUMBERS, split, varying
from watsapi.analysis.plots.canvas import Drawing, series_of, share_done
from watsapi.analysis.plots.lines import MOST_LINES
from watsapi.analysis.text.settings import describe, natural_order, setting
from watsapi.errors import InputError, suggestion
from watsapi.results.reading import Results

MOST_CASES = 8
NO_TASKS = "kind: a fog has no tasks. Its report shows delay over time."

_OF_TASKS = ("application", "kind", "origin", "scheduler", "tier", "worker")
_OF_PASSES = ("application", "loop", "user")

# Reads some records, given a folder and the rows of one case's runs.
Reader = Callable[[Results, pd.DataFrame], pd.DataFrame]


def records_by(
    cases: Cases,
    by: str,
    read: Reader,
    figure: Drawing,
    within: Sequence[str] | None = None,
    metric: str = "",
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the names and the records of a few cases for each value of `by`.

    That is a setting, a column that tells runs apart, or one of the columns `within` the records.
    Unlike cases are never pooled. Names give the shares done and in time that a `metric` is read
    with. The figure's `series` get an entry for each name.
    """
    if within is None:
        within = _OF_PASSES if cases.is_fog else _OF_TASKS
    known = [*cases.keys, *RUN_NUMBERS, *within]
    if by not in known:
        raise InputError(f"by: this figure cannot be split by {by!r}. {suggestion(by, known)}")
    runs, first = cases.once(cases.runs), "policy" if by in within else by
    keys = [key for key in cases.keys if key not in cases.derived]
    changing = varying(runs, list(dict.fromkeys([first, *keys])))
    changing = changing or ([] if by in within else [first])
    chosen, count = _spread(runs, first, ["folder", *changing])
    figure.add_omission(len(chosen), count, "cases")
    results = {e.folder: e.results for e in cases.experiments}
    lines: list[tuple[str, pd.DataFrame]] = []
    series: list[dict[str, Any]] = []
    shares = [share_lost(runs, metric), share_late(runs, metric)] if metric else [None]
    for settings, own in chosen:
        rows, name = read(results[settings.pop("folder")], own), describe(settings)
        if by not in within:
            lines.append((name + share_done(*(own[s].mean() if s else 1 for s in shares)), rows))
            series.append(settings)
            continue
        parts = rows.groupby(rows[by].astype(object).map(setting, "ignore").fillna(""))
        for value in sorted(map(str, parts.groups), key=natural_order):
            label = ", ".join(filter(None, [name, value or f"no {by}"]))
            lines.append((label, parts.get_group(value)))
            series.append({**settings, by: value})
    figure.series = dict(zip((name for name, _ in lines), series_of(series), strict=True))
    figure.add_omission(MOST_LINES, len(lines), "series")
    yield from lines[:MOST_LINES]


def _spread(
    runs: pd.DataFrame, first: str, keys: Sequence[str]
) -> tuple[list[tuple[dict[str, Any], pd.DataFrame]], int]:
    """Return a few cases for each value of a key, spread over the sweep, and how many there are."""
    values = [list(split(own, keys)) for _, own in split(runs, [first])]
    count = sum(map(len, values))
    each = MOST_CASES if count <= MOST_CASES else max(1, MOST_CASES // len(values))
    chosen = [
        groups[index]
        for groups in values
        for index in np.unique(np.linspace(0, len(groups) - 1, each).round().astype(int))
    ]
    return chosen[:MOST_LINES], count
