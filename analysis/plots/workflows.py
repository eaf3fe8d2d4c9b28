"""A Gantt chart of workflows, with their transfers and the critical path as it was run."""

import pandas as pd
from matplotlib.collections import LineCollection

from watsapi.analysis.plots.canvas import Drawing, house_style, new_plot
from watsapi.analysis.plots.gantt import (
    MOST_LANES,
    earliest,
    lanes,
    mark_cold_starts,
    mark_copies_and_pauses,
    note_cut,
    widths,
)
from watsapi.analysis.text.settings import natural_order
from watsapi.wording import counted

MOST_TASKS, MOST_NAMED = 500, 40


def critical_path(tasks: pd.DataFrame, edges: pd.DataFrame) -> list[int]:
    """Go back from the task that finished last, through the parent that finished last."""
    finishes, parents = tasks["finish_s"].to_dict(), edges.groupby("task")["parent"].agg(list)
    path = [max(finishes, key=finishes.__getitem__)]
    while known := [parent for parent in parents.get(path[-1], []) if parent in finishes]:
        path.append(max(known, key=finishes.__getitem__))
    return [int(str(task)) for task in path]


@house_style()
def workflow_figure(
    outcomes: pd.DataFrame, edges: pd.DataFrame, title: str, pauses: pd.DataFrame | None = None
) -> Drawing:
    """Draw a run's completed tasks, or the first of them, by the attempts that counted."""
    done = outcomes[outcomes["done"]].set_index("task")
    path = critical_path(done, edges)
    shown, cut = earliest(done, MOST_TASKS)
    end = min(cut, 1.01 * done["return_s"].max()) or 1
    rows, ticks, top = pd.Series(0.0, shown.index), {}, 0
    for name in sorted(shown["worker"].unique(), key=natural_order):
        own = lanes(shown[shown["worker"] == name])
        last = own + widths(shown).loc[own.index] - 1
        rows.update(top + (own + last) / 2)
        ticks[name] = top + last.max() / 2
        top += last.max() + 2
    shown, edges = shown.assign(row=rows, height=widths(shown) - 0.2), edges.drop(columns="run_id")
    height = min(top, MOST_LANES)
    figure, axes = new_plot(1.6 + 0.2 * height, 0.9 + 0.13 * height, title=title)
    is_critical = shown.index.isin(path)
    for part, colour, label in [
        (shown[~is_critical], "#b9d5ec", "computing"),
        (shown[is_critical], "#f2a35e", "on the critical path"),
    ]:
        if len(part):
            lengths = part["finish_s"] - part["start_s"]
            bars = axes.barh(
                part["row"],
                lengths,
                part["height"],
                part["start_s"],
                color=colour,
                ec="0.3",
                lw=0.4,
            )
            figure.entries.append((bars[0], label))
            if len(shown) <= MOST_NAMED:
                texts = axes.bar_label(bars, part["name"].fillna(""), label_type="center", size=7)
                figure.bounds |= dict(zip(texts, lengths, strict=True))
    tops = shown["row"] - shown["height"] / 2
    mark_cold_starts(figure, shown, tops.to_numpy(float), 0.25)
    mark_copies_and_pauses(figure, shown.assign(top=tops).reset_index(), pauses)
    ends = edges.join(shown, on="parent", how="inner")
    ends = ends.join(shown.add_suffix("_to"), on="task", how="inner")
    ends = ends[(ends["worker"] != ends["worker_to"]) & (ends["bytes"] > 0)]
    if len(ends):
        points = ends[["finish_s", "row", "delivered_s_to", "row_to"]].to_numpy(float)
        alpha = max(0.15, min(1, 30 / len(ends)))
        drawn = LineCollection(list(points.reshape(-1, 2, 2)), color="0.2", lw=0.6, alpha=alpha)
        figure.entries.append((axes.add_collection(drawn), "data between workers"))
    axes.set_yticks(list(ticks.values()), list(ticks))
    axes.set(xlabel="Time since the run began (s)", ylim=(top - 1, -1))
    axes.set_xlim(0, end)
    note_cut(figure, end, done["return_s"].max())
    if lost := len(outcomes) - len(done):
        figure.add_note(f"Not drawn: {counted(lost, 'task')} that never completed.")
    axes.grid(axis="x")
    figure.add_legend()
    return figure
