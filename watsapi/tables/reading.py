"""The one reader of users' tables, as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, compress, islice, repeat, takewhile
from pathlib import Path
from typing import NamedTuple

from watsapi.errors import InputError, MissingColumnError
from watsapi.file_reports import FileReport
from watsapi.files import read_unzipped, with_plain_newlines
from watsapi.filetypes import HEAD_BYTES, binary_type, text_type
from watsapi.tables.columns import account_for_columns
from watsapi.tables.spreadsheets import UNCOMPUTED, parquet_as_csv, workbook_as_csv

SEPARATORS = ",;\t|"
HEADER_SEARCH_LINES = 50
# Tried in order, unless a byte-order mark says otherwise. The last one decodes anything.
ENCODINGS = ("utf-8", "windows-1252", "latin-1")
_TOTAL = re.compile(r"(?i)(grand |sub-?)?(totals?|sum|summe|gesamt|somme|suma|totale|totaal)\W*")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Table:
    """Columns by name, and the line of the file that each row came from.

    `cells` has the columns that were asked for, as written. `report` accounts for the others.
    """

    path: Path
    separator: str
    header: list[str]
    report: FileReport
    header_line: int = 0
    lines: list[int] = field(default_factory=list)
    cells: dict[str, list[str]] = field(default_factory=dict)
    numbers: dict[str, list[float]] = field(default_factory=dict)
    texts: dict[str, list[str]] = field(default_factory=dict)

    def parse_all(self, names: Sequence[str]) -> None:
        """Add some of `cells` to `numbers`, with NaN for an empty cell."""
        _check_decimal_mark(self, names, _unusual_mark(self.separator))
        self.numbers.update((name, _numbers(self, name, gaps=True)) for name in names)

    def refuse_repeated(self, names: Iterable[str]) -> None:
        """Refuse the table if two of its columns have one of these names."""
        for name in (name for name in names if self.header.count(name) > 1):
            problem = f"two columns are named {name}. Remove or rename one."
            raise InputError(f"{self.path}, line {self.header_line}: {problem}")

    def refuse(self, wrong: Iterable[object], problem: str) -> None:
        """Refuse the table at the first row for which `wrong` is true."""
        for row in compress(range(len(self.lines)), wrong):
            raise self.error(row, problem)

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
    *,
    gaps: bool = False,
    extras: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
    named: Sequence[str | re.Pattern[str]] = (),
    harmless: str = "",
) -> Table:
    """Read the named columns, and account for the others.

    Those in `required` must hold a finite number in every row, unless `gaps` allows empty cells.
    The rest may be absent. An empty cell of a column of numbers is NaN. `extras` are only kept
    in `cells`, so nothing in them is refused. `aliases` has other names for columns. The header
    must also have those in `named`, or names that match them. Columns whose names match `harmless`
    cannot change a result.
    """
    text = table_text(path)
    try:
        separator, header_line, header = _find_header(
            path, text, [*required, *named], unheaded, aliases or {}
        )
        _check_quotes(path, text, separator)
        table = Table(path, separator, header, FileReport(path, "table"), header_line)
        table.refuse_repeated(known := [*required, *optional, *texts])
        _count_data_above_header(table, text)
        columns = _columns(table, (r for r in _rows(text, separator) if r[0] > header_line))
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error}). Save it as CSV.") from None
    if not table.lines and not unheaded:
        raise InputError(f"{path}: has a header but no rows.")
    _drop_totals(table, columns)
    table.cells.update((n, columns[header.index(n)]) for n in (*known, *extras) if n in header)
    table.report.counts["rows"] = len(table.lines)
    others = [(n, cells) for n, cells in zip(header, columns, strict=True) if n not in table.cells]
    account_for_columns(table.report, others, known, harmless, present=header)
    for name in (name for name in known if UNCOMPUTED in table.cells.get(name, ())):
        raise table.error(table.cells[name].index(UNCOMPUTED), _not_a_number(name, UNCOMPUTED, ""))
    table.texts.update((name, table.cells[name]) for name in texts if name in header)
    numeric = [name for name in (*required, *optional) if name in header]
    # A format without a header has semicolons in any locale, so they say nothing of the mark.
    for unusual in ".," if unheaded else _unusual_mark(separator):
        _check_decimal_mark(table, numeric, unusual)
    for name in numeric:
        table.numbers[name] = _numbers(table, name, gaps=gaps or name not in required)
    return table


def column_name(cell: str) -> str:
    """Return the name that a header's cell stands for, whatever its letter case and spacing."""
    return re.sub(r"[\W_]+", "_", cell.casefold()).strip("_")


def read_records(path: Path) -> list["Record"]:
    """Read a file of rows with no header, in which `#` starts a comment."""
    text = re.sub(r"(?m)^[ \t\"]*#.*", "", table_text(path))
    separator = next((mark for mark in ";\t|" if mark in text), ",")
    try:
        _check_quotes(path, text, separator)
        return [Record(path, line, cells) for line, cells in _rows(text, separator)]
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error}). Save it as text.") from None


def table_text(path: Path) -> str:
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


def _columns(table: Table, rows: Iterable[tuple[int, list[str]]]) -> list[list[str]]:
    """Return the cells under each name of the header, and note the rows' lines in the table."""
    columns: list[list[str]] = [[] for _ in table.header]
    for line, row in rows:
        table.lines.append(line)
        if any(row[len(columns) :]):
            raise table.error(-1, "has more cells than the header. Check its separators.")
        for column, cell in zip(columns, chain(row, repeat("")), strict=False):
            column.append(cell)
    return columns


def _drop_totals(table: Table, columns: Sequence[list[str]]) -> None:
    """Leave out a last row that sums up those above it, as a spreadsheet's row of totals does."""
    last = [column[-1] for column in columns if len(column) > 1]
    if not (is_labelled := any(map(_TOTAL.fullmatch, last))) and len(table.lines) < 3:
        return
    sums = [
        math.isclose(total, sum(_parsed(cell) for cell in column[:-1] if cell), rel_tol=1e-3)
        for column in columns
        if (total := _parsed(column[-1])) > 0
    ]
    if (is_labelled and any(sums)) or (sums and all(sums) and _has_gap(columns)):
        clause = f"line {table.lines.pop()} is taken for a row of totals, and left out."
        table.report.leave_out("rows of totals", 1, clause)
        for column in columns:
            column.pop()
    elif all(sums) and len(table.lines) > 3 and sum(map(_has_a_sum, columns)) > 1:
        table.report.assume(f"line {table.lines[-1]} is read as data, but looks like totals.")


def _has_a_sum(column: list[str]) -> bool:
    """A last number that only repeats one above it, among zeros, is no sign of totals."""
    return _parsed(column[-1]) > 0 and sum(_parsed(cell) > 0 for cell in column[:-1]) > 1


def _has_gap(columns: Sequence[list[str]]) -> bool:
    """Tell whether the first column that is filled in all other rows is empty in the last."""
    return next((not column[-1] for column in columns if all(column[:-1])), False)


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield reader.line_num, cells


def _check_quotes(path: Path, text: str, separator: str) -> None:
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


def _count_data_above_header(table: Table, text: str) -> None:
    """Unlike a title, a row of data has several numbers, or one and the width of the header."""
    above = takewhile(lambda row: row[0] < table.header_line, _rows(text, table.separator))
    count = sum(
        sum(bool(re.match(r"[+-]?\.?\d", cell)) for cell in cells)
        + (len(cells) == len(table.header))
        > 1
        for _, cells in above
    )
    clause = (
        f"rows of numbers above the header on line {table.header_line} ({count:,}) are left out. "
        "If they are data, move the header to the top."
    )
    table.report.leave_out("rows above the header", count, clause)


def _find_header(
    path: Path,
    text: str,
    required: Sequence[str | re.Pattern[str]],
    unheaded: Headless | None,
    aliases: Mapping[str, str],
) -> tuple[str, int, list[str]]:
    """Find the row that names the required columns, and with it the separator."""
    missing, found = list(required), list[str]()
    for separator in SEPARATORS:
        for line, row in islice(_rows(text, separator), HEADER_SEARCH_LINES):
            names = list(map(column_name, row))
            names = [n if aliases.get(n) in names else aliases.get(n, n) for n in names]
            lacking = [name for name in required if not _is_among(name, names)]
            if len(lacking) < len(missing) or not found:
                missing, found = lacking, row
            if not missing:
                return separator, line, names
    if unheaded:
        for separator in reversed(SEPARATORS):  # A comma may be a decimal mark.
            for line, row in islice(_rows(text, separator), HEADER_SEARCH_LINES):
                if unheaded.has_row(row):
                    return separator, line - 1, list(unheaded.columns)
    lacked, wanted = (", ".join(map(str, names)) for names in (missing, required))
    seen = f", but reads {', '.join(found)!r:.200}" * bool(found)
    raise MissingColumnError(
        f"{path}: has no column {lacked}. Its header must name {wanted}{seen}."
    )


def _is_among(name: str | re.Pattern[str], names: list[str]) -> bool:
    """A title may match a pattern too, but has no other cell beside it."""
    if isinstance(name, str):
        return name in names
    return sum(map(bool, names)) > 1 and any(map(name.fullmatch, names))


def _unusual_mark(separator: str) -> str:
    return "." if separator == ";" else ","


def _check_decimal_mark(table: Table, names: Sequence[str], unusual: str) -> None:
    """Refuse a table in which a point or a comma might be grouping thousands."""
    usual, columns = "," if unusual == "." else ".", [table.cells[name] for name in names]
    marked = [(row, c) for column in columns for row, c in enumerate(column) if unusual in c]
    if not marked:
        return
    mixed = any(usual in cell for column in columns for cell in column)
    if mixed or all(_MAYBE_THOUSANDS.fullmatch(cell) for _, cell in marked):
        row, cell = marked[0]
        raise table.error(row, _ambiguous(cell))


def _ambiguous(cell: str) -> str:
    return (
        f"{cell!r} is ambiguous. Save numbers without thousands separators, with one decimal mark "
        "throughout, and with more or fewer than three decimals."
    )


def _numbers(table: Table, name: str, *, gaps: bool) -> list[float]:
    return [
        _number(table, row, name, cell) if cell or not gaps else math.nan
        for row, cell in enumerate(table.cells[name])
    ]


def _number(table: Table, row: int, name: str, cell: str) -> float:
    in_seconds = cell[-1:] == "s" and "," not in cell and re.fullmatch(r".*(?<!_per)_s", name)
    if not math.isfinite(value := _parsed(cell[:-1] if in_seconds else cell)):
        raise table.error(row, _not_a_number(name, cell, "a number"))
    return value


def _parsed(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def _not_a_number(name: str, cell: str, wanted: str) -> str:
    if cell == UNCOMPUTED:
        return f"{name} is a formula with no stored value. Open the workbook and save it again."
    found = repr(cell[:60]) if cell else "empty"
    return f"{name} is {found}. Write {wanted}, with no unit or thousands separator."
