"""A metric over two swept keys."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from watsapi.analysis.comparing.cases import Cases, check_metric, share_lost
from watsapi.analysis.experiments import split, varying
from watsapi.analysis.plots.canvas import Drawing, house_style, new_panels
from watsapi.analysis.quantities import in_order
from watsapi.analysis.text.headings import heading, heading_of
from watsapi.analysis.text.numbers import brief, whole_percent
from watsapi.analysis.text.settings import describe, readable
from watsapi.errors import InputError

MOST_PANELS, MOST_LABELLED_CELLS = 9, 64


@house_style()
def heat_map(cases: Cases, x: str, y: str, metric: str) -> Drawing:
    """Draw a panel for each value of the other settings, on one scale of colours."""
    swept = varying(cases.table, cases.settings)
    if x == y or not {x, y} <= set(swept) or y in cases.tied_to(x):
        given = ", ".join(cases.axes(cases.table, swept)) or "none"
        raise InputError(
            f"x and by: a heat map needs two keys that vary, and not together. Here those are: "
            f"{given}."
        )
    check_metric("y", metric, cases.metrics)
    rows = cases.once(cases.table, but=[x, y])
    along = [y, *cases.followers(rows, y)]
    keys = [key for key in cases.line_keys(rows, x) if key not in along]
    groups = list(split(rows, varying(rows, keys)))
    shown, share = groups[:MOST_PANELS], share_lost(rows, metric)
    figure, panels = new_panels(len(shown), 2.8, 3.2, in_column=2.0, share_y=False)
    low, high = rows[metric].min(), rows[metric].max()
    for axes, (settings, own) in zip(panels, shown, strict=True):
        cells, done = (
            own.assign(cell=own[name] if name else 1.0)
            .pivot(index=y, columns=x, values="cell")
            .reindex(index=in_order(own, [y])[y].unique(), columns=in_order(own, [x])[x].unique())
            for name in (metric, share)
        )
        image = axes.imshow(cells, "viridis", vmin=low, vmax=high, origin="lower", aspect="auto")
        _label_cells(figure, axes, cells.to_numpy(float), done.to_numpy(float), (low + high) / 2)
        axes.set_xticks(range(len(cells.columns)), map(readable, cells.columns))
        axes.set_yticks(range(len(cells.index)), map(readable, cells.index))
        axes.set(xlabel=heading_of(rows[x]), ylabel=heading_of(rows[y]))
        axes.set_title(describe(settings), loc="left")
    figure.colorbar(image, ax=panels, label=heading(metric), aspect=30)
    figure.add_omission(len(shown), len(groups), "panels")
    if share:
        lost = rows.loc[rows[share] < 1, share]
        span = " to ".join(dict.fromkeys(map(whole_percent, (lost.min(), lost.max()))))
        figure.add_note(f"A cross marks a case that did only {span} of its work.")
    return figure


def _label_cells(
    figure: Drawing, axes: Axes, cells: np.ndarray, done: np.ndarray, middle: float
) -> None:
    """Write each value and, where work was lost, mark the cell and add the share that was done."""
    rows, columns = np.nonzero(done < 1)
    look: dict[str, Any] = {"color": "white", "markeredgecolor": "black", "markeredgewidth": 0.5}
    if len(rows):
        axes.plot(columns - 0.38, rows + 0.32, "X", scalex=False, scaley=False, ms=5, **look)
    for (row, column), value in np.ndenumerate(cells) if cells.size <= MOST_LABELLED_CELLS else ():
        share, ink = float(done[row, column]), "white" if value < middle else "black"
        label = brief(value) + (f"\n{whole_percent(share)} done" if share < 1 else "")
        text = axes.text(column, row, label, ha="center", va="center", color=ink, size=8)
        figure.bounds[text] = 1
