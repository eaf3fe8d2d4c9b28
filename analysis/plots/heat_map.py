"""A metric over two swept keys."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from watsapi.analysis.comparing.cases import Cases, check_metric, share_late, share_lost
from watsapi.analysis.experiments import split, varying
from watsapi.analysis.plots.canvas import Drawing, house_style, new_panels
from watsapi.analysis.plots.scales import spell_units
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
    rate = share_late(rows, metric)
    low, high = rows[metric].min(), rows[metric].max()
    for axes, (settings, own) in zip(panels, shown, strict=True):
        cells, *shares = (
            own.assign(cell=own[name] if name else 1.0)
            .pivot(index=y, columns=x, values="cell")
            .reindex(index=in_order(own, [y])[y].unique(), columns=in_order(own, [x])[x].unique())
            for name in (metric, share, rate)
        )
        image = axes.imshow(cells, "viridis", vmin=low, vmax=high, origin="lower", aspect="auto")
        done, in_time = (table.to_numpy(float) for table in shares)
        _label_cells(figure, axes, cells.to_numpy(float), done, in_time, (low + high) / 2)
        axes.set_xticks(range(len(cells.columns)), map(readable, cells.columns))
        axes.set_yticks(range(len(cells.index)), map(readable, cells.index))
        axes.set(xlabel=heading_of(rows[x]), ylabel=heading_of(rows[y]))
        axes.set_title(describe(settings), loc="left")
    bar = figure.colorbar(image, ax=panels, label=heading(metric), aspect=30)
    spell_units(bar.ax.yaxis, metric)
    figure.add_omission(len(shown), len(groups), "panels")
    if share:
        span = _span(rows.loc[rows[share] < 1, share])
        figure.add_note(f"A cross marks a case that did only {span} of its work.")
    if rate:
        span = _span(rows.loc[rows[rate] < (rows[share] if share else 1), rate])
        figure.add_note(f"A dot marks a case that was late, with only {span} in time.")
    return figure


def _span(shares: "pd.Series[float]") -> str:
    return " to ".join(dict.fromkeys(map(whole_percent, (shares.min(), shares.max()))))


def _label_cells(
    figure: Drawing,
    axes: Axes,
    cells: np.ndarray,
    done: np.ndarray,
    in_time: np.ndarray,
    middle: float,
) -> None:
    """Write each value and, where work was lost or late, mark the cell and add the share."""
    look: dict[str, Any] = {"color": "white", "markeredgecolor": "black", "markeredgewidth": 0.5}
    for marker, shift, is_marked in ("X", -0.38, done < 1), ("o", 0.38, in_time < done):
        rows, columns = np.nonzero(is_marked)
        if len(rows):
            axes.plot(
                columns + shift, rows + 0.32, marker, scalex=False, scaley=False, ms=5, **look
            )
    for (row, column), value in np.ndenumerate(cells) if cells.size <= MOST_LABELLED_CELLS else ():
        share, ink = float(done[row, column]), "white" if value < middle else "black"
        label = brief(value) + (f"\n{whole_percent(share)} done" if share < 1 else "")
        if (timely := float(in_time[row, column])) < share:
            label += f"\n{whole_percent(timely)} in time"
        text = axes.text(column, row, label, ha="center", va="center", color=ink, size=8)
        figure.bounds[text] = 1
