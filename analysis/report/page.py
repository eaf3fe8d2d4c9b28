"""A report is a list of sections, written as one HTML file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from watsapi.analysis.plots.canvas import Drawing, inline_svg
from watsapi.analysis.text.grids import Grid
from watsapi.errors import InputError
from watsapi.files import replacing


@dataclass(frozen=True)
class Plot:
    """A figure and its caption."""

    figure: Drawing
    caption: str


@dataclass(frozen=True)
class Notes:
    """Sentences in a list."""

    items: Sequence[str]


@dataclass(frozen=True)
class Subheading:
    """A heading within a section."""

    text: str


@dataclass(frozen=True)
class Folded:
    """A table that opens on a click."""

    grid: Grid


Block = str | Subheading | Notes | Plot | Grid | Folded


@dataclass(frozen=True)
class ReportSection:
    """A heading and what follows it. A string is a paragraph."""

    title: str
    blocks: Sequence[Block]


def write_report(path: Path, title: str, sections: Sequence[ReportSection]) -> Path:
    """Write the sections that have any content."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report is a web page. Give a name that ends in .html.")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["svg"] = inline_svg
    environment.filters["kind"] = lambda block: type(block).__name__
    page = environment.get_template("report.html.j2").render(
        title=title, sections=[section for section in sections if section.blocks]
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")
    return path
