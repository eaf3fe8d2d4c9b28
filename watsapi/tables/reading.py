"""Read a table that has a header, as people and spreadsheets save it."""

import csv
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, islice, repeat, takewhile
from pathlib import Path
from typing import NamedTuple

from watsapi.errors import InputError, MissingColumnError
from watsapi.file_reports import FileReport
from watsapi.tables.cells import MAYBE_THOUSANDS, number_in, why_ambiguous, why_no_number
from watsapi.tables.columns import account_for_columns
from watsapi.tables.spreadsheets import UNCOMPUTED
from watsapi.tables.text import check_quotes, rows_of, table_text
from watsapi.tables.totals import drop_totals

SEPARATORS = ",;\t|"
HEADER_SEARCH_LINES = 50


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
    """A format whose header is optional, and which may have no rows.

    `columns` names its cells in order. `first_words` are those that its rows can begin with.
    """

    columns: Sequence[str]
    first_words: Collection[str]

    def has_row(self, cells: Sequence[str]) -> bool:
        """Tell a row, even a faulty one, from a title."""
        width = len(self.columns)
        return len(cells) >= width and (all(cells[:width]) or cells[0].upper() in self.first_words)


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
        check_quotes(path, text, separator)
        table = Table(path, separator, header, FileReport(path, "table"), header_line)
        table.refuse_repeated(known := [*required, *optional, *texts])
        _count_data_above_header(table, text)
        columns = _columns(table, (r for r in rows_of(text, separator) if r[0] > header_line))
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error}). Save it as CSV.") from None
    if not table.lines and not unheaded:
        raise InputError(f"{path}: has a header but no rows.")
    drop_totals(columns, table.lines, table.report)
    table.cells.update((n, columns[header.index(n)]) for n in (*known, *extras) if n in header)
    table.report.counts["rows"] = len(table.lines)
    others = [(n, cells) for n, cells in zip(header, columns, strict=True) if n not in table.cells]
    account_for_columns(table.report, others, known, harmless, present=header)
    for name in (name for name in known if UNCOMPUTED in table.cells.get(name, ())):
        raise table.error(table.cells[name].index(UNCOMPUTED), why_no_number(name, UNCOMPUTED, ""))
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


def _count_data_above_header(table: Table, text: str) -> None:
    """Report the rows above the header that look like data, and not like a title.

    Such a row has several numbers, or has one number and is as wide as the header.
    """
    above = takewhile(lambda row: row[0] < table.header_line, rows_of(text, table.separator))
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
        for line, row in islice(rows_of(text, separator), HEADER_SEARCH_LINES):
            names = list(map(column_name, row))
            names = [n if aliases.get(n) in names else aliases.get(n, n) for n in names]
            lacking = [name for name in required if not _is_among(name, names)]
            if len(lacking) < len(missing) or not found:
                missing, found = lacking, row
            if not missing:
                return separator, line, names
    if unheaded:
        for separator in reversed(SEPARATORS):  # A comma may be a decimal mark.
            for line, row in islice(rows_of(text, separator), HEADER_SEARCH_LINES):
                if unheaded.has_row(row):
                    return separator, line - 1, list(unheaded.columns)
    lacked, wanted = (", ".join(map(str, names)) for names in (missing, required))
    seen = f", but reads {', '.join(found)!r:.200}" * bool(found)
    raise MissingColumnError(
        f"{path}: has no column {lacked}. Its header must name {wanted}{seen}."
    )


def _is_among(name: str | re.Pattern[str], names: list[str]) -> bool:
    """Tell whether a row has a name. A pattern does not match a lone cell, which is a title."""
    if isinstance(name, str):
        return name in names
    return sum(map(bool, names)) > 1 and any(map(name.fullmatch, names))


def _unusual_mark(separator: str) -> str:
    """Return the decimal mark that a table with this separator is less likely to use."""
    return "." if separator == ";" else ","


def _check_decimal_mark(table: Table, names: Sequence[str], unusual: str) -> None:
    """Refuse a table in which a point or a comma might be grouping thousands."""
    usual, columns = "," if unusual == "." else ".", [table.cells[name] for name in names]
    marked = [(row, c) for column in columns for row, c in enumerate(column) if unusual in c]
    if not marked:
        return
    mixed = any(usual in cell for column in columns for cell in column)
    if mixed or all(MAYBE_THOUSANDS.fullmatch(cell) for _, cell in marked):
        row, cell = marked[0]
        raise table.error(row, why_ambiguous(cell))


def _numbers(table: Table, name: str, *, gaps: bool) -> list[float]:
    return [
        _number(table, row, name, cell) if cell or not gaps else math.nan
        for row, cell in enumerate(table.cells[name])
    ]


def _number(table: Table, row: int, name: str, cell: str) -> float:
    # Workbooks and DataFrames give a duration as seconds with an "s", as in 1.5s.
    in_seconds = cell[-1:] == "s" and "," not in cell and re.fullmatch(r".*(?<!_per)_s", name)
    if not math.isfinite(value := number_in(cell[:-1] if in_seconds else cell)):
        raise table.error(row, why_no_number(name, cell, "a number"))
    return value
