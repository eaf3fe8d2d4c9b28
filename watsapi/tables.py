"""The one reader of users' tables, as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from watsapi.errors import InputError
from watsapi.files import read_text

SEPARATORS = ",;\t|"
HEADER_SEARCH_LINES = 50
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Table:
    """Columns by name, and the line of the file that each row came from."""

    path: Path
    lines: list[int]
    numbers: dict[str, list[float]]
    texts: dict[str, list[str]]

    def error(self, row: int, problem: str) -> InputError:
        """Return an error that points at a row's line."""
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}")


class Headless(NamedTuple):
    """A format whose header is optional, and which may have no rows."""

    columns: Sequence[str]
    first_words: Collection[str]

    def has_row(self, cells: Sequence[str]) -> bool:
        """Tell a row, even a faulty one, from a title."""
        width = len(self.columns)
        return len(cells) >= width and (all(cells[:width]) or cells[0].upper() in self.first_words)


class Record(NamedTuple):
    """A row of a file that has no header."""

    path: Path
    line: int
    cells: list[str]

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")

    def text(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""

    def number(self, position: int, name: str) -> float:
        """Return a cell's number, which may not be negative."""
        cell = self.text(position)
        if "," in cell and _MAYBE_THOUSANDS.fullmatch(cell):
            raise self.error(_ambiguous(cell))
        if not 0 <= (value := _parsed(cell)) < math.inf:
            raise self.error(_not_a_number(name, cell, "a number, 0 or more"))
        return value


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    texts: Sequence[str] = (),
    unheaded: Headless | None = None,
) -> Table:
    """Read the named columns, and ignore the others.

    Those in `required` must hold a finite number in every row. Those in `optional` and `texts`
    may be absent, and an empty cell of an optional column is NaN.
    """
    text = read_text(path)
    try:
        separator, header_line, header = _find_header(path, text, required, unheaded)
        wanted = [name for name in (*required, *optional, *texts) if name in header]
        if twice := [name for name in wanted if header.count(name) > 1]:
            raise InputError(f"{path}, line {header_line}: two columns are named {twice[0]}.")
        table = Table(path, [], {}, {})
        cells: dict[str, list[str]] = {name: [] for name in wanted}
        places = [(header.index(name), cells[name]) for name in wanted]
        for line, row in _rows(text, separator):
            if line > header_line:
                table.lines.append(line)
                if any(row[len(header) :]):
                    raise table.error(-1, "has more cells than the header. Check its separators.")
                for index, column in places:
                    column.append(row[index] if index < len(row) else "")
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error}). Save it as CSV.") from None
    if not table.lines and not unheaded:
        raise InputError(f"{path}: has a header but no rows.")
    table.texts.update((name, cells.pop(name)) for name in texts if name in cells)
    if unheaded:  # Such a format has semicolons in any locale, so they say nothing of the mark.
        _check_decimal_mark(table, cells, unusual=".")
        _check_decimal_mark(table, cells, unusual=",")
    else:
        _check_decimal_mark(table, cells, unusual="." if separator == ";" else ",")
    for name, column in cells.items():
        table.numbers[name] = [
            _number(table, row, name, cell) if cell or name in required else math.nan
            for row, cell in enumerate(column)
        ]
    return table


def read_records(path: Path) -> list["Record"]:
    """Read a file of rows with no header, in which `#` starts a comment."""
    text = re.sub(r"(?m)^[ \t\"]*#.*", "", read_text(path))
    separator = next((mark for mark in ";\t|" if mark in text), ",")
    try:
        return [Record(path, line, cells) for line, cells in _rows(text, separator)]
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error}). Save it as text.") from None


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield reader.line_num, cells


def _find_header(
    path: Path, text: str, required: Sequence[str], unheaded: Headless | None
) -> tuple[str, int, list[str]]:
    """Find the row that names the required columns, and with it the separator."""
    missing = list(required)
    for separator in SEPARATORS:
        for line, row in islice(_rows(text, separator), HEADER_SEARCH_LINES):
            names = [re.sub(r"[\W_]+", "_", cell.casefold()).strip("_") for cell in row]
            missing = min(missing, [name for name in required if name not in names], key=len)
            if not missing:
                return separator, line, names
    if unheaded:
        for separator in reversed(SEPARATORS):  # A comma may be a decimal mark.
            for line, row in islice(_rows(text, separator), HEADER_SEARCH_LINES):
                if unheaded.has_row(row):
                    return separator, line - 1, list(unheaded.columns)
    raise InputError(
        f"{path}: has no column {', '.join(missing)}. Its header must name {', '.join(required)}."
    )


def _check_decimal_mark(table: Table, cells: dict[str, list[str]], unusual: str) -> None:
    """Refuse a table in which a point or a comma might be grouping thousands."""
    usual = "," if unusual == "." else "."
    marked = [(row, c) for column in cells.values() for row, c in enumerate(column) if unusual in c]
    if not marked:
        return
    mixed = any(usual in cell for column in cells.values() for cell in column)
    if mixed or all(_MAYBE_THOUSANDS.fullmatch(cell) for _, cell in marked):
        row, cell = marked[0]
        raise table.error(row, _ambiguous(cell))


def _ambiguous(cell: str) -> str:
    return (
        f"{cell!r} is ambiguous. Save numbers without thousands separators, with one decimal mark "
        "throughout, and with more or fewer than three decimals."
    )


def _number(table: Table, row: int, name: str, cell: str) -> float:
    if not math.isfinite(value := _parsed(cell)):
        raise table.error(row, _not_a_number(name, cell, "a number"))
    return value


def _parsed(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def _not_a_number(name: str, cell: str, wanted: str) -> str:
    found = repr(cell[:60]) if cell else "empty"
    return f"{name} is {found}. Write {wanted}, with no unit or thousands separator."
