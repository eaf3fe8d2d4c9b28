"""The runs of several experiments side by side, and their means per case."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from watsapi.analysis.comparing.folders import differing_keys
from watsapi.analysis.experiments import RUN_NUMBERS, Experiment, split, varying
from watsapi.analysis.intervals import bounds, margins_of
from watsapi.analysis.predictions.error_bars import columns_of
from watsapi.analysis.predictions.intervals import PERCENT, has_interval, intervals_by_group, span
from watsapi.analysis.quantities import in_order
from watsapi.analysis.shares import is_share, rate_in_time, share_beside, shares_done
from watsapi.analysis.text.grids import Grid
from watsapi.analysis.text.headings import heading
from watsapi.analysis.text.numbers import Rounded, brief, number, plus_minus
from watsapi.analysis.text.settings import describe
from watsapi.errors import InputError, suggestion

ORIGIN = ["scenario", "source", "tag"]
# Means of shares that differ by less than this differ only by rounding.
_SAME = 1e-9


class Cases:
    """A case is one combination of an experiment's settings, and its runs are the repetitions.

    `runs` holds the runs that did not fail. In `table`, a metric's column holds its mean, and
    `ci95_` before the name gives the half-width of that mean's interval. A share also has the
    interval's ends, which stay within 0 and 1, under `ci95_low_` and `ci95_high_`. A calibrated
    simulation has the interval for a real run under `_low` and `_high` after the name.
    """

    def __init__(self, experiments: Sequence[Experiment]) -> None:
        self.experiments = experiments
        swept = dict.fromkeys(key for experiment in experiments for key in experiment.swept)
        differences = differing_keys(experiments)
        self._are_one_sweep = len(differences) <= 1
        across = {k: v for k, v in differences.items() if self._are_one_sweep and k not in swept}
        swept |= dict.fromkeys(across)
        self.size, self.is_fog = experiments[0].kind.size, experiments[0].is_fog
        self.settings = ["policy", "dispatch", *swept, self.size]
        self.keys = [*ORIGIN, *self.settings]
        self._groups = [g for e in experiments for g in e.configured("sweep.together") or []]
        tables = [
            in_order(e.runs, e.settings).assign(
                tag=e.tag, folder=e.folder, **{k: v[i] for k, v in across.items()}
            )
            for i, e in enumerate(experiments)
        ]
        runs = pd.concat(tables, ignore_index=True)
        numeric = runs.select_dtypes("number").dropna(axis="columns", how="all")
        self.predicted = list(dict.fromkeys(name for e in experiments for name in e.predicted))
        others = [*self.keys, *RUN_NUMBERS, *(c for m in self.predicted for c in columns_of(m))]
        self.metrics = [str(name) for name in numeric if name not in others]
        finished = runs["status"] == "completed"
        self.runs = runs[finished]

        runs = runs.assign(runs=finished, failed=~finished, empty=finished & (runs["tasks"] == 0))
        runs[self.metrics] = runs[self.metrics].where(finished, axis="index")
        grouped = runs.groupby(["folder", *self.keys], dropna=False, sort=False)
        values = grouped[self.metrics]
        means, margins = values.mean(), margins_of(values)
        ends: dict[str, pd.Series[float]] = {}
        for name in filter(is_share, self.metrics):
            low, high = bounds(name, means[name], margins[f"ci95_{name}"])
            ends |= {f"ci95_low_{name}": low, f"ci95_high_{name}": high}
        counts = grouped[["runs", "failed", "empty"]].sum()
        parts: tuple[pd.DataFrame, ...] = counts, means, margins, pd.DataFrame(ends, means.index)
        parts += (intervals_by_group(grouped, self.predicted),)
        table = pd.concat([part.reset_index(drop=True) for part in parts], axis="columns")
        self.table = self._with_speedup(counts.index.to_frame(index=False).join(table).copy())
        # A sweep of how many nodes there are also changes the workers, which are then no axis.
        self.derived = ["workers"] if self._determine_workers(list(swept)) else []
        self._groups += [[key, "workers"] for key in swept if self._determine_workers([key])]

    def _determine_workers(self, keys: list[str]) -> bool:
        """Tell whether the number of workers varies, and follows from the values of some keys."""
        if not keys or self.is_fog or not varying(self.table, ["workers"]):
            return False
        return bool((self.table.groupby(keys, dropna=False)["workers"].nunique() == 1).all())

    def _with_speedup(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add each case's speed-up over the case that differs only in having the fewest workers."""
        series = table.groupby(self.keys[:-1], dropna=False, sort=False).ngroup()
        table = table.assign(series=series).sort_values(["series", self.size], ignore_index=True)
        if "makespan_s" not in table:
            return table.drop(columns="series")
        batches = table[table["makespan_s"] > 0]
        if "offered_load" in table:
            batches = batches[batches["offered_load"].isna()]
        base = batches.groupby("series")[["workers", "makespan_s"]].transform("first")
        return table.drop(columns="series").assign(
            speedup=base["makespan_s"] / batches["makespan_s"], speedup_base=base["workers"]
        )

    def column(self, name: str) -> str:
        """Return the column that a user means by a name, in the first folder that has it."""
        meant = (experiment.column(name) for experiment in self.experiments)
        return next((column for column in meant if column in self.table), name)

    def of(self, experiment: Experiment) -> pd.DataFrame:
        """Return an experiment's rows of `table`."""
        return self.table[self.table["folder"] == experiment.folder]

    def panels(self, metric: str) -> Iterator[tuple[pd.DataFrame, str, list[str]]]:
        """Yield each scenario's cases, the setting to plot a metric against, and the other keys."""
        if metric not in self.table:
            return
        for _, rows in split(to_show(self.table, metric), ["scenario"]):
            if rows[metric].isna().all():
                continue
            x = (self.axes(rows, self.settings) or self.settings)[-1]
            if rows[x].isna().any():
                x = self.settings[-1]
            rows = self.once(rows, but=[x])
            yield rows, x, self.line_keys(rows, x)

    def tied_to(self, key: str) -> list[str]:
        """Return the other keys that a sweep moved together with this one."""
        tied = (other for group in self._groups if key in group for other in group)
        return [other for other in dict.fromkeys(tied) if other != key]

    def followers(self, rows: pd.DataFrame, key: str) -> list[str]:
        """Return those of the tied keys that have one value for each value of this one."""
        return [
            other
            for other in self.tied_to(key)
            if (rows.groupby([*ORIGIN, key])[other].nunique() <= 1).all()
        ]

    def axes(self, rows: pd.DataFrame, settings: Sequence[str]) -> list[str]:
        """Return the settings that vary. Of tied keys, only the one with the most values counts."""
        changing = varying(rows, [key for key in settings if key not in self.derived])
        left: list[str] = []
        for key in sorted(changing, key=lambda key: -rows[key].nunique()):
            if not set(self.tied_to(key)) & set(left):
                left.append(key)
        return [key for key in changing if key in left]

    def line_keys(self, rows: pd.DataFrame, x: str) -> list[str]:
        """Return the keys that tell lines apart. Folders that differ only in `x` share a line."""
        along = [x, *self.followers(rows, x), *self.derived]
        keys = [key for key in self.keys if key not in along]
        shared = [key for key in keys if key not in ("tag", "scenario")]
        if self._are_one_sweep and x in self.settings and not rows.duplicated([*shared, x]).any():
            return [key for key in keys if key in shared or not varying(rows, [key])]
        return keys

    def once(self, rows: pd.DataFrame, but: Sequence[str] = ()) -> pd.DataFrame:
        """Merge the cases that differ only in parameters that their policy does not take."""
        for experiment in self.experiments:
            for policy, keys in experiment.results.manifest.get("ignored", {}).items():
                own = (rows["folder"] == experiment.folder) & (rows["policy"] == policy)
                rows = rows.assign(**{key: rows[key].mask(own) for key in keys if key not in but})
        return rows.drop_duplicates(["folder", *self.keys, *{"run_id"}.intersection(rows)])

    def grid(self, experiment: Experiment, metrics: Sequence[str]) -> Grid:
        """Tabulate an experiment's cases, with those of the metrics that it has."""
        rows = self.once(self.of(experiment))
        settings = experiment.settings[:-1]
        changing = varying(rows, settings)
        names = [describe(row) for row in rows[changing].to_dict("records")]
        averaged, made = rows["runs"] - rows.get("empty", 0), rows["runs"] + rows["failed"]
        counts = [
            f"{n} of {of}" if n < of else str(n) for n, of in zip(averaged, made, strict=True)
        ]
        columns = [["Case", *names]] if changing else []
        columns += [[heading(self.size), *map(str, rows[self.size])], ["Runs", *counts]]
        asked = [name for name in metrics if name in rows]
        shown = [name for name in self.with_shares(asked) if rows[name].notna().any()]
        shares, place = {name: share_lost(self.table, name) for name in shown}, {}
        for name in shown:
            place[name] = len(columns)
            columns.append([heading(name), *with_intervals(rows, name)])
            if has_interval(rows, name):
                spans = (span(row, name) for row in rows.to_dict("records"))
                columns.append([f"{heading(name)}, {PERCENT} for a real run", *spans])
        fixed = describe({key: rows[key].iloc[0] for key in settings if key not in changing})
        header, *lines = map(list, zip(*columns, strict=True))
        return Grid(
            ": ".join(filter(None, [experiment.label, fixed])),
            header,
            lines,
            labels=int(bool(changing)),
            keys=1,
            beside={place[name]: place[share] for name, share in shares.items() if share in place},
        )

    def with_shares(self, metrics: Sequence[str]) -> list[str]:
        """Put the share of work done after the first metric that must be read with it."""
        outcomes = [*self.metrics, "speedup"]
        pairs = [(m, share_lost(self.table, m) if m in outcomes else None) for m in metrics]
        return list(dict.fromkeys(name for pair in pairs for name in pair if name))


def title_of(experiment: Experiment, runs: pd.DataFrame) -> str:
    """Name the first of some runs by its policy, and by the settings that vary."""
    keys = dict.fromkeys(["policy", *varying(experiment.runs, experiment.settings)])
    return f"{experiment.label}: {describe(runs.iloc[0][list(keys)].to_dict())}"


def check_metric(role: str, name: str, known: Sequence[str]) -> None:
    """Refuse a name that is none of the known metrics. `role` is the option that gave it."""
    if name not in known:
        raise InputError(f"{role}: the runs have no metric {name!r}. {suggestion(name, known)}")


def share_lost(rows: pd.DataFrame, metric: str) -> str | None:
    """Return the share of work done to show beside a metric, if any of the rows lost some work.

    A delay or a response time gets the share of its own work, if some of that was lost. Any other
    metric, such as energy, gets the lowest share.
    """
    columns = [str(name) for name in rows]
    own = share_beside(metric, columns)
    lost = [name for name in shares_done(columns) if (rows[name] < 1).any()]
    if not own or not lost:
        return None
    is_common = not metric.endswith(("_delay_s", "_response_s"))
    return own if own in lost and not is_common else min(lost, key=lambda name: rows[name].min())


def share_late(rows: pd.DataFrame, metric: str) -> str | None:
    """Return the success rate to show beside a metric, if work was late and the rows differ in it.

    A delay or a response time gets the rate of its own work, if that is such a rate. Any other
    metric gets the rate in which the rows differ most, and that of workflows before their tasks'.
    """
    columns = [str(name) for name in rows]
    if not (own := share_beside(metric, columns)):
        return None
    spreads = {
        done: rows[rate].max() - rows[rate].min()
        for done in shares_done(columns)
        if (rate := rate_in_time(done)) in rows and (rows[rate] < rows[done] - _SAME).any()
    }
    if not (unlike := [done for done in spreads if spreads[done] > _SAME]):
        return None
    is_own = metric.endswith(("_delay_s", "_response_s")) or own == "workflow_completion_rate"
    return rate_in_time(own if own in unlike and is_own else max(unlike, key=spreads.__getitem__))


def to_show(rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return the rows that have a metric, and those that lack it because they lost their work."""
    share = share_lost(rows, metric)
    return rows[rows[metric].notna() | (rows[share] < 1 if share else False)]


def with_intervals(rows: pd.DataFrame, metric: str) -> Iterator[str]:
    """Write each mean ± its margin, or with the interval's ends where those would cross a bound."""
    margins = rows.get(f"ci95_{metric}", [math.nan] * len(rows))
    for mean, half_width in zip(rows[metric], margins, strict=True):
        low, high = bounds(metric, mean, half_width)
        if high - low < 2 * half_width - 1e-9 and is_share(metric):
            yield Rounded(f"{number(mean)} ({brief(low)} to {brief(high)})", mean, low, high)
        else:
            yield plus_minus(mean, half_width)
