"""Write a results folder so that it is whole, and can be resumed, whenever it is cut short."""

import json
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from watsapi.errors import InputError, NewerFormatError, warn
from watsapi.files import replacing
from watsapi.results.layout import AS_CSV, FOLDERS, FORMAT, MANIFEST, RUNS, TABLES, TASKS, path_of
from watsapi.results.parts import Part, Row, parts_in, write_csv, write_part, write_runs
from watsapi.results.reading import read_manifest
from watsapi.results.rows import Rows

SAVE_EVERY_S = 2.0
# runs.csv is rewritten whole, so the next rewrite waits this many times as long as the last took.
LISTING_PAUSE = 20
_COLUMNS = Part("columns.parquet", [], [TASKS])


class Store:
    """Holds a results folder for one command, and changes nothing there until `describe`.

    `rows` has the runs made so far, by id, and `earlier` their manifest, if there are any.
    """

    def __init__(self, folder: Path, *, overwrite: bool) -> None:
        self.folder = folder
        self._unsaved: list[tuple[Row, Mapping[str, Rows]]] = []
        self._saved_at = self._list_at = time.monotonic()
        self._is_open = self._unlisted = False
        self._lock = _lock(folder)
        try:
            self._manifest = _read_earlier(folder, overwrite)
            self._whole = [] if overwrite else [p for p in parts_in(folder) if p.is_whole(folder)]
        except BaseException:
            os.close(self._lock)
            raise
        rows = (row for part in self._whole for row in part.rows if row["status"] == "completed")
        self.rows: dict[int, Row] = {row["run_id"]: row for row in rows}
        found = [] if overwrite else [path.name for path in (folder / TASKS).glob("runs-*")]
        self._damaged = sorted(set(found) - {part.name for part in self._whole})
        self.earlier = self._manifest if self.rows or self._damaged else None
        self._copied: dict[str, Path] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            if self._is_open:
                self._save()
                self._list_runs()
        finally:
            os.close(self._lock)

    def describe(self, manifest: Row, copies: Mapping[str, Path]) -> None:
        """Write the manifest, and the copies of the user's files by their names here."""
        folder = self.folder
        if not self._is_open:
            self._keep_whole_parts()
        for name, original in copies.items():
            if self._copied.get(name) != original:
                with replacing(folder / name) as draft:
                    shutil.copy(original, draft)
        with replacing(folder / MANIFEST) as draft:
            draft.write_text(json.dumps(manifest, indent=2) + "\n")
        inside, needed = folder.resolve(), {path.resolve() for path in copies.values()}
        for name in set(self._manifest.get("copies", [])) - copies.keys():
            if inside in (path := (folder / name).resolve()).parents and path not in needed:
                path.unlink(missing_ok=True)
        self._manifest, self._copied, self._is_open = manifest, dict(copies), True

    def add(
        self,
        row: Row,
        tables: Mapping[str, Rows] | None = None,
        files: Mapping[str, bytes] | None = None,
    ) -> None:
        """Keep a run. One that failed is made again on resuming."""
        for name, data in (files or {}).items():
            with replacing(self.folder / name) as draft:
                draft.write_bytes(data)
        self.rows[row["run_id"]], self._unlisted = row, True
        if tables:
            self._unsaved.append((row, tables))
        elif row["source"] != "simulated":
            for table in TABLES:
                (self.folder / table / _part_name(row)).unlink(missing_ok=True)
        # A real run is costly, so it is saved at once, in its own part that a retry can replace.
        self.save_if_due(at_once=row["source"] != "simulated")

    def save_if_due(self, *, at_once: bool = False) -> None:
        if at_once or time.monotonic() - self._saved_at > SAVE_EVERY_S:
            self._save()
            if self._unlisted and (began := time.monotonic()) > self._list_at:
                self._list_runs()
                self._list_at = began + LISTING_PAUSE * (time.monotonic() - began)

    def _keep_whole_parts(self) -> None:
        """Remove what Watsapi wrote here, except the parts to resume from. A user's files stay."""
        folder, whole = self.folder, {part.name for part in self._whole if self.rows}
        # If this is cut short without a manifest, the next try takes the folder for a stranger's.
        if not (folder / MANIFEST).exists():
            with replacing(folder / MANIFEST) as draft:
                draft.write_text(json.dumps({"format": FORMAT}))
        for name in self._damaged:
            warn(f"{folder}: a table's {name} is damaged or missing, so its runs are made again.")
        if not self.rows:
            for name in RUNS, *AS_CSV.values():
                (folder / name).unlink(missing_ok=True)
            for name in FOLDERS:
                shutil.rmtree(folder / name, ignore_errors=True)
        for path in (path for table in TABLES for path in (folder / table).glob("*.parquet")):
            if path.name not in whole:
                path.unlink()
        write_part(folder, _COLUMNS, TASKS, [])

    def _save(self) -> None:
        if unsaved := sorted(self._unsaved, key=lambda pair: pair[0]["run_id"]):
            tables = [t for t in TABLES if t == TASKS or any(t in own for _, own in unsaved)]
            part = Part(_part_name(unsaved[0][0]), [row for row, _ in unsaved], tables)
            for table in reversed(tables):
                runs = [(row["run_id"], own[table]) for row, own in unsaved if table in own]
                write_part(self.folder, part, table, runs)
            self._unsaved.clear()
        self._saved_at = time.monotonic()

    def _list_runs(self) -> None:
        if not self.rows:
            return
        with _new_csv(self.folder / RUNS) as file:
            write_runs(file, [self.rows[run_id] for run_id in sorted(self.rows)])
        for table, name in AS_CSV.items():
            if parts := sorted(path_of(self.folder, table).glob("[!.]*.parquet")):
                lines = pa.concat_tables(map(pq.read_table, parts)).sort_by("run_id").to_pylist()
                with _new_csv(self.folder / name) as file:
                    write_csv(file, list(TABLES[table]), (line.values() for line in lines))
        self._unlisted = False


@contextmanager
def _new_csv(path: Path) -> Iterator[TextIO]:
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        yield file


def _part_name(first: Row) -> str:
    return f"runs-{first['run_id']:07}.parquet"


def _read_earlier(folder: Path, overwrite: bool) -> Row:
    """Return the folder's manifest, or an empty one where there is nothing to keep."""
    is_ours = (folder / TASKS / _COLUMNS.name).exists()
    if not ((folder / MANIFEST).exists() or is_ours):
        if any(not path.name.startswith(".") for path in folder.iterdir()):
            raise InputError(f"{folder}: holds other files. Choose a new or empty folder as --out.")
        return {}
    try:
        return read_manifest(folder)
    except InputError as error:
        if not (is_ours or (folder / RUNS).exists()) or isinstance(error, NewerFormatError):
            raise
        if overwrite:
            return {}
        raise InputError(
            f"{folder / MANIFEST}: is damaged or missing. Restore it, or start again with "
            "--overwrite."
        ) from None


def _lock(folder: Path) -> int:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot hold results: {error.strerror}. Change --out."
        ) from None
    try:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise InputError(
            f"{folder}: another command is writing there. Wait for it, or change --out."
        ) from None
    except (OSError, ImportError):
        pass  # Some systems, and some network file systems, have no locks.
    return descriptor
