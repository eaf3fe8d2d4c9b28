"""Open a results folder."""

import csv
import io
import json
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from watsapi.core.scheduling.decisions import COLUMNS, DECISION
from watsapi.errors import InputError, NewerFormatError, warn
from watsapi.files import read_text
from watsapi.results.layout import (
    CONTAINERS,
    DEVICES,
    FORMAT,
    LOOPS,
    MANIFEST,
    NODES,
    PAUSES,
    PLACEMENT,
    POWER,
    RECORDED,
    RUN_TEXT_COLUMNS,
    RUNS,
    TABLES,
    TASKS,
    TRACKS,
    WORKFLOWS,
    path_of,
    unescape_cell,
)

if TYPE_CHECKING:
    import pandas as pd

    from watsapi.results.parts import Part


def read_manifest(folder: Path) -> dict[str, Any]:
    """Return a results folder's manifest, if this release can read the folder."""
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(
            f"{folder}: is not a results folder, as it has no {MANIFEST}. "
            "Give the --out folder of `watsapi simulate` or `watsapi validate`."
        )
    try:
        manifest: dict[str, Any] = json.loads(read_text(path))
        version = int(manifest["format"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path}: is damaged. Restore it, or run the experiment again.") from None
    if version > FORMAT:
        raise NewerFormatError(f"{path}: has format {version}. Upgrade Watsapi to open it.")
    return manifest


class Results:
    """A results folder. Its tables are read on first use."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self.manifest = read_manifest(self.folder)

    def __repr__(self) -> str:
        return f"Results({str(self.folder)!r})"

    @cached_property
    def runs(self) -> "pd.DataFrame":
        """A row per run."""
        from watsapi.results.parts import write_runs

        path = self.folder / RUNS
        saved = {row["run_id"]: row for part in self._parts for row in part.rows}
        try:
            text = path.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise _unreadable(path, error) from None
        if saved and _is_cut(text, max(saved)):
            warn(
                f"{path}: is cut short, so the runs were read from {TASKS}. Run the command that "
                "made the folder again to mend it."
            )
            write_runs(whole := io.StringIO(), [saved[run_id] for run_id in sorted(saved)])
            text = whole.getvalue()
        try:
            return _parse_runs(text)
        except ValueError as error:
            raise _unreadable(path, error) from None

    @cached_property
    def _parts(self) -> list["Part"]:
        from watsapi.results.parts import parts_in

        return list(parts_in(self.folder))

    @cached_property
    def tasks(self) -> "pd.DataFrame":
        """A row per attempt at a task, of every run."""
        return self.tasks_of(self.runs["run_id"].tolist())

    @cached_property
    def workflows(self) -> "pd.DataFrame":
        """A row per instance of a workflow, of every run."""
        return self.table(WORKFLOWS)

    @cached_property
    def pauses(self) -> "pd.DataFrame":
        """A row for each time that an attempt was pre-empted."""
        return self.table(PAUSES)

    @cached_property
    def containers(self) -> "pd.DataFrame":
        """A row for the life of each container."""
        return self.table(CONTAINERS)

    @cached_property
    def devices(self) -> "pd.DataFrame":
        """A row each time a device joined, left, or passed a whole percentage of charge."""
        return self.table(DEVICES)

    @cached_property
    def power(self) -> "pd.DataFrame":
        """A row for each stretch of time in which a node's state and its watts stayed the same."""
        return self.table(POWER)

    @cached_property
    def energy(self) -> "pd.DataFrame":
        """A row for each node of every run, with its joules by what they went into."""
        from watsapi.results.energy import energy_by_use

        return energy_by_use(self.power)

    @cached_property
    def tracks(self) -> "pd.DataFrame":
        """Where moving devices were, in the first repetition."""
        return self.table(TRACKS)

    @cached_property
    def placement(self) -> "pd.DataFrame":
        """A row for each instance of a fog's modules, and for each of its moves."""
        return self.table(PLACEMENT)

    @cached_property
    def nodes(self) -> "pd.DataFrame":
        """A row for each of a fog's nodes, with its utilisation and its energy."""
        return self.table(NODES)

    @cached_property
    def loops(self) -> "pd.DataFrame":
        """A row for each finished pass round a loop of a fog's applications."""
        return self.table(LOOPS)

    @cached_property
    def recorded(self) -> "pd.DataFrame":
        """A row for each call of a policy's `record`, with a column for each name that it gave."""
        import pandas as pd

        rows = self._recorded(decisions=False)
        return rows.join(pd.DataFrame(list(map(json.loads, rows.pop("values")))))

    @cached_property
    def decisions(self) -> "pd.DataFrame":
        """With `log_decisions`, a row for each worker on offer in each answer of a policy."""
        import pandas as pd

        rows, logged = self._recorded(decisions=True), []
        for number, (*when, text) in enumerate(rows.itertuples(index=False)):
            task, answer, views = json.loads(text)[DECISION]
            logged += [(*when, number, task, answer, *view) for view in views]
        columns = [*rows.columns[:-1], "decision", "task", "answer", *COLUMNS]
        return pd.DataFrame(logged, columns=columns)

    def _recorded(self, *, decisions: bool) -> "pd.DataFrame":
        rows = self.table(RECORDED)
        is_wanted = [text.startswith(f'{{"{DECISION}"') == decisions for text in rows["values"]]
        return rows.loc[is_wanted].reset_index(drop=True)

    def by(self, column: str) -> "pd.DataFrame":
        """Sum each run up by a column of `tasks`, such as "application", "tier" or "origin".

        In a fog, the column is "user", "application" or "loop".
        """
        from watsapi.results.breakdown import break_down

        return break_down(self, column)

    def tasks_of(self, run_ids: Sequence[int]) -> "pd.DataFrame":
        """Return the rows of `tasks` for some runs, without loading the others."""
        tasks = self.table(TASKS, run_ids)
        return tasks.sort_values(["run_id", "task", "attempt"], ignore_index=True)

    def table(self, name: str, run_ids: Sequence[int] | None = None) -> "pd.DataFrame":
        """Return a table by its file name, for all runs or some. One that no run has is empty."""
        import pandas as pd

        path = self.folder / name
        wanted = self.runs["run_id"].tolist() if run_ids is None else run_ids
        self._check_parts(name, set(wanted))
        if name != TASKS and not any(path.glob("[!.]*")):
            return pd.DataFrame(columns=list(TABLES[name]))
        try:
            rows = pd.read_parquet(
                path_of(self.folder, name),
                filters=[("run_id", "in", [-1, *wanted])],
                page_checksum_verification=True,
            )
        except (OSError, ValueError) as error:
            raise _unreadable(path, error) from None
        for column in (column for column in TABLES[name] if column not in rows):
            is_text = TABLES[name][column] == "string"
            rows[column] = None if is_text else float("nan")  # An earlier release did not have it.
        return rows.sort_values("run_id", kind="stable", ignore_index=True)

    def _check_parts(self, table: str, wanted: set[int]) -> None:
        """Refuse to pass off the rows of some runs as those of all."""
        if not self._parts:
            return
        left = wanted & set(self.runs["run_id"][self.runs["status"] == "completed"])
        for part in self._parts:
            if table not in part.tables or (self.folder / table / part.name).exists():
                left -= {row["run_id"] for row in part.rows}
        if left:
            raise InputError(
                f"{self.folder / table}: the part with run {min(left)} is missing or damaged. "
                "Run the command that made the folder again."
            )


def _is_cut(text: str, last_run: int) -> bool:
    """Tell whether runs.csv ends before the end of a run's row."""
    try:
        header, *rows = filter(None, csv.reader(io.StringIO(text)))
        ids = [int(row[header.index("run_id")]) for row in rows if len(row) == len(header)]
    except (ValueError, csv.Error):
        return "\n" not in text
    return max(ids, default=-1) < last_run or len(rows[-1]) < len(header)


def _parse_runs(text: str) -> "pd.DataFrame":
    import pandas as pd

    runs = pd.read_csv(
        io.StringIO(text),
        dtype=dict.fromkeys(RUN_TEXT_COLUMNS, str),
        keep_default_na=False,
        na_values=[""],
    )
    for name in runs.select_dtypes(exclude=["number", "bool"]):
        runs[name] = runs[name].map(lambda c: unescape_cell(c) if isinstance(c, str) else c)
    return runs.rename(columns=unescape_cell)


def _unreadable(path: Path, error: Exception) -> InputError:
    reason = "is missing" if isinstance(error, FileNotFoundError) else f"is damaged ({error})"
    return InputError(f"{path}: {reason}. Run the command that made the folder again.")
