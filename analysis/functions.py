"""Cold starts, containers and idle memory, for the busiest functions of a run and for the rest."""

from collections.abc import Sequence

import pandas as pd

from watsapi.analysis.text.grids import Grid
from watsapi.analysis.text.headings import heading
from watsapi.analysis.text.numbers import number
from watsapi.results import metrics
from watsapi.results.layout import CONTAINERS
from watsapi.results.outcomes import as_columns, outcomes_of
from watsapi.results.reading import Results

METRICS = ["cold_start_rate", "mean_containers", "idle_memory_bytes"]
MOST_FUNCTIONS = 8
NO_CONTAINERS = "kind: no run has containers. Give a workload or a fog's module a container."


def container_metrics(runs: pd.DataFrame) -> list[str]:
    """Return the metrics that some runs have of their containers, if they had any."""
    if not runs.filter(["mean_containers"]).any(axis=None):
        return []
    has_memory = runs.filter(["idle_memory_bytes"]).any(axis=None)
    return [name for name in METRICS[: 2 + int(has_memory)] if name in runs]


def first_with_containers(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the first of some runs that had a container, as a table of one row or none."""
    return runs[runs.reindex(columns=["mean_containers"])["mean_containers"] > 0].head(1)


def with_names(rows: pd.DataFrame) -> pd.DataFrame:
    """Give a name to the calls and the containers of a workload that has none."""
    names = rows["application"].fillna("")
    return rows.assign(application=names.mask(names == "", "workload"))


def by_function(results: Results, runs: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each `application` that had containers in the first run with any.

    Of its `calls` past the warm-up, `started` got a container. A fog's modules have no calls.
    """
    run = first_with_containers(runs)
    if run.empty:
        return pd.DataFrame()
    ids = run["run_id"].tolist()
    lives = with_names(results.table(CONTAINERS, ids))
    window = (lives["end_s"] - lives["created_s"]).sum() / run["mean_containers"].iloc[0]
    rows = {
        name: metrics.of_containers(as_columns(own), window)
        for name, own in lives.groupby("application")[["created_s", "end_s", "idle_s", "ram_bytes"]]
    }
    if run["tasks"].iloc[0] > 0:
        tasks = with_names(outcomes_of(results, ids))
        for name, own in tasks.groupby("application")[["cold", "start_s", "finish_s"]]:
            if name in rows:
                rows[name]["cold_start_rate"] = metrics.cold_start_rate(as_columns(own))
                rows[name] |= {"calls": len(own), "started": own["start_s"].count()}
    table = pd.DataFrame.from_dict(rows, "index").reindex(columns=["calls", "started", *METRICS])
    return table.rename_axis("application").reset_index()


def busiest(tables: Sequence[pd.DataFrame]) -> list[str]:
    """Name the functions with the most calls, or else with the most containers.

    If only one would be left for the row of others, it is named too.
    """
    sums = pd.concat(tables).groupby("application")[["calls", "mean_containers"]].sum()
    names = sums.sort_values(["calls", "mean_containers"], ascending=False, kind="stable").index
    return list(names[: MOST_FUNCTIONS + (len(names) == MOST_FUNCTIONS + 1)])


def with_others(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Return a row for each name and, if there are other functions, a last one with their sums."""
    table = table.set_index("application").assign(functions=1)
    named, rest = table.reindex(names), table.drop(index=names, errors="ignore")
    if rest.empty:
        return named
    sums = rest.sum(min_count=1)
    cold = (rest["cold_start_rate"] * rest["started"]).sum()
    sums["cold_start_rate"] = cold / sums["started"] if sums["started"] > 0 else float("nan")
    return pd.concat([named, sums.to_frame(f"{len(rest):,} others").T])


def function_grid(table: pd.DataFrame, title: str) -> Grid:
    """Tabulate one run's busiest functions, and the others together."""
    shown = with_others(table, busiest([table]))[["calls", *METRICS]].dropna(axis=1, how="all")
    rows = [[str(name), *map(number, row)] for name, row in shown.iterrows()]
    return Grid(title, ["Function", *map(heading, shown.columns)], rows)
