"""Tables for LaTeX, in which each column has the same decimals throughout."""

import math
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from watsapi.analysis.comparing.cases import Cases, with_intervals
from watsapi.analysis.experiments import varying
from watsapi.analysis.text.grids import Grid
from watsapi.analysis.text.headings import heading_of
from watsapi.analysis.text.numbers import ABSENT, Rounded, evenly
from watsapi.analysis.text.settings import readable
from watsapi.errors import InputError, suggestion

# pandas escapes LaTeX's special characters, but not those that its default fonts lack.
_SYMBOLS = str.maketrans(
    {"±": r"$\pm$", "×": r"$\times$", "²": "$^2$", "₂": "$_2$", "–": "--"}
    | {sign: f"${sign}$" for sign in "<>|"}
)
_FORMS = {1: "{}", 2: "{} ± {}", 3: "{} ({} to {})"}
# A line of a page holds about so many characters, of which the gap between columns takes two.
_PAGE, _GAP = 90, 2
_LEAST_COLUMN = _PAGE // 8


def latex_of(grid: Grid) -> str:
    return _comment(grid) + _tabular(grid)


def latex_in_parts(grid: Grid) -> str:
    """Write a report's table with even decimals, as several if it would be wider than a page."""
    grid = _evened(grid)
    columns = zip(grid.header, *grid.rows, strict=True)
    widths = [max(_LEAST_COLUMN, _GAP + max(map(len, cells))) for cells in columns]
    return _comment(grid) + "\n\\medskip\n".join(map(_tabular, grid.parts(widths, _PAGE)))


def _comment(grid: Grid) -> str:
    return f"% {' '.join(grid.title.split())}\n% Needs \\usepackage{{booktabs}}.\n"


def _tabular(grid: Grid) -> str:
    alignment = "l" * grid.labels + "r" * (len(grid.header) - grid.labels)
    table = pd.DataFrame(grid.rows, columns=grid.header)
    return table.to_latex(index=False, escape=True, column_format=alignment).translate(_SYMBOLS)


def _evened(grid: Grid, decimals: int | None = None) -> Grid:
    """Write a table's figures again, with the same decimals throughout each column."""
    columns = [list(cells) for cells in zip(*grid.rows, strict=True)]
    for cells in columns[grid.labels :]:
        figures = {row: cell.exact for row, cell in enumerate(cells) if isinstance(cell, Rounded)}
        margins = [exact[1] if len(exact) == 2 else math.nan for exact in figures.values()]
        spell = evenly([exact[0] for exact in figures.values()], decimals, margins)
        for row, exact in figures.items():
            cells[row] = _FORMS[len(exact)].format(*map(spell, exact))
    return replace(grid, rows=[list(row) for row in zip(*columns, strict=True)])


def chosen_grid(cases: Cases, columns: Sequence[str], decimals: int | None) -> Grid:
    """Tabulate some columns of the cases, after the settings that tell those apart."""
    rows, known = cases.once(cases.table), [*cases.keys, "runs", *cases.metrics, "speedup"]
    for name in (name for name in columns if name not in known or name not in rows):
        raise InputError(f"columns: there is no {name!r}. {suggestion(name, known)}")
    asked = [name for name in columns if name in cases.keys]
    keys = list(dict.fromkeys([*asked, *varying(rows, cases.keys)]))
    cells = {key: [ABSENT if pd.isna(v) else readable(v) for v in rows[key]] for key in keys}
    for name in (name for name in cases.with_shares(columns) if name not in keys):
        cells[name] = list(with_intervals(rows, name))
    header = [heading_of(rows[name]) for name in cells]
    lines = [list(row) for row in zip(*cells.values(), strict=True)]
    return _evened(Grid("Means, with 95 % intervals", header, lines, len(keys)), decimals)
