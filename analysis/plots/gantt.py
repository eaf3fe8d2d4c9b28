"""A Gantt chart of one run: where each task spent its time, worker by worker."""

import math
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import ArrayLike

from watsapi.analysis.accuracy.phases import COLD, TIMES
from watsapi.analysis.plots.canvas import Drawing, house_style, new_plot
from watsapi.analysis.plots.phases import LOOKS
from watsapi.analysis.text.numbers import brief
from watsapi.analysis.text.settings import natural_order
from watsapi.wording import counted

MOST_WORKERS = 16
MOST_LANES = 40
MOST_ATTEMPTS = 500

# How each of the phases looks. Heights are in lanes.
_PHASES = (
    ("waiting at the scheduler", "#e4e4e4", "none"),
    ("transfer", "#b34700", "#b34700"),
    ("queued on the worker", "#f2c14e", "none"),
    ("compute", "#6fa8d6", "#17405f"),
    ("return", "#111111", "#111111"),
)
_COLD_LABELS = ("pulling an image", "starting a container")
_MARKS: tuple[dict[str, Any], ...] = (
    {"facecolor": "none", "edgecolor": "#1d5c3f", "hatch": "...."},
    {"facecolor": "white", "edgecolor": "#17405f", "hatch": "////"},
)
_STRIP = 0.3
_GAP = 0.5


def widths(attempts: pd.DataFrame) -> "pd.Series[int]":
    """Return how many lanes each attempt takes: one for each core, up to half of all."""
    return (
        attempts.reindex(columns=["cores"])["cores"]
        .fillna(1)
        .clip(upper=MOST_LANES // 2)
        .astype(int)
    )


def lanes(attempts: pd.DataFrame) -> "pd.Series[int]":
    """Give each of a worker's attempts the lowest lanes that are free when it starts."""
    ran = attempts.dropna(subset=["start_s", "finish_s"]).sort_values(["start_s", "finish_s"])
    busy_until: dict[int, float] = {}
    chosen = []
    for start, finish, width in zip(ran["start_s"], ran["finish_s"], widths(ran), strict=True):
        free = (
            n
            for n in count()
            if all(busy_until.get(n + i, start) <= start + 1e-9 for i in range(width))
        )
        chosen.append(next(free))
        busy_until |= dict.fromkeys(range(chosen[-1], chosen[-1] + width), finish)
    return pd.Series(chosen, ran.index, int).reindex(attempts.index, fill_value=0)


@house_style()
def gantt_figure(
    attempts: pd.DataFrame, title: str, pauses: pd.DataFrame | None = None
) -> tuple[Drawing, str]:
    """Draw a run's attempts, of which some have a worker. Say what had to be left out."""
    placed = attempts.dropna(subset=["worker"])
    shown, cut = _excerpt(placed)
    depths = (shown["lane"] + widths(shown)).groupby(shown["worker"], sort=False).max()
    heights = depths + 4 * _STRIP + _GAP
    tops = heights.cumsum() - heights
    top, depth = (shown["worker"].map(column).to_numpy(float) for column in (tops, depths))

    height = heights.sum()
    figure, axes = new_plot(max(2.2, 1 + 0.14 * height), max(1.5, 0.7 + 0.09 * height), title=title)
    lane_top = top + 3 * _STRIP + shown["lane"].to_numpy()
    rows = [top, top + _STRIP, top + 2 * _STRIP, lane_top, top + 3 * _STRIP + depth]
    for index, (name, fill, edge) in enumerate(_PHASES):
        spans = shown[TIMES[index : index + 2]].to_numpy(float, copy=True)
        if "end_s" in shown:  # A lost attempt's last phase lasts until it is lost.
            spans[:, 1] = np.fmin(spans[:, 1], shown["end_s"])
        outline = _bars(spans, rows[index], widths(shown) if name == "compute" else _STRIP)
        patch = PathPatch(outline, facecolor=fill, edgecolor=edge, linewidth=0.4)
        figure.entries.append((axes.add_artist(patch), name))
    mark_cold_starts(figure, shown, rows[2] - _STRIP / 2, 1.5 * _STRIP)
    mark_copies_and_pauses(figure, shown.assign(top=lane_top, height=widths(shown)), pauses)
    last = shown.filter([*TIMES, "end_s"]).max(axis="columns")
    end, whole = min(cut, 1.01 * last.max()), placed.filter([*TIMES, "end_s"]).max().max()
    if (lost := ((shown["status"] != "completed") & (last <= end)).to_numpy()).any():
        (marks,) = axes.plot(last[lost], lane_top[lost] + 0.5, "kx", clip_on=False)
        figure.entries.append((marks, "attempt not completed"))
    axes.set_xlim(0, end or 1)
    figure.add_omission(len(depths), placed["worker"].nunique(), "workers")
    note_cut(figure, end, whole)
    axes.set_yticks(tops + 3 * _STRIP + depths / 2, map(str, depths.index))
    axes.set(xlabel="Time since the run began (s)", ylabel="Worker", ylim=(height, -_GAP))
    axes.grid(axis="x")
    figure.add_legend()
    return figure, _omissions(attempts, placed, shown)


def mark_cold_starts(figure: Drawing, shown: pd.DataFrame, tops: np.ndarray, height: float) -> None:
    """Draw each attempt's pull and then its container's start, from when it was delivered."""
    waits = shown.reindex(columns=["delivered_s", *COLD.values()]).to_numpy(float).cumsum(axis=1)
    for index, (phase, label) in enumerate(zip(COLD, _COLD_LABELS, strict=True)):
        spans = waits[:, index : index + 2]
        if (spans[:, 1] > spans[:, 0]).any():
            patch = PathPatch(_bars(spans, tops, height), color=LOOKS[phase][0], linewidth=0.4)
            figure.entries.append((figure.axes[0].add_artist(patch), label))


def mark_copies_and_pauses(
    figure: Drawing, shown: pd.DataFrame, pauses: pd.DataFrame | None
) -> None:
    """Draw over the bars of computing, each of which has its `top` and its `height`."""
    copies = shown[shown.reindex(columns=["is_copy"])["is_copy"] == 1]
    marks = {
        "compute, by a copy": copies.assign(end_s=copies.filter(["finish_s", "end_s"]).min(axis=1))
    }
    if pauses is not None and len(pauses):
        marks["pre-empted"] = pauses.merge(shown[["task", "attempt", "top", "height"]])
    for (name, rows), look in zip(marks.items(), _MARKS, strict=False):
        if len(rows):
            spans, tops = rows[["start_s", "end_s"]].to_numpy(float), rows["top"].to_numpy(float)
            patch = PathPatch(_bars(spans, tops, rows["height"]), linewidth=0.4, **look)
            figure.entries.append((figure.axes[0].add_artist(patch), name))


def note_cut(figure: Drawing, end: float, whole: float) -> None:
    if end < whole:
        figure.add_note(f"Only the first {brief(end)} s of {brief(whole)} s are shown.")


def earliest(attempts: pd.DataFrame, most: int) -> tuple[pd.DataFrame, float]:
    """Return the attempts that began first, and the time up to which they are all there are.

    A chart ends there, or workers would seem idle while they ran the attempts that are left out.
    """
    began = attempts.filter(["start_s", "end_s", "dispatch_s"]).bfill(axis="columns").iloc[:, 0]
    began = began.sort_values(kind="stable")
    rows = attempts.loc[began.index[:most]]
    if len(began) <= most or pd.isna(began.iloc[most]):
        return rows, math.inf
    return rows, float(np.fmax(began.iloc[most], rows["finish_s"].min()))


def _excerpt(placed: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    """Return the earliest attempts on the first workers, with lanes, and where the chart ends."""
    names = sorted(placed["worker"].unique(), key=natural_order)[:MOST_WORKERS]
    rows, cut = earliest(placed[placed["worker"].isin(names)], MOST_ATTEMPTS)
    kept: list[pd.DataFrame] = []
    room = MOST_LANES
    for name in names:
        own = rows[rows["worker"] == name]
        if room > 0 and not own.empty:
            own = own.assign(lane=lanes(own))
            kept.append(own[own["lane"] < room])
            room -= (own["lane"] + widths(own)).max()
    return pd.concat(kept), cut


def _bars(spans: np.ndarray, tops: np.ndarray, height: ArrayLike) -> Path:
    """Return one path for all the bars, which makes a far smaller file than a path for each."""
    happened = spans[:, 1] > spans[:, 0]
    x = spans[happened][:, [0, 1, 1, 0]]
    y = tops[happened, None] + np.broadcast_to(height, tops.shape)[happened, None] * [0, 0, 1, 1]
    return Path.make_compound_path_from_polys(np.stack([x, y], axis=-1))


def _omissions(attempts: pd.DataFrame, placed: pd.DataFrame, shown: pd.DataFrame) -> str:
    sentences = []
    if len(shown) < len(placed):
        sentences.append(
            f"Only a part is shown: {len(shown):,} of {counted(len(placed), 'attempt')}, the "
            f"earliest on {shown['worker'].nunique()} of "
            f"{counted(placed['worker'].nunique(), 'worker')}."
        )
    if unplaced := len(attempts) - len(placed):
        sentences.append(f"Not drawn: {counted(unplaced, 'task')} that never had a worker.")
    return " ".join(sentences)
