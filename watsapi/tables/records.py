"""Read a file of rows that has no header, and whose cells go by their positions."""

import csv
import math
import re
from pathlib import Path
from typing import NamedTuple

from watsapi.errors import InputError
from watsapi.tables.cells import MAYBE_THOUSANDS, number_in, why_ambiguous, why_no_number
from watsapi.tables.text import check_quotes, rows_of, table_text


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
        if "," in cell and MAYBE_THOUSANDS.fullmatch(cell):
            raise self.error(why_ambiguous(cell))
        if not 0 <= (value := number_in(cell)) < math.inf:
            raise self.error(why_no_number(name, cell, "a number, 0 or more"))
        return value


def read_records(path: Path) -> list[Record]:
    """Read a file of rows with no header, in which `#` starts a comment."""
    text = re.sub(r"(?m)^[ \t\"]*#.*", "", table_text(path))
    separator = next((mark for mark in ";\t|" if mark in text), ",")
    try:
        check_quotes(path, text, separator)
        return [Record(path, line, cells) for line, cells in rows_of(text, separator)]
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error}). Save it as text.") from None
