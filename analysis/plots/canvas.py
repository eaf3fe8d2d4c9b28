"""Matplotlib figures in one style, saved to files or embedded in a page."""

import hashlib
import io
import re
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.typing import ArrayLike

from watsapi.analysis.text.grids import printable
from watsapi.analysis.text.numbers import whole_percent
from watsapi.analysis.text.settings import describe
from watsapi.errors import InputError, suggestion
from watsapi.files import local_name, replacing

WIDTH_INCHES = 9.0
BAR_LABEL, POINT_LABEL = "<height of a bar>", "<name of a point>"
INTERVAL_STYLE: dict[str, Any] = {"facecolor": "#dcdcdccc", "edgecolor": "#444444", "lw": 0.5}

_FORMATS = (".pdf", ".svg", ".png", ".eps", ".ps", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")
_LONGEST_NAME = 200
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b8860b", "#56b4e9", "#5b3a8c")
_HATCHES = ("", "//", "..", "\\\\", "xx")
_OUTLINE: dict[str, Any] = {"edgecolor": "#333333", "linewidth": 0.4}
_MARKERS = "osD^vPX<"
_FILLS = ("none", "full", "left", "bottom", "right")
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))


@contextmanager
def house_style() -> Iterator[None]:
    """Apply the style, whatever the user's settings. A $ in a name is then only a $."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(
            {
                "text.parse_math": False,
                "font.size": 9,
                "axes.titlesize": 10,
                "axes.spines.top": False,
                "axes.spines.right": False,
                "axes.axisbelow": True,
                "axes.formatter.useoffset": False,
                "grid.color": "0.9",
                "legend.frameon": False,
                "figure.constrained_layout.use": True,
                "savefig.dpi": 200,
                "svg.fonttype": "none",
                "svg.hashsalt": "watsapi",
                "pdf.fonttype": 42,
            }
        )
        yield


class Series(NamedTuple):
    """The number of a series' look and, if a figure has several sources, that of its source."""

    number: int
    source: int | None = None


def series_of(settings: Sequence[Mapping[str, Any]]) -> list[Series]:
    """Number some series. Those that differ only in their source and its tag share a number."""
    if len({own.get("source") for own in settings}) < 2:
        return [Series(number) for number in range(len(settings))]
    origins = [(own["source"] != "simulated", own["source"], own.get("tag")) for own in settings]
    others = [describe({**own, "source": "", "tag": ""}) for own in settings]
    sources = sorted(dict.fromkeys(origins), key=lambda origin: origin[0])
    numbers = list(dict.fromkeys(others))
    return [
        Series(numbers.index(other), sources.index(origin))
        for other, origin in zip(others, origins, strict=True)
    ]


class Drawing(Figure):
    """A figure, with what `layout.fit` needs to know to give it another size.

    A notebook shows it even if pyplot was never imported.
    """

    def __init__(self, height: float, in_column: float | None = None) -> None:
        """Take the height at full width, and in one column of a paper if that differs."""
        super().__init__(figsize=(WIDTH_INCHES, height))
        self.column_height = in_column or height
        self.panel_width = 0.0
        self.entries: list[tuple[Artist, str]] = []
        self.notes: list[str] = []
        # The metric that it plots over the cases, if it is such a figure.
        self.metric = ""
        # The series of a figure of records, by their names.
        self.series: dict[str, Series] = {}
        self.tick_names: dict[Axis, list[str]] = {}
        # How far along the x axis some texts may reach, such as those in bars and cells.
        self.bounds: dict[Text, float] = {}

    def add_note(self, note: str) -> None:
        """Say something below the figure, where no title replaces it."""
        if note not in self.notes:
            self.notes.append(note)

    def add_omission(self, shown: int, count: int, what: str) -> None:
        if shown < count:
            self.add_note(f"Only {shown} of the {count:,} {what} are shown.")

    def add_legend(self) -> None:
        """Put a legend of the `entries` to the right of the first axes."""
        if not self.entries:
            return
        handles, labels = zip(*self.entries, strict=True)
        legend = self.axes[0].legend(
            handles,
            ["entry"] * len(labels),
            loc="upper left",
            bbox_to_anchor=(1.01, 1),
            handlelength=3,
        )
        # Set afterwards, as some releases drop a label that starts with an underscore.
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)

    @house_style()
    def _repr_png_(self) -> bytes:
        drawn = io.BytesIO()
        self.savefig(drawn, format="png", dpi=100)
        return drawn.getvalue()


def new_plot(height: float, in_column: float, title: str = "") -> tuple[Drawing, Axes]:
    """Return a figure with one panel."""
    figure = Drawing(height, in_column)
    axes = figure.subplots()
    axes.set_title(title, loc="left")
    return figure, axes


def new_panels(
    count: int, width: float, height: float, in_column: float, *, share_y: bool = True
) -> tuple[Drawing, list[Axes]]:
    """Return like panels of a least width and a height, which `layout.fit` sets in rows."""
    figure = Drawing(height, in_column)
    figure.panel_width = width
    return figure, list(figure.subplots(1, count, sharey=share_y, squeeze=False).ravel())


def line_style(series: int | Series, **changes: Any) -> dict[str, Any]:
    """Return the look of a figure's line, which differs from the others' in grey too.

    If it has a source, the dash and the marker's fill tell that.
    """
    index, source = Series(series) if isinstance(series, int) else series
    fill = {"fillstyle": _FILLS[source % len(_FILLS)]} if source else {"markerfacecolor": "none"}
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        **fill,
        "linestyle": _DASHES[(index if source is None else source) % len(_DASHES)],
        "linewidth": 1.2,
        **changes,
    }


def bar_style(series: Series) -> dict[str, Any]:
    """Return the look of a series of bars. The hatch tells its source, if it has one."""
    hatch = _HATCHES[(series.number if series.source is None else series.source) % len(_HATCHES)]
    look = {"color": _COLOURS[series.number % len(_COLOURS)], "hatch": hatch}
    return {**look, "edgecolor": "white", "linewidth": 0, "error_kw": {"linewidth": 1}}


def stack_bars(
    axes: Axes, places: ArrayLike, table: pd.DataFrame, looks: Sequence[tuple[str, str]]
) -> list[tuple[Artist, str]]:
    """Stack a table's columns, each in a colour and a hatch. Return their entries for a legend."""
    entries: list[tuple[Artist, str]] = []
    bottoms = np.zeros(len(table))
    for (name, heights), (colour, hatch) in zip(table.items(), cycle(looks)):
        bars = axes.bar(places, heights, bottom=bottoms, color=colour, hatch=hatch, **_OUTLINE)
        entries.append((bars[0], str(name)))
        bottoms = bottoms + heights.to_numpy()
    return entries


def shortened(text: str) -> str:
    """Leave out the middle of a name that is far too long, and what cannot be printed."""
    if len(text) > _LONGEST_NAME:
        text = f"{text[: _LONGEST_NAME // 2]}…{text[-_LONGEST_NAME // 2 + 1 :]}"
    return printable(text)


def wrapped(text: str, width: int) -> str:
    """Break a name into lines, for a figure that keeps its size."""
    return textwrap.fill(shortened(text), width)


def share_done(share: float, in_time: float = 1) -> str:
    """Return what to add to the name of a series that lost some of its work, or was late."""
    parts = [f"{whole_percent(share)} done"] if share < 1 else []
    parts += [f"{whole_percent(in_time)} in time"] if in_time < min(1, share) else []
    return f" ({', '.join(parts)})" if parts else ""


@house_style()
def save(figure: Figure, path: Path) -> Path:
    """Write a figure in the format that the path's suffix names."""
    suffix = path.suffix.lower()
    if suffix not in _FORMATS:
        raise InputError(f"{path}: does not end in a figure format. {suggestion(suffix, _FORMATS)}")
    with replacing(path) as draft:
        figure.savefig(draft, format=suffix[1:])
    return path


@house_style()
def inline_svg(figure: Figure) -> str:
    """Return a figure as an element that can share an HTML page with others."""
    drawn = io.BytesIO()
    with warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(
            drawn, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    prefix = "f" + hashlib.sha256(drawn.getvalue()).hexdigest()[:8]
    root = ElementTree.fromstring(drawn.getvalue())
    for element in root.iter():
        # HTML needs no namespaces, but does need ids that are unique in the whole page.
        element.tag = local_name(element.tag)
        element.attrib = {local_name(key): value for key, value in element.attrib.items()}
        for key, value in element.items():
            before = {"id": "^", "href": "^#"}.get(key, r"url\(#")
            element.set(key, re.sub(before, rf"\g<0>{prefix}", value))
    return ElementTree.tostring(root, encoding="unicode")
