"""Write a report's figures and tables as files for a paper."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from watsapi.analysis.plots.canvas import save
from watsapi.analysis.report.latex import latex_in_parts
from watsapi.analysis.report.page import Folded, Plot, ReportSection
from watsapi.analysis.text.grids import Grid
from watsapi.files import replacing
from watsapi.results.layout import escape_cell

_FIGURE = re.compile(r"[+-][\d.e+-]+( ± [\d.e+-]+| %)?")


def export(folder: Path, sections: Sequence[ReportSection], cases: pd.DataFrame) -> Path:
    """Name each file by its section and its place there. `cases` is written unrounded."""
    _write_csv(cases, folder / "cases.csv")
    for section in sections:
        stem = re.sub(r"\W+", "-", section.title.lower())
        plots = (block for block in section.blocks if isinstance(block, Plot))
        for number, plot in enumerate(plots, 1):
            for suffix in ".svg", ".pdf":
                save(plot.figure, folder / f"{stem}-figure-{number}{suffix}")
        unfolded = (block.grid if isinstance(block, Folded) else block for block in section.blocks)
        grids = (block for block in unfolded if isinstance(block, Grid))
        for number, grid in enumerate(grids, 1):
            table = pd.DataFrame(grid.rows, columns=grid.header)
            _write_csv(table, folder / f"{stem}-table-{number}.csv")
            with replacing(folder / f"{stem}-table-{number}.tex") as draft:
                draft.write_text(latex_in_parts(grid), encoding="utf-8")
    return folder


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    def safe(cell: object) -> object:
        return escape_cell(cell) if isinstance(cell, str) and not _FIGURE.fullmatch(cell) else cell

    with replacing(path) as draft:
        table.map(safe).rename(columns=escape_cell).to_csv(draft, index=False)
