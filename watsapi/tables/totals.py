"""Recognise the row of totals that often ends a spreadsheet."""

import math
import re
from collections.abc import Sequence

from watsapi.file_reports import FileReport
from watsapi.tables.cells import number_in

_TOTAL = re.compile(r"(?i)(grand |sub-?)?(totals?|sum|summe|gesamt|somme|suma|totale|totaal)\W*")


def drop_totals(columns: Sequence[list[str]], lines: list[int], report: FileReport) -> None:
    """Remove the last row from `columns` and `lines` if it sums up the rows above it."""
    last = [column[-1] for column in columns if len(column) > 1]
    if not (is_labelled := any(map(_TOTAL.fullmatch, last))) and len(lines) < 3:
        return
    sums = [
        math.isclose(total, sum(number_in(cell) for cell in column[:-1] if cell), rel_tol=1e-3)
        for column in columns
        if (total := number_in(column[-1])) > 0
    ]
    if (is_labelled and any(sums)) or (sums and all(sums) and _has_gap(columns)):
        clause = f"line {lines.pop()} is taken for a row of totals, and left out."
        report.leave_out("rows of totals", 1, clause)
        for column in columns:
            column.pop()
    elif all(sums) and len(lines) > 3 and sum(map(_has_a_sum, columns)) > 1:
        report.assume(f"line {lines[-1]} is read as data, but looks like totals.")


def _has_a_sum(column: list[str]) -> bool:
    """Tell whether a column ends in a positive number, with several others above it.

    A last number that only repeats one above it, among zeros, is no sign of totals.
    """
    return number_in(column[-1]) > 0 and sum(number_in(cell) > 0 for cell in column[:-1]) > 1


def _has_gap(columns: Sequence[list[str]]) -> bool:
    """Tell whether the first column that is filled in all other rows is empty in the last."""
    return next((not column[-1] for column in columns if all(column[:-1])), False)
