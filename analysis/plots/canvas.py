"""Matplotlib figures in one style, saved to files or embedded in a page."""

import hashlib
import io
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from watsapi.analysis.display import printable
from watsapi.errors import InputError, suggestion
from watsapi.files import replacing

WIDTH_INCHES = 9.0

_FORMATS = (".pdf", ".svg", ".png", ".eps", ".ps", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")
_LONGEST_NAME = 200
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b8860b", "#56b4e9", "#5b3a8c")
_HATCHES = ("", "//", "..", "\\\\", "xx")
_MARKERS = "osD^vPX<"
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


class _ShownFigure(Figure):
    """A notebook shows it even if pyplot was never imported."""

    @house_style()
    def _repr_png_(self) -> bytes:
        drawn = io.BytesIO()
        self.savefig(drawn, format="png", dpi=100)
        return drawn.getvalue()


def new_figure(height: float, width: float = WIDTH_INCHES) -> Figure:
    return _ShownFigure(figsize=(width, height))


def line_style(index: int, **changes: Any) -> dict[str, Any]:
    """Return the look of a figure's line, which differs from the others' in grey too."""
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "markerfacecolor": "none",
        "linestyle": _DASHES[index % len(_DASHES)],
        "linewidth": 1.2,
        **changes,
    }


def bar_style(index: int) -> dict[str, Any]:
    """Return the look of a series of bars, which differs from the others' in grey too."""
    look = {"color": _COLOURS[index % len(_COLOURS)], "hatch": _HATCHES[index % len(_HATCHES)]}
    return {**look, "edgecolor": "white", "linewidth": 0, "error_kw": {"linewidth": 1}}


def wrapped(text: str, width: int) -> str:
    """Break a name into lines, so that it cannot squeeze the axes away."""
    if len(text) > _LONGEST_NAME:
        text = f"{text[: _LONGEST_NAME // 2]}…{text[-_LONGEST_NAME // 2 :]}"
    return textwrap.fill(printable(text), width)


def set_title(axes: Axes, title: str) -> None:
    """Leave room for upright labels on bars that reach the top."""
    has_upright_labels = any(text.get_rotation() for text in axes.texts)
    axes.set_title(title, loc="left", pad=22 if has_upright_labels else None)


def add_omission(figure: Figure, shown: int, count: int, what: str) -> None:
    """Say below the figure, where no title replaces it, that some of its series are left out."""
    if shown < count:
        figure.supxlabel(f"Only {shown} of the {count:,} {what} are shown.", size=8)


def add_legend(axes: Axes, entries: Sequence[tuple[Artist, str]]) -> None:
    """Put a legend to the right of the axes, and make the figure tall enough for it."""
    labels = [wrapped(label, 38) for _, label in entries]
    legend = axes.legend(
        [handle for handle, _ in entries],
        ["entry"] * len(entries),
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        handlelength=3,
    )
    # Set afterwards, as some releases drop a label that starts with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    lines = len(labels) + sum(label.count("\n") for label in labels)
    figure = axes.figure
    assert isinstance(figure, Figure)
    figure.set_figheight(max(figure.get_figheight(), 1.2 + 0.21 * lines))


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
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
        for key, value in element.items():
            before = {"id": "^", "href": "^#"}.get(key, r"url\(#")
            element.set(key, re.sub(before, rf"\g<0>{prefix}", value))
    return ElementTree.tostring(root, encoding="unicode")
