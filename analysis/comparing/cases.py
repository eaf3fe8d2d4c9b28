"""The runs of several experiments side by side, and their means per case."""

from collections.abc import Iterator, Sequence

import pandas as pd

from watsapi.analysis.comparing.folders import differing_keys
from watsapi.analysis.display import Grid, describe, heading, number, plus_minus
from watsapi.analysis.experiments import Experiment, split, varying
from watsapi.analysis.intervals import margin

ORIGIN = ["scenario", "source", "tag"]
_BOOKKEEPING = ["run_id", "repetition", "seed"]


class Cases:
    """A case is one combination of an experiment's settings, and its runs are the repetitions.

    `runs` holds the runs that did not fail. In `table`, a metric's column holds its mean, and
    `ci95_` before the name gives the half-width of that mean's interval.
    """

    def __init__(self, experiments: Sequence[Experiment]) -> None:
        self.experiments = experiments
        swept = dict.fromkeys(key for experiment in experiments for key in experiment.swept)
        differences = differing_keys(experiments)
        self._are_one_sweep = len(differences) <= 1
        across = (
            {}
            if not self._are_one_sweep
            else {k: v for k, v in differences.items() if k not in swept}
        )
        swept |= dict.fromkeys(across)
        self.size = experiments[0].settings[-1]
        self.settings = ["policy", "dispatch", *swept, self.size]
        self.keys = [*ORIGIN, *self.settings]
        runs = pd.concat(
            [
                e.runs.assign(
                    tag=e.tag, folder=str(e.results.folder), **{k: v[i] for k, v in across.items()}
                )
                for i, e in enumerate(experiments)
            ],
            ignore_index=True,
        )
        numeric = runs.select_dtypes("number").dropna(axis="columns", how="all")
        self.metrics = [str(name) for name in numeric if name not in (*self.keys, *_BOOKKEEPING)]
        finished = runs["status"] == "completed"
        self.runs = runs[finished]

        runs = runs.assign(runs=finished, failed=~finished)
        runs[self.metrics] = runs[self.metrics].where(finished, axis="index")
        grouped = runs.groupby(["folder", *self.keys], dropna=False, sort=False)
        values = grouped[self.metrics]
        margins = margin(values.sem(), values.count() - 1).add_prefix("ci95_")
        parts = [grouped[["runs", "failed"]].sum(), values.mean(), margins]
        table = pd.concat([part.reset_index(drop=True) for part in parts], axis="columns")
        self.table = self._with_speedup(parts[0].index.to_frame(index=False).join(table))

    def _with_speedup(self, table: pd.DataFrame) -> pd.DataFrame:
        """Divide the makespan on each series' fewest workers by each of its makespans."""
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

    def of(self, experiment: Experiment) -> pd.DataFrame:
        """Return an experiment's rows of `table`."""
        return self.table[self.table["folder"] == str(experiment.results.folder)]

    def panels(self, metric: str) -> Iterator[tuple[pd.DataFrame, str, list[str]]]:
        """Yield each scenario's cases, the setting to plot a metric against, and the other keys."""
        if metric not in self.table:
            return
        for _, rows in split(self.table.dropna(subset=[metric]), ["scenario"]):
            x = (varying(rows, self.settings) or self.settings)[-1]
            if rows[x].isna().any():
                x = self.settings[-1]
            rows = self.once(rows, but=[x])
            yield rows, x, self.line_keys(rows, x)

    def line_keys(self, rows: pd.DataFrame, x: str) -> list[str]:
        """Return what tells lines apart. Folders that differ only along a line share it."""
        keys = [key for key in self.keys if key != x]
        shared = [key for key in keys if key not in ("tag", "scenario")]
        if self._are_one_sweep and x in self.settings and not rows.duplicated([*shared, x]).any():
            return [key for key in keys if key in shared or not varying(rows, [key])]
        return keys

    def once(self, rows: pd.DataFrame, but: Sequence[str] = ()) -> pd.DataFrame:
        """Merge the cases that differ only in parameters that their policy does not take."""
        for experiment in self.experiments:
            for policy, keys in experiment.results.manifest.get("ignored", {}).items():
                own = (rows["folder"] == str(experiment.results.folder)) & (
                    rows["policy"] == policy
                )
                rows = rows.assign(**{key: rows[key].mask(own) for key in keys if key not in but})
        return rows.drop_duplicates(["folder", *self.keys, *{"run_id"}.intersection(rows)])

    def grid(self, experiment: Experiment, metrics: Sequence[str]) -> Grid:
        """Tabulate an experiment's cases, with those of the metrics that it has."""
        rows = self.once(self.of(experiment))
        settings = experiment.settings[:-1]
        changing = varying(rows, settings)
        columns = {"Case": [describe(row) for row in rows[changing].to_dict("records")]}
        columns[heading(self.size)] = [str(size) for size in rows[self.size]]
        columns["Runs"] = [
            f"{runs} of {runs + failed}" if failed else str(runs)
            for runs, failed in zip(rows["runs"], rows["failed"], strict=True)
        ]
        for name in metrics:
            if name in rows and rows[name].notna().any():
                columns[heading(name)] = (
                    list(map(plus_minus, rows[name], rows[f"ci95_{name}"]))
                    if name in self.metrics
                    else list(map(number, rows[name]))
                )
        if not changing:
            del columns["Case"]
        fixed = describe({key: rows[key].iloc[0] for key in settings if key not in changing})
        return Grid(
            ": ".join(filter(None, [experiment.label, fixed])),
            list(columns),
            [list(row) for row in zip(*columns.values(), strict=True)],
            labels=int(bool(changing)),
        )
