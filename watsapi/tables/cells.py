"""Read the number in a cell, with a decimal point or a comma, or say why there is none."""

import math
import re

from watsapi.tables.spreadsheets import UNCOMPUTED

# A cell such as 1,500 may be one and a half, or fifteen hundred.
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def number_in(cell: str) -> float:
    """Return a cell's number, or NaN if it has none."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def why_ambiguous(cell: str) -> str:
    return (
        f"{cell!r} is ambiguous. Save numbers without thousands separators, with one decimal mark "
        "throughout, and with more or fewer than three decimals."
    )


def why_no_number(name: str, cell: str, wanted: str) -> str:
    if cell == UNCOMPUTED:
        return f"{name} is a formula with no stored value. Open the workbook and save it again."
    found = repr(cell[:60]) if cell else "empty"
    return f"{name} is {found}. Write {wanted}, with no unit or thousands separator."
