"""Axes whose ticks are plain to read: logarithmic ones, and those in bytes."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import EngFormatter, FixedLocator, LogFormatter

from watsapi.analysis.plots.canvas import Drawing
from watsapi.analysis.text.numbers import with_prefix
from watsapi.errors import InputError, suggestion

SCALES = ("linear", "log")
Side = Literal["x", "y"]


class _PlainTicks(LogFormatter):
    """Write 0.01 and 10M where matplotlib would write TeX.

    An axis that spans under two decades also has its 2s and 5s written.
    """

    def __call__(self, x: float, pos: int | None = None) -> str:
        assert self.axis
        low, high = sorted(self.axis.get_view_interval())
        first = f"{x:.1e}"[:3]
        is_named = (
            first == "1.0" or (first in ("2.0", "5.0") and high < 100 * low) or high < 3 * low
        )
        plain = f"{x:g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")
        return (with_prefix(float(f"{x:g}")) or plain) if is_named else ""


def spell_bytes(axis: Axis, metric: str) -> None:
    """Write the ticks of a metric in bytes as in "250 MB"."""
    if metric.endswith("_bytes"):
        axis.set_major_formatter(EngFormatter("B"))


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
