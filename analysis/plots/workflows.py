"""A Gantt chart of workflows, with their transfers and the critical path as it was run."""

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from watsapi.analysis.display import natural_order
from watsapi.analysis.plots.canvas import add_legend, house_style, new_figure, wrapped
from watsapi.analysis.plots.gantt import MOST_LANES, lanes

MOST_TASKS, MOST_NAMED = 500, 40


def critical_path(tasks: pd.DataFrame, edges: pd.DataFrame) -> list[int]:
    """Go back from the task that finished last, through the parent that finished last."""
    finishes, parents = tasks["finish_s"].to_dict(), edges.groupby("task")["parent"].agg(list)
    path = [max(finishes, key=finishes.__getitem__)]
    while known := [parent for parent in parents.get(path[-1], []) if parent in finishes]:
        path.append(max(known, key=finishes.__getitem__))
    return [int(str(task)) for task in path]


@house_style()
def workflow_figure(attempts: pd.DataFrame, edges: pd.DataFrame, title: str) -> tuple[Figure, bool]:
    """Draw a run's completed tasks. Tell whether some had to be left out."""
    done = attempts.dropna(subset="return_s").drop_duplicates("task").set_index("task")
    path = critical_path(done, edges)
    shown = done[done.index.isin([*done.nsmallest(MOST_TASKS, "start_s").index, *path])]
    rows, ticks, top = pd.Series(0.0, shown.index), {}, 0
    for name in sorted(shown["worker"].unique(), key=natural_order):
        own = lanes(shown[shown["worker"] == name])
        rows.update((top + own).astype(float))
        ticks[name] = top + own.max() / 2
        top += own.max() + 2
    shown, edges = shown.assign(row=rows), edges.drop(columns="run_id")
    figure = new_figure(1.6 + 0.2 * min(top, MOST_LANES))
    axes = figure.subplots()
    entries: list[tuple[Artist, str]] = []
    is_critical = shown.index.isin(path)
    for part, colour, label in [
        (shown[~is_critical], "#b9d5ec", "computing"),
        (shown[is_critical], "#f2a35e", "on the critical path"),
    ]:
        if len(part):
            widths = part["finish_s"] - part["start_s"]
            bars = axes.barh(
                part["row"], widths, 0.8, part["start_s"], color=colour, ec="0.3", lw=0.4
            )
            entries.append((bars[0], label))
            if len(shown) <= MOST_NAMED:
                names = part["name"].fillna("").where(widths > shown["finish_s"].max() / 14, "")
                axes.bar_label(bars, [wrapped(n, 30) for n in names], label_type="center", size=6)
    ends = edges.join(shown, on="parent", how="inner").join(
        shown, on="task", how="inner", rsuffix="_to"
    )
    ends = ends[(ends["worker"] != ends["worker_to"]) & (ends["bytes"] > 0)]
    if len(ends):
        lines = (
            ends[["finish_s", "row", "delivered_s_to", "row_to"]].to_numpy(float).reshape(-1, 2, 2)
        )
        drawn = LineCollection(
            list(lines), color="0.2", lw=0.6, alpha=max(0.15, min(1, 30 / len(ends)))
        )
        entries.append((axes.add_collection(drawn), "data between workers"))
    axes.set_title(wrapped(title, 80), loc="left")
    axes.set_yticks(list(ticks.values()), [wrapped(name, 28) for name in ticks])
    axes.set(xlabel="Time since the run began (s)", ylim=(top - 1, -1))
    axes.set_xlim(0, 1.01 * done["return_s"].max() or 1)
    axes.grid(axis="x")
    add_legend(axes, entries)
    return figure, len(shown) < len(done)
