"""Turn DataFrames, Parquet files and Excel workbooks into the text of a CSV table."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

from watsapi.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def as_csv(frame: "pd.DataFrame") -> str:
    """A named index becomes a column, a date ISO text, and a duration seconds with their unit."""
    frame = frame.reset_index(drop=not set(frame.index.names) - {None, *frame.columns})
    for name in frame.select_dtypes("timedelta"):
        frame[name] = frame[name].dt.total_seconds().map("{}s".format, na_action="ignore")
    return frame.to_csv(index=False, lineterminator="\n")


def parquet_as_csv(path: Path, data: bytes) -> str:
    import pandas as pd

    try:
        return as_csv(pd.read_parquet(io.BytesIO(data)))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: is a damaged Parquet file ({error}). Save it again.") from None


def workbook_as_csv(path: Path, data: bytes) -> str:
    """Its rows keep their numbers."""
    import pandas as pd

    try:
        sheets = pd.read_excel(io.BytesIO(data), None, header=None, dtype=object, na_filter=False)
    except Exception as error:  # openpyxl raises whatever the damage leads to.
        problem = f"is a damaged Excel workbook (xlsx): {error}. Save it again."
        raise InputError(f"{path}: {problem}") from None
    filled = {name: sheet for name, sheet in sheets.items() if not sheet.empty}
    if len(filled) > 1:
        raise InputError(f"{path}: has the sheets {', '.join(map(str, filled))}. Keep only one.")
    return "".join(
        # An empty cell is "", so only an error such as #DIV/0! is missing.
        sheet.to_csv(index=False, header=False, lineterminator="\n", na_rep="#ERROR")
        for sheet in filled.values()
    )
