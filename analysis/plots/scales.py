"""Axes whose ticks are plain to read: logarithmic ones, and those in bytes or joules."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import EngFormatter, FixedLocator, Locator, LogFormatter, MaxNLocator

from watsapi.analysis.plots.canvas import Drawing
from watsapi.analysis.text.numbers import with_prefix
from watsapi.errors import InputError, suggestion

SCALES = ("linear", "log")
Side = Literal["x", "y"]

# In units of the type's size: a digit's width, and the least gap between the numbers of an axis.
_DIGIT, _GAP = 0.64, 0.8


class _PlainTicks(LogFormatter):
    """Write 0.01 and 10M where matplotlib would write TeX.

    An axis that spans under two decades also has its 2s and 5s written, if they have room.
    """

    def __call__(self, x: float, pos: int | None = None) -> str:
        assert self.axis
        low, high = sorted(self.axis.get_view_interval())
        first = f"{x:.1e}"[:3]
        is_named = (
            first == "1.0" or (first in ("2.0", "5.0") and high < 100 * low) or high < 3 * low
        )
        plain = f"{x:g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")
        text = with_prefix(float(f"{x:g}")) or plain
        if is_named and first != "1.0" and isinstance(self.axis, XAxis):
            next_one = 2 * x if first in ("2.0", "5.0") else x * (1 + 1 / float(first))
            is_named = _have_room(self.axis, [x, next_one], [text, text])
        return text if is_named else ""


class _SpacedTicks(Locator):
    """The ticks of another locator, or fewer round ones if their numbers would crowd each other."""

    def __init__(self, axis: Axis, usual: Locator) -> None:
        self._own_axis, self._usual = axis, usual

    def set_params(self, **settings: Any) -> None:
        self._usual.set_params(**settings)

    def __call__(self) -> Sequence[float]:
        axis, ticks = self._own_axis, self._usual()
        low, high = sorted(axis.get_view_interval())
        are_whole = not np.mod(ticks, 1).any()
        for bins in range(len(ticks), 0, -1):
            shown = [tick for tick in ticks if low <= tick <= high]
            if _have_room(axis, shown, axis.get_major_formatter().format_ticks(shown)):
                break
            ticks = MaxNLocator(bins, steps=[1, 2, 5, 10], integer=are_whole).tick_values(low, high)
        return ticks


def _have_room(axis: Axis, ticks: Sequence[float], texts: Sequence[str]) -> bool:
    """Tell whether the texts of some ticks stand clear of each other along an x axis."""
    axes, size = axis.axes, float(axis.majorTicks[0].label1.get_fontsize())
    pixels = axes.get_xaxis_transform().transform(np.transpose([ticks, np.zeros(len(ticks))]))
    steps = abs(np.diff(pixels[:, 0])) * 72 / axes.figure.dpi / size
    widths = np.array([_DIGIT * (len(text) - text.count(".") / 2) for text in texts])
    return bool((steps >= (widths[1:] + widths[:-1]) / 2 + _GAP).all())


def space_ticks(axis: Axis) -> None:
    """Keep the numbers of a linear x axis apart, at whatever width it is drawn."""
    if isinstance(usual := axis.get_major_locator(), MaxNLocator):
        axis.set_major_locator(_SpacedTicks(axis, usual))


def spell_units(axis: Axis, metric: str) -> None:
    """Write the ticks of a metric in bytes as in "250 MB", and of many joules as in "20 MJ"."""
    if metric.endswith("_bytes"):
        axis.set_major_formatter(EngFormatter("B"))
    elif metric.endswith("_j") and max(axis.get_view_interval()) >= 10_000:
        axis.set_major_formatter(EngFormatter("J"))


def set_log(axes: Axes, side: Side) -> None:
    axes.set(**{f"{side}scale": "log"})
    axis = axes.xaxis if side == "x" else axes.yaxis
    axis.set_major_formatter(_PlainTicks())
    axis.set_minor_formatter(_PlainTicks())


def set_scale(figure: Drawing, axes: Axes, side: Side, scale: str) -> None:
    """Change an axis that is drawn already, and let its limits follow the data again."""
    axis = axes.xaxis if side == "x" else axes.yaxis
    if scale not in SCALES:
        raise InputError(f"{side}scale: there is no {scale!r}. {suggestion(scale, SCALES)}")
    if scale == axis.get_scale():
        return
    if isinstance(axis.get_major_locator(), FixedLocator):
        raise InputError(
            f"{side}scale: this axis has names, not numbers. Leave it out, or plot lines against "
            "a key whose values are bare numbers."
        )
    if scale == "linear":
        axes.set(**{f"{side}scale": scale})
    elif not axis.get_data_interval()[1] > 0:
        raise InputError(f"{side}scale: no value is above 0, as log needs. Leave it out.")
    else:
        set_log(axes, side)
        values = [np.asarray(line.get_xydata())[:, "xy".index(side)] for line in axes.lines]
        if (side == "x" or axes.containers) and any((own <= 0).any() for own in values):
            figure.add_note("Values of 0 lie off the logarithmic axis.")
    axes.autoscale(axis=side)
