"""Turn a table's file into text, whatever its format and encoding, and split that into rows."""

import csv
import io
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from watsapi.errors import InputError
from watsapi.files import read_unzipped, with_plain_newlines
from watsapi.filetypes import HEAD_BYTES, binary_type, text_type
from watsapi.tables.spreadsheets import parquet_as_csv, workbook_as_csv

# Tried in order, unless a byte-order mark says otherwise. The last one decodes anything.
ENCODINGS = ("utf-8", "windows-1252", "latin-1")


def table_text(path: Path) -> str:
    """Return the text of a file. A Parquet file or an Excel workbook is converted to CSV."""
    from bs4 import UnicodeDammit  # Slow to import, and most commands read no table.

    if path.is_dir() and any(path.rglob("*.parquet")):
        return parquet_as_csv(path, path)
    data = read_unzipped(path)
    if data.startswith(b"PAR1") and binary_type(data):
        return parquet_as_csv(path, io.BytesIO(data))
    if data.startswith(b"PK\3\4") and b"xl/workbook" in data:
        return workbook_as_csv(path, data)
    decoded = UnicodeDammit(data, user_encodings=ENCODINGS)
    text = decoded.unicode_markup or ""
    found = binary_type(data) or text_type(text)
    # A stray NUL in a cell does not make UTF-8 a binary file.
    if not found and "\0" in text[: 2 if decoded.original_encoding == "utf-8" else HEAD_BYTES]:
        found = "a binary file, or UTF-16 with no byte-order mark"
    if found:
        remedy = "Unpack it first." if "archive" in found else "Export the table as CSV."
        raise InputError(f"{path}: is {found}, not a CSV table. {remedy}")
    return with_plain_newlines(text)


def rows_of(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the line and the stripped cells of each row that is not empty."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield reader.line_num, cells


def check_quotes(path: Path, text: str, separator: str) -> None:
    """Refuse a quote that swallows other rows. One that affects only its own row does no harm."""
    lines = list(io.StringIO(text)) if '"' in text else []
    read = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    reader = read(lines)
    while (first := reader.line_num) < len(lines):
        try:
            next(reader)
            if any(
                separator in line.strip(f"{separator} \n")
                for line in lines[first + 1 : reader.line_num]
            ):
                unpadded = (re.sub('" +', '"', line) for line in lines[first : reader.line_num])
                next(read(unpadded, strict=True))
        except csv.Error:
            if reader.line_num == first + 1:
                raise
            problem = 'a quote (") is not closed, and hides the rows below. Close or remove it.'
            raise InputError(f"{path}, line {first + 1}: {problem}") from None
