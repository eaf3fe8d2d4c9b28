"""Power, speed and charge over a run, and energy by node and by what it went into."""

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.plots.canvas import Drawing, house_style, line_style, new_plot, stack_bars
from watsapi.analysis.plots.records import records_by
from watsapi.analysis.plots.scales import spell_units
from watsapi.analysis.text.numbers import time_unit
from watsapi.analysis.text.settings import natural_order
from watsapi.errors import InputError
from watsapi.results.energy import USES, energy_by_use
from watsapi.results.layout import POWER
from watsapi.results.reading import Results

POINTS, MOST_NODES = 200, 24
_NO_POWER = "kind: no node has power figures. Give idle_power and busy_power."
_USES = dict(zip(USES, ["computing", "idling", "booting", "off or down", "network"], strict=True))
_LOOKS = {
    "computing": ("#0072b2", ""),
    "idling": ("#c9d7e4", ".."),
    "booting": ("#d55e00", "//"),
    "off or down": ("#777777", "xx"),
    "network": ("#009e73", "\\\\"),
}


@house_style()
def power_figure(cases: Cases, by: str = "policy") -> Drawing:
    """Draw the nodes together, as means over slices of each case's first run."""
    figure, lines = Drawing(5.5, in_column=3.8), []
    for name, rows in records_by(
        cases, by, _first_run, figure, within=("node",), metric="energy_j"
    ):
        if len(rows):
            lines.append((name, rows, _over_time(rows)))
    if not lines:
        raise InputError(_NO_POWER)
    shown = [
        label
        for label in dict.fromkeys(label for *_, table in lines for label in table)
        if label == "Power (W)" or _varies(pd.concat([table for *_, table in lines])[label])
    ]
    figure.set_figheight(1 + 1.3 * len(shown))
    figure.column_height = 0.9 + 0.8 * len(shown)
    panels = figure.subplots(len(shown), sharex=True, squeeze=False).ravel()
    unit, seconds = time_unit(max(rows["time_s"].max() for _, rows, _ in lines))
    for index, (name, _, table) in enumerate(lines):
        look = line_style(figure.series[name], markevery=(3 * index, POINTS // 8), linewidth=0.9)
        for axes, label in zip(panels, shown, strict=True):
            axes.plot(table.index / seconds, table.reindex(columns=shown)[label], **look)
        figure.entries.append((Line2D([], [], **look), name))
    for axes, label in zip(panels, shown, strict=True):
        axes.set(ylabel=label, ylim=(0, 1.08 * axes.dataLim.y1 or 1))
        axes.grid()
    panels[-1].set(xlabel=f"Time since the run began ({unit})", xlim=(0, None))
    figure.add_legend()
    return figure


@house_style()
def energy_figure(cases: Cases, by: str = "policy") -> Drawing:
    """Stack the energy of each case's first run, or with `by` as "node" of each of its nodes."""
    figure, _ = new_plot(3.8, in_column=2.6)
    found = records_by(cases, by, _first_run, figure, within=("node",), metric="energy_j")
    sums = {name: energy_by_use(rows)[list(USES)].sum() for name, rows in found if len(rows)}
    if not sums:
        raise InputError(_NO_POWER)
    return _stacked(figure, pd.DataFrame(sums).T)


@house_style()
def node_energy_figure(power: pd.DataFrame, title: str) -> Drawing:
    """Stack the energy of one run's nodes, or of those that used the most."""
    figure, _ = new_plot(3.8, in_column=2.6, title=title)
    nodes = energy_by_use(power).set_index("node").query("energy_j > 0")
    figure.add_omission(MOST_NODES, len(nodes), "nodes, those that used the most,")
    names = sorted(nodes["energy_j"].nlargest(MOST_NODES).index, key=natural_order)
    return _stacked(figure, nodes.loc[names, list(USES)])


def _stacked(figure: Drawing, joules: pd.DataFrame) -> Drawing:
    axes, most = figure.axes[0], joules.sum(axis="columns").max()
    parts = joules.loc[:, (joules > 1e-9 * most).any()].rename(columns=_USES)
    looks = [_LOOKS[str(name)] for name in parts]
    figure.entries = stack_bars(axes, np.arange(len(parts)), parts, looks)[::-1]
    axes.set_xticks(range(len(parts)), parts.index)
    axes.set(ylabel="Energy (J)", ylim=(0, 1.05 * most or 1))
    spell_units(axes.yaxis, "energy_j")
    axes.grid(axis="y")
    figure.add_legend()
    return figure


def _first_run(results: Results, runs: pd.DataFrame) -> pd.DataFrame:
    return results.table(POWER, runs["run_id"].head(1).tolist())


def _varies(values: "pd.Series[float]") -> bool:
    return bool(values.notna().any()) and not np.isclose(values.min(), values.max(), atol=1e-6)


def _over_time(rows: pd.DataFrame) -> pd.DataFrame:
    """Return a column for each panel, by the middle of each slice of time."""
    edges = np.linspace(0, rows["time_s"].max(), POINTS + 1)
    times = np.append(rows["time_s"], rows["time_s"] + rows["duration_s"])
    order = np.argsort(times, kind="stable")

    def total(values: "pd.Series[float] | pd.Series[bool]") -> np.ndarray:
        steps = values.astype(float).fillna(0).to_numpy()
        level = np.append(steps, -steps)[order].cumsum()[:-1]
        integral = np.append(0, np.cumsum(level * np.diff(times[order])))
        return np.asarray(np.diff(np.interp(edges, times[order], integral)) / np.diff(edges))

    def mean(values: "pd.Series[float]") -> np.ndarray:
        count = total(values.notna())
        return np.asarray(total(values) / np.where(count > 1e-6, count, np.nan))

    is_on = rows["state"].eq("on") & (rows["speed"] > 0)
    charges = [
        np.interp(edges[1:], own["time_s"], own["charge"])
        for _, own in rows.dropna(subset="charge").groupby("node")
    ]
    table = {
        "Power (W)": total(rows["watts"]),
        "From the\nsun (W)": total(rows["solar_watts"]),
        "Nodes on": total(is_on),
        "Mean speed\n(% of top)": 100 * mean(rows["pace"].where(is_on)),
        **({"Mean charge\n(%)": 100 * np.mean(charges, axis=0)} if charges else {}),
    }
    return pd.DataFrame(table, index=(edges[1:] + edges[:-1]) / 2)
