"""Read which application each row of a log belongs to, and whether it was a cold start."""

from collections.abc import Collection

import pandas as pd

from watsapi.errors import suggestion
from watsapi.tables.names import Names
from watsapi.tables.reading import Table
from watsapi.workloads.generation import TaskSource

# Each column has two names. If a log has both, the first counts, unless the second was mapped.
COLD, APPLICATION = ("cold", "is_cold"), ("function", "application")
_FLAGS = dict.fromkeys(["true", "1", "1.0", "yes"], 1.0)
_FLAGS |= dict.fromkeys(["false", "0", "0.0", "no"], 0.0)


def cold_in(table: Table, mapped: Collection[str]) -> "pd.Series[float]":
    """Return 1 for a cold call, 0 for a warm one, and NaN where the log does not say."""
    name, cells = _cells(table, COLD, mapped)
    flags = cells.str.casefold().map(_FLAGS).astype(float)
    for row in cells.index[flags.isna() & (cells != "")]:
        problem = f"{name} is {cells[row]!r:.40}. Write true or false, 1 or 0, or yes or no."
        raise table.error(row, problem)
    if name and (empty := int(flags.isna().sum())):
        table.report.assume(f"{empty:,} of the rows have no {name}, so cold_start_rate omits them.")
    return flags


def applications_in(table: Table, mapped: Collection[str], source: TaskSource) -> "pd.Series[str]":
    """Return the scenario's name for each row's application, or "" where that is not known."""
    name, cells = _cells(table, APPLICATION, mapped)
    names = sorted({own for p in source.parts for own in p.functions or [p.workload.name or ""]})
    given = set(cells) - {""}
    if len(names) == 1 and (not given or (names == [""] and len(given) == 1)):
        return pd.Series(names[0], cells.index)
    found = cells.map(Names(names).meant_by)
    for row in cells.index[found.isna() & (cells != "")][:1]:
        if source.functions:
            hint = f"{suggestion(cells[row], names)} " * all(names)
            raise table.error(
                row,
                f"the scenario has no {name} {cells[row]!r:.60}. {hint}"
                "Add it to [[workloads]], or rename it in the log.",
            )
        table.report.assume(f"the scenario has no {name} {cells[row]!r:.60}, so {name} is ignored.")
        return pd.Series("", cells.index)
    if source.functions and len(names) > 1 and (empty := int((cells == "").sum())):
        table.report.assume(
            f"{empty:,} of the rows name no function, so they show nothing of its containers."
        )
    return found.fillna(names[0] if len(names) == 1 else "")


def _cells(
    table: Table, names: tuple[str, str], mapped: Collection[str]
) -> tuple[str, "pd.Series[str]"]:
    present = sorted((name for name in names if name in table.texts), key=lambda n: n not in mapped)
    if not present:
        return "", pd.Series([""] * len(table.lines))
    for other in present[1:]:
        table.report.assume(f"{other} is ignored, as there is {present[0]}.")
    return present[0], pd.Series(table.texts[present[0]])
