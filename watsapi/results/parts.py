"""The parts of a results folder's tables, which say what runs it holds.

Finished runs go into tasks.parquet in parts. Each part appears in one step and carries its own
rows of runs.csv, so the parts alone say what is done. The other tables' parts are written just
before, under the same name, and the part of tasks.parquet lists them.
"""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from watsapi.files import replacing
from watsapi.results.applications import application_columns
from watsapi.results.layout import DEVICES, LINKS, LOOPS, PLACEMENT, TASKS, escape_cell, path_of
from watsapi.results.rows import Rows, schema_of

_ROWS_KEY, _TABLES_KEY = b"watsapi.runs", b"watsapi.tables"
UNREADABLE = (OSError, ValueError, KeyError, TypeError, pa.ArrowException)

Row = dict[str, Any]


class Part(NamedTuple):
    """Some runs' rows of runs.csv, and the tables that have a file of this name for them."""

    name: str
    rows: list[Row]
    tables: list[str]

    def is_whole(self, folder: Path) -> bool:
        try:
            for table in self.tables:
                pq.ParquetFile(
                    path_of(folder, table) / self.name, page_checksum_verification=True
                ).read()
        except UNREADABLE:
            return False
        return True


def parts_in(folder: Path) -> Iterator[Part]:
    """Yield a folder's parts, leaving out those whose rows of runs.csv cannot be read."""
    for path in sorted(path_of(folder, TASKS).glob("[!.]*.parquet")):
        try:
            about = pq.read_schema(path).metadata
            rows = json.loads(about[_ROWS_KEY])
            tables = json.loads(about[_TABLES_KEY]) if _TABLES_KEY in about else _implied(rows)
        except UNREADABLE:
            continue
        yield Part(path.name, rows, tables)


def write_part(folder: Path, part: Part, table: str, runs: Sequence[tuple[int, Rows]]) -> None:
    about = {_ROWS_KEY: json.dumps(part.rows), _TABLES_KEY: json.dumps(part.tables)}
    schema = schema_of(table).with_metadata(about if table == TASKS else {})
    batches = [rows.batch(table, run_id) for run_id, rows in runs]
    with replacing(path_of(folder, table) / part.name) as draft:
        pq.write_table(pa.Table.from_batches(batches, schema), draft, write_page_checksum=True)


def write_runs(file: TextIO, rows: Sequence[Row]) -> None:
    header = [*dict.fromkeys(name for row in rows for name in row if name != "error"), "error"]
    write_csv(file, header, ([row.get(name) for name in header] for row in rows))


def write_csv(file: TextIO, header: list[str], rows: Iterable[Iterable[object]]) -> None:
    csv.writer(file).writerows(map(_cell, row) for row in chain([header], rows))


def _cell(value: object) -> object:
    if isinstance(value, str):
        return escape_cell(value)
    return None if value != value else value


def _implied(rows: list[Row]) -> list[str]:
    """Tell a part's tables from its metrics, as parts from Watsapi 0.1 do not list them."""
    known = {name for row in rows for name, value in row.items() if value == value}
    signs = {DEVICES: "lost_to_battery", PLACEMENT: "migrations", LINKS: "migrations"}
    tables = [table for table, sign in signs.items() if sign in known]
    return [TASKS, *tables, *[LOOPS] * bool(application_columns(known, "fog", "p95_delay_s"))]
