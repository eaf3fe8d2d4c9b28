"""Fit a drawn figure to its size: arrange its panels and its legend, and break its long labels.

Plots draw their labels whole. Those are renamed, and only then broken into lines here.
"""

import math
import re
import textwrap
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patches import Rectangle
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedLocator

from watsapi.analysis.plots.canvas import BAR_LABEL, WIDTH_INCHES, Drawing, house_style, shortened
from watsapi.analysis.plots.point_labels import place_point_labels
from watsapi.analysis.plots.scales import space_ticks
from watsapi.errors import InputError

SizeLike = str | float | Sequence[float] | None
WIDTHS = {"column": 3.3, "page": 7.0}

_LEAST_INCHES, _MOST_INCHES = 1.5, 40
_NARROW_INCHES, _NARROW_TYPE, _SMALLEST_TYPE = 5.5, 8 / 9, 5.5
_EDGE = 0.15


class Size(NamedTuple):
    """In inches. Without a height, a figure is as tall as its content needs."""

    width: float = WIDTH_INCHES
    height: float | None = None


def read_size(given: SizeLike) -> Size:
    """Take a name, a width, a width and a height, or text such as "3.5x2.4"."""
    if given is None:
        return Size()
    with suppress(TypeError, ValueError):
        parts = given.split("x") if isinstance(given, str) else np.ravel(given).tolist()
        inches = [float(WIDTHS.get(part, part)) for part in parts]
        if inches and all(_LEAST_INCHES <= side <= _MOST_INCHES for side in inches):
            return Size(*inches)
    raise InputError(
        f"size: {given!r:.60} is not a size. Give {' or '.join(WIDTHS)}, or a width of "
        f"{_LEAST_INCHES} to {_MOST_INCHES} inches with an optional height, as in 3.5x2.4."
    )


@house_style()
def rename(figure: Drawing, name: Callable[[str], str]) -> None:
    """Replace the words of a figure, and leave its numbers alone."""
    for axes in figure.axes:
        axes.set_title(name(axes.get_title("left")), loc="left")
        legend = axes.get_legend()
        for text in [axes.xaxis.label, axes.yaxis.label, *(legend.get_texts() if legend else ())]:
            text.set_text(name(text.get_text()))
        for text in axes.texts:
            if text.get_label() != BAR_LABEL and not axes.images:
                text.set_text(shortened(name(text.get_text())))
        for axis in axes.xaxis, axes.yaxis:
            if names := _tick_names(axis):
                figure.tick_names[axis] = list(map(name, names))
    for text in figure.texts:
        text.set_text(name(text.get_text()))


@house_style()
def fit(figure: Drawing, size: Size) -> None:
    """Give a renamed figure its size. In a narrow one, the legend goes below the axes."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # Saving it says so.
        _Fitting(figure, size.width).fit(size.height)
        for axes in figure.axes:
            space_ticks(axes.xaxis)
        place_point_labels(figure)


class _Fitting:
    """Fits one figure to a width.

    Room is estimated from the widths of the texts, which is far quicker than drawing twice.
    """

    def __init__(self, figure: Drawing, width: float) -> None:
        self.figure, self.width = figure, width
        self.is_narrow = width < _NARROW_INCHES
        self.type = _NARROW_TYPE if self.is_narrow else 1.0
        self.plots = [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]

    def fit(self, height: float | None) -> None:
        figure = self.figure
        self._set_type()
        columns, lines = self._arrange()
        heights = figure.column_height, figure.get_figheight()
        natural = lines * float(np.interp(self.width, (WIDTHS["column"], WIDTH_INCHES), heights))
        beside, below, least = self._place_legend()
        room = self.width - beside - 0.8 * (len(figure.axes) - len(self.plots)) - _EDGE
        left = max(map(self._label_rows, self.plots))
        across = (room - left) / columns - 0.15 * (columns > 1)
        extra = max(self._label_plot(axes, across, beside) for axes in self.plots)
        whole = max(natural + lines * extra + below + self._figure_texts(), least)
        natural = (natural + (height or whole) - whole) / lines
        is_stacked = len(self.plots) > 1 and not figure.panel_width
        tall = figure.subplotpars.top - figure.subplotpars.bottom
        for axes in figure.axes:
            share = 1.1 * axes.get_position(original=True).height / tall if is_stacked else 1
            _wrap(axes.yaxis.label, max(share * (natural - 0.5), 0.7))
        figure.set_size_inches(self.width, height or whole)

    def _set_type(self) -> None:
        for axes in self.figure.axes:
            # Numbers hold no names, and must stay legible if a user makes the axis logarithmic.
            for axis in (a for a in (axes.xaxis, axes.yaxis) if a not in self.figure.tick_names):
                for tick in *axis.majorTicks, *axis.minorTicks:
                    tick.label1.set_parse_math(True)
            if self.is_narrow:
                axes.tick_params(which="both", labelsize=7)
                for line in axes.lines:
                    line.set_markersize(min(line.get_markersize(), 4.5))
                for text in axes.xaxis.label, axes.yaxis.label, axes.yaxis.offsetText, *axes.texts:
                    text.set_fontsize(self.type * float(text.get_fontsize()))
        for text in self.figure.texts if self.is_narrow else ():
            text.set_fontsize(8)

    def _arrange(self) -> tuple[int, int]:
        """Set like panels in as many columns as fit, and label only the outer ones."""
        if not self.figure.panel_width:
            return 1, 1
        count = len(self.plots)
        lines = math.ceil(count / max(1, self.width // self.figure.panel_width))
        columns = math.ceil(count / lines)
        grid = self.figure.add_gridspec(lines, columns)
        for index, axes in enumerate(self.plots):
            axes.set_subplotspec(grid[index])
            axes.xaxis.label.set_visible(index + columns >= count)
            axes.yaxis.label.set_visible(index % columns == 0)
            if axes.get_shared_y_axes().joined(axes, self.plots[0]):
                axes.tick_params(labelleft=index % columns == 0)
        return columns, lines

    def _place_legend(self) -> tuple[float, float, float]:
        """Return the inches that it takes beside and below the axes, and the height it needs."""
        figure, legend = self.figure, self.plots[0].get_legend()
        notes = " ".join(figure.notes)
        if legend and (self.is_narrow or figure.panel_width):
            labels = [text.get_text() for text in legend.get_texts()]
            legend.remove()
            return 0, self._legend_below(labels, notes), 0
        below = 0.0
        if notes:
            below = _wrap(figure.supxlabel(notes, size=8 * self.type), self.width - _EDGE)
        if not legend or not legend.get_texts():
            return 0, below, 0
        height = sum(_wrap(text, 0.28 * self.width) + 0.06 for text in legend.get_texts())
        return 0.7 + max(map(_inches, legend.get_texts())), below, 1.2 + height + below

    def _legend_below(self, labels: list[str], notes: str) -> float:
        """Put the legend below the axes, and return its height in inches.

        The notes are its title, as matplotlib keeps only one place free below the axes.
        """
        size, handle = 8 * self.type, 0.55
        texts = [Text(text=label, size=size) for label in labels]
        heights = [_wrap(text, self.width - _EDGE - handle) + 0.04 for text in texts]
        widths = [_inches(text) + handle for text in texts]
        columns = max(
            count
            for count in range(1, len(labels) + 1)
            if count == 1 or sum(map(max, np.array_split(widths, count))) < self.width
        )
        legend = self.figure.legend(
            [artist for artist, _ in self.figure.entries],
            ["entry"] * len(labels),
            loc="outside lower center",
            ncols=columns,
            fontsize=size,
            title=notes or None,
            title_fontsize=size,
            handlelength=2.6,
            columnspacing=1.2,
            labelspacing=0.35,
            borderaxespad=0.1,
        )
        for own, text in zip(legend.get_texts(), texts, strict=True):
            own.set_text(text.get_text())
        title = _wrap(legend.get_title(), self.width - 2 * _EDGE) if notes else 0
        return float(title + max(map(sum, np.array_split(heights, columns))) + 0.1)

    def _label_rows(self, axes: Axes) -> float:
        """Break the names left of the axes, and return the inches that all there takes."""
        if not axes.axison:
            return 0
        texts = self._ticks(axes.yaxis)
        for text in texts:
            _wrap(text, 0.36 * self.width)
        if texts:
            axes.set_yticklabels([text.get_text() for text in texts])
        return max(map(_inches, texts), default=0.3) + 0.1 + 0.3 * bool(axes.get_ylabel())

    def _label_plot(self, axes: Axes, across: float, beside: float) -> float:
        """Fit the labels of axes that are so wide, and return the height that this adds."""
        title = axes.set_title(axes.get_title("left"), loc="left", pad=6 + self._label_bars(axes))
        title.set_fontsize(8 if self.is_narrow else 9 if self.figure.panel_width else 10)
        extra = _wrap(title, across + beside / 2) + _wrap(axes.xaxis.label, across) - 0.3
        if texts := self._ticks(axes.xaxis):
            each = across / abs(np.ptp(axes.get_xlim())) - 0.04
            words = (word for text in texts for word in re.split(r" |(?<=-)", text.get_text()))
            is_turned = max(_inches(texts[0], word) for word in words) > each
            tall = max(_wrap(text, 1.3 if is_turned else each) for text in texts)
            extra += (max(map(_inches, texts)) if is_turned else tall) - 0.15
            step = math.ceil(tall / (each + 0.04)) if is_turned and axes.images else 1
            names = [text.get_text() * (index % step == 0) for index, text in enumerate(texts)]
            axes.set_xticklabels(names, rotation=90 * is_turned)
        if rows := len(self.figure.tick_names.get(axes.yaxis, ())) * (not axes.images):
            lines = max(tick.get_text().count("\n") for tick in axes.get_yticklabels())
            extra += rows * lines * 0.13
        for text in axes.texts:
            if (bound := self.figure.bounds.get(text)) is not None:
                inches = across * bound / abs(np.ptp(axes.get_xlim()))
                _shrink(text, inches)
                if axes.images and not text.get_visible():  # A cell's mark stands for its shares.
                    text.set(text=text.get_text().partition("\n")[0], fontsize=8 * self.type)
                    _shrink(text, inches)
        return extra

    def _label_bars(self, axes: Axes) -> float:
        """Turn the labels upright if they are wider than bars. Return the points above the top."""
        texts = [text for text in axes.texts if text.get_label() == BAR_LABEL]
        bars = [patch for patch in axes.patches if isinstance(patch, Rectangle)]
        if not texts:
            return 0
        across = self.width - (0.7 if self.is_narrow else 0.3 * self.width)
        each = across * bars[0].get_width() / np.ptp(axes.get_xlim())
        widest = max(map(_inches, texts))
        for text in texts:
            text.set(rotation=90 * (widest > each), visible=each > 0.1)
        return 72 * widest * 0.7 if widest > each > 0.1 else 3

    def _figure_texts(self) -> float:
        """Break the title that several panels share, and return its height."""
        title = self.figure.get_suptitle()
        titles = (text for text in self.figure.texts if text.get_text() == title)
        return sum(_wrap(text, self.width - _EDGE) + 0.1 for text in titles)

    def _ticks(self, axis: Axis) -> list[Text]:
        size = 7 if self.is_narrow else 9
        return [Text(text=name, size=size) for name in self.figure.tick_names.get(axis, ())]


def _tick_names(axis: Axis) -> list[str]:
    locator = axis.get_major_locator()
    is_named = isinstance(locator, FixedLocator)
    return axis.get_major_formatter().format_ticks(list(locator())) if is_named else []


def _inches(text: Text, words: str | None = None) -> float:
    """Return the width of a text's longest line, or of other words in its type."""
    lines = (text.get_text() if words is None else words).split("\n")
    font = text.get_fontproperties()
    return max(text_to_path.get_text_width_height_descent(s, font, False)[0] for s in lines) / 72


def _wrap(text: Text, inches: float) -> float:
    """Break a text into lines that are no wider than this, and return its height."""
    lines = [shortened(line) for line in text.get_text().split("\n")]
    text.set_text("\n".join(lines))
    letters = max(map(len, lines))
    while letters > 4 and (wide := _inches(text)) > inches:
        longest = max(map(len, text.get_text().split("\n")))
        letters = max(4, min(letters - 1, math.ceil(longest * inches / wide)))
        joined = (line.replace(" %", "\0%") for line in lines)  # A sign stays with its number.
        broken = "\n".join(textwrap.fill(line, letters) for line in joined)
        text.set_text(broken.replace("\0", " "))
    return (1 + text.get_text().count("\n")) * 1.2 * float(text.get_fontsize()) / 72


def _shrink(text: Text, inches: float) -> None:
    """Fit a text into its bar or cell with smaller type, or else hide it."""
    size = float(text.get_fontsize()) * min(1, 0.92 * inches / (_inches(text) or inches or 1))
    text.set(fontsize=max(size, _SMALLEST_TYPE), visible=size >= _SMALLEST_TYPE)
