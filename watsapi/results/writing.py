"""Write a results folder so that it is whole, and can be resumed, whenever it is cut short.

Finished runs go into tasks.parquet in parts. Each part appears in one step and carries its own
rows of runs.csv, so the parts alone say what is done. The other tables' parts are written just
before, under the same name.
"""

import csv
import fcntl
import json
import os
import shutil
import time
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from itertools import chain
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from watsapi.errors import InputError
from watsapi.files import replacing
from watsapi.results.layout import (
    AS_CSV,
    FOLDERS,
    MANIFEST,
    RUNS,
    TABLES,
    TASKS,
    escape_cell,
)
from watsapi.results.reading import read_manifest
from watsapi.results.rows import Rows, schema_of

SAVE_EVERY_S = 2.0
_ROWS_KEY = b"watsapi.runs"

Row = dict[str, Any]


class Store:
    """Holds a results folder for one command. `rows` has the runs made so far, by id."""

    def __init__(
        self, folder: Path, manifest: Row, copies: Mapping[str, Path], *, overwrite: bool
    ) -> None:
        self._folder = folder
        self._unsaved: list[tuple[Row, Mapping[str, Rows]]] = []
        self._saved_at = time.monotonic()
        self._listed = 0
        self.rows: dict[int, Row] = {}
        self._lock = _lock(folder)
        try:
            self._open(manifest, copies, overwrite)
        except BaseException:
            os.close(self._lock)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self._save()
            self._list_runs()
        finally:
            os.close(self._lock)

    def add(
        self,
        row: Row,
        tables: Mapping[str, Rows] | None = None,
        files: Mapping[str, bytes] | None = None,
    ) -> None:
        """Keep a run. One that failed is made again on resuming."""
        for name, data in (files or {}).items():
            with replacing(self._folder / name) as draft:
                draft.write_bytes(data)
        self.rows[row["run_id"]] = row
        if tables:
            self._unsaved.append((row, tables))
        elif row["source"] != "simulated":
            for table in TABLES:
                self._part(table, _part_name(row)).unlink(missing_ok=True)
        # A real run is dear, and a part to itself lets a second try replace it.
        if row["source"] != "simulated" or time.monotonic() - self._saved_at > SAVE_EVERY_S:
            self._save()
            if len(self.rows) > self._listed * 1.1:  # Rewriting at every save would be quadratic.
                self._list_runs()

    def _open(self, manifest: Row, copies: Mapping[str, Path], overwrite: bool) -> None:
        folder = self._folder
        if (folder / MANIFEST).exists():
            old = read_manifest(folder)
            if not overwrite:
                self.rows = self._saved_rows()
            if not self.rows:
                self._clear(old, keep=set(copies.values()))
            elif differences := _differences(old, manifest):
                raise InputError(
                    f"{folder}: holds another experiment, which differs in {differences}. "
                    "Choose another --out, or replace it with --overwrite."
                )
        elif any(not path.name.startswith(".") for path in folder.iterdir()):
            raise InputError(f"{folder}: holds other files. Choose a new or empty folder as --out.")
        with replacing(folder / MANIFEST) as draft:
            draft.write_text(json.dumps(manifest, indent=2) + "\n")
        for name, original in copies.items():
            with replacing(folder / name) as draft:
                shutil.copyfile(original, draft)
        self._write_part(TASKS, "columns", [], [])
        for part in (part for table in TABLES for part in (folder / table).glob("*.parquet")):
            if not (folder / TASKS / part.name).exists():
                part.unlink()

    def _clear(self, manifest: Row, keep: set[Path]) -> None:
        """Remove what an earlier experiment wrote, and nothing that its user added."""
        inside = self._folder.resolve()
        copies = [n for n in manifest.get("copies", []) if inside in (inside / n).resolve().parents]
        for path in [self._folder / name for name in (RUNS, *AS_CSV.values(), *copies)]:
            if path.absolute() not in keep:
                path.unlink(missing_ok=True)
        for name in FOLDERS:
            shutil.rmtree(self._folder / name, ignore_errors=True)

    def _saved_rows(self) -> dict[int, Row]:
        rows: dict[int, Row] = {}
        for part in (self._folder / TASKS).glob("[!.]*.parquet"):
            try:
                saved = json.loads(pq.read_schema(part).metadata[_ROWS_KEY])
            except (OSError, ValueError, KeyError, TypeError):
                raise InputError(f"{part}: is damaged. Delete it to make its runs again.") from None
            rows |= {row["run_id"]: row for row in saved if row["status"] == "completed"}
        return rows

    def _save(self) -> None:
        if self._unsaved:
            rows = [row for row, _ in self._unsaved]
            for table in reversed(TABLES):
                parts = [(row["run_id"], own[table]) for row, own in self._unsaved if table in own]
                if parts or table == TASKS:
                    self._write_part(table, _part_name(rows[0]), parts, rows * (table == TASKS))
            self._unsaved.clear()
        self._saved_at = time.monotonic()

    def _part(self, table: str, name: str) -> Path:
        return self._folder / table / f"{name}.parquet"

    def _write_part(
        self, table: str, name: str, parts: Sequence[tuple[int, Rows]], rows: Sequence[Row]
    ) -> None:
        schema = schema_of(table).with_metadata({_ROWS_KEY: json.dumps(rows)})
        batches = [part.batch(table, run_id) for run_id, part in parts]
        with replacing(self._part(table, name)) as draft:
            pq.write_table(pa.Table.from_batches(batches, schema), draft)

    def _list_runs(self) -> None:
        if not self.rows:
            return
        rows = [self.rows[run_id] for run_id in sorted(self.rows)]
        own = dict.fromkeys(name for row in rows for name in row if name != "error")
        header = [*own, "error"]
        _write_csv(self._folder / RUNS, header, ([row.get(n) for n in header] for row in rows))
        for table, name in AS_CSV.items():
            if parts := sorted((self._folder / table).glob("[!.]*.parquet")):
                lines = (line.values() for p in parts for line in pq.read_table(p).to_pylist())
                _write_csv(self._folder / name, list(TABLES[table]), lines)
        self._listed = len(rows)


def _write_csv(path: Path, header: list[str], rows: Iterable[Iterable[object]]) -> None:
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(map(_cell, row) for row in chain([header], rows))


def _part_name(first: Row) -> str:
    return f"runs-{first['run_id']:07}"


def _cell(value: object) -> object:
    if isinstance(value, str):
        return escape_cell(value)
    return None if value != value else value


def _lock(folder: Path) -> int:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot hold results: {error.strerror}. Change --out."
        ) from None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise InputError(
            f"{folder}: another command is writing there. Wait for it, or change --out."
        ) from None
    except OSError:
        pass  # Some network file systems have no locks.
    return descriptor


def _differences(old: Row, new: Row) -> str:
    """Name what keeps `new` from carrying on `old`. More repetitions do carry it on."""
    old, new = deepcopy(old), json.loads(json.dumps(new))
    if new["seeds"][: len(old["seeds"])] == old["seeds"]:
        old["scenario"]["sweep"]["repetitions"] = len(new["seeds"])
    for manifest in old, new:
        manifest["scenario"]["sweep"].pop("precision", None)
    old, new = old | old["scenario"], new | new["scenario"]
    ignored = {"scenario", "seeds", "versions", "notes"}
    return ", ".join(key for key in old if key not in ignored and old[key] != new.get(key))
