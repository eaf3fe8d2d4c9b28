"""Tables for LaTeX, in which each column has the same decimals throughout."""

from collections.abc import Sequence

import pandas as pd

from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.display import ABSENT, Grid, Rounded, class_names, evenly, heading, setting
from watsapi.analysis.experiments import varying
from watsapi.errors import InputError, suggestion

# pandas escapes LaTeX's special characters, but not those that its default fonts lack.
_SYMBOLS = str.maketrans(
    {"±": r"$\pm$", "×": r"$\times$", "²": r"$^2$", "–": "--", "<": "$<$", ">": "$>$", "|": "$|$"}
)


def latex_of(grid: Grid) -> str:
    alignment = "l" * grid.labels + "r" * (len(grid.header) - grid.labels)
    table = pd.DataFrame(grid.rows, columns=grid.header)
    body = table.to_latex(index=False, escape=True, column_format=alignment).translate(_SYMBOLS)
    return f"% {' '.join(grid.title.split())}\n% Needs \\usepackage{{booktabs}}.\n{body}"


def evened(grid: Grid) -> Grid:
    """Write the figures of a report's table again, with even decimals."""
    columns = [list(cells) for cells in zip(*grid.rows, strict=True)]
    for cells in columns[grid.labels :]:
        figures = {row: cell.exact for row, cell in enumerate(cells) if isinstance(cell, Rounded)}
        spell = evenly([exact[0] for exact in figures.values()])
        for row, exact in figures.items():
            cells[row] = " ± ".join(map(spell, exact))
    return Grid(grid.title, grid.header, [list(r) for r in zip(*columns, strict=True)], grid.labels)


def chosen_grid(cases: Cases, columns: Sequence[str], decimals: int | None) -> Grid:
    """Tabulate some columns of the cases, after the settings that tell those apart."""
    rows, known = cases.once(cases.table), [*cases.keys, "runs", *cases.metrics, "speedup"]
    for name in (name for name in columns if name not in known or name not in rows):
        raise InputError(f"columns: there is no {name!r}. {suggestion(name, known)}")
    rows = rows.assign(policy=rows["policy"].map(class_names(rows["policy"].unique())))
    keys = list(
        dict.fromkeys([*(c for c in columns if c in cases.keys), *varying(rows, cases.keys)])
    )
    cells = {key: [ABSENT if pd.isna(v) else setting(v) for v in rows[key]] for key in keys}
    for name in (name for name in columns if name not in keys):
        spell = evenly(rows[name].tolist(), decimals)
        margins = rows.get(f"ci95_{name}", pd.Series(float("nan"), rows.index))
        cells[name] = [
            spell(mean) + (f" ± {spell(margin)}" if pd.notna(margin) else "")
            for mean, margin in zip(rows[name], margins, strict=True)
        ]
    lines = [list(row) for row in zip(*cells.values(), strict=True)]
    return Grid("Means, with 95 % intervals", list(map(heading, cells)), lines, len(keys))
