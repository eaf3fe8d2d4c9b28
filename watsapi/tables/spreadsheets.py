"""Turn DataFrames, Parquet files and Excel workbooks into the text of a CSV table."""

import csv
import io
from datetime import date, datetime, time, timedelta
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from watsapi.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

UNCOMPUTED = "#FORMULA"


def as_csv(frame: "pd.DataFrame") -> str:
    """Return a DataFrame as CSV.

    A named index becomes a column, a date becomes ISO text, and a duration reads like `1.5s`.
    """
    frame = frame.reset_index(drop=not set(frame.index.names) - {None, *frame.columns})
    for name in frame.select_dtypes("timedelta"):
        frame[name] = frame[name].dt.total_seconds().map("{}s".format, na_action="ignore")
    return frame.to_csv(index=False, lineterminator="\n")


def parquet_as_csv(path: Path, source: Path | io.BytesIO) -> str:
    """Return a Parquet table as CSV. `source` is the file's contents, or a folder of parts."""
    import pandas as pd

    try:
        return as_csv(pd.read_parquet(source.absolute() if isinstance(source, Path) else source))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: is a damaged Parquet file ({error}). Save it again.") from None


def workbook_as_csv(path: Path, data: bytes) -> str:
    """Return a workbook's only filled sheet as CSV, with each row on the line of its number.

    A formula whose value was never stored becomes `UNCOMPUTED`.
    """
    from openpyxl import load_workbook

    try:
        values, formulas = (load_workbook(io.BytesIO(data), data_only=o) for o in (True, False))
    except Exception as error:  # openpyxl raises whatever the damage leads to.
        problem = f"is a damaged Excel workbook (xlsx): {error}. Save it again."
        raise InputError(f"{path}: {problem}") from None
    sheets = {
        sheet.title: [
            [_text(cell, formulas[sheet.title][cell.coordinate]) for cell in row]
            for row in sheet.iter_rows(min_row=1, min_col=1)
        ]
        for sheet in values.worksheets
    }
    filled = {name: rows for name, rows in sheets.items() if any(map(any, rows))}
    if len(filled) > 1:
        raise InputError(f"{path}: has the sheets {', '.join(filled)}. Keep only one.")
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(chain(*filled.values()))
    return text.getvalue()


def _text(cell: Any, as_typed: Any) -> str:
    value = cell.value
    if cell.data_type == "e":
        return str(value or "#ERROR")
    if value is None:  # A formula that gives an empty text is stored as a text.
        return UNCOMPUTED if as_typed.data_type == "f" and cell.data_type == "n" else ""
    if isinstance(value, time):
        value = datetime.combine(date.min, value) - datetime.min
    if isinstance(value, timedelta):
        return f"{value.total_seconds()}s"
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
