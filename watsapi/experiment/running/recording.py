"""Make the runs that a results folder lacks, and store each as it ends."""

import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Generator
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rich.progress
from rich.console import Console
from rich.markup import escape

import watsapi
from watsapi.errors import InputError, RunError, warn
from watsapi.experiment.planning.plan import AnyCase, C, Plan, Run
from watsapi.experiment.planning.twins import twins_among
from watsapi.experiment.running.manifest import check_it_carries_on, describe
from watsapi.experiment.running.stages import stages
from watsapi.inputs.reads import Reads, absolute, fingerprint
from watsapi.results.layout import VERSION_COLUMNS
from watsapi.results.reading import Results
from watsapi.results.rows import Finished
from watsapi.results.writing import Store

if TYPE_CHECKING:
    from watsapi.experiment.predicting.predictions import Predictions

Out = str | os.PathLike[str] | None
# A run's id with its records or its error, in any order. None only says that time has passed.
Progress = tuple[int, Finished | str] | None


def record(
    plan: Plan[C],
    make: Callable[[list[Run[C]]], Generator[Progress, None, None]],
    *,
    source: str,
    out: Out,
    overwrite: bool,
    shows_progress: bool = True,
    predictions: "Predictions | None" = None,
    **about: Any,
) -> Results:
    """Have `make` do the runs that `out` lacks."""
    folder = Path(out or tempfile.mkdtemp(prefix="watsapi-results-"))
    try:
        with Store(folder, overwrite=overwrite) as store, progress_bar(shows_progress) as bar:
            recorder = _Recorder(plan, store, source, about, predictions)
            line = bar.add_task(escape(f"{plan.scenario.name}, {source}"))
            for total in stages(plan, store.rows):
                runs = [plan[run_id] for run_id in range(total) if run_id not in store.rows]
                bar.update(line, total=total, completed=total - len(runs))
                groups = twins_among(runs) if source == "simulated" else [[run] for run in runs]
                twins = {group[0].id: group for group in groups}
                with closing(make([group[0] for group in groups])) as outcomes:
                    for outcome in outcomes:
                        if outcome is None:
                            store.save_if_due()
                            continue
                        for run in twins[outcome[0]]:
                            recorder.keep(run, outcome[1])
                            bar.update(line, advance=1, refresh=run.id % (total // 200 + 1) == 0)
        if failures := recorder.failures:
            kept = f" Records are in {folder}; the same command tries again." if out else ""
            raise RunError(
                f"{len(failures)} of {len(store.rows)} runs failed.{kept} "
                f"This is from {plan[min(failures)]}:\n{failures[min(failures)]}"
            )
    except BaseException:
        if not out:
            shutil.rmtree(folder)
        raise
    results = Results(folder)
    if not out:
        weakref.finalize(results, shutil.rmtree, folder, ignore_errors=True)
    return results


class _Recorder:
    """Stores runs, and keeps the manifest up to date with what they read and warn of."""

    def __init__(
        self,
        plan: Plan[AnyCase],
        store: Store,
        source: str,
        about: dict[str, Any],
        predictions: "Predictions | None",
    ) -> None:
        self.failures: dict[int, str] = {}
        self._plan, self._store, self._source, self._about = plan, store, source, about
        self._origin, self._shown, self._predictions = plan.scenario.origin, 0, predictions
        self._fingerprints: dict[Path, str] = {}
        self._versions: dict[str, set[str]] = {name: set() for name in VERSION_COLUMNS}
        if old := store.earlier:
            check_it_carries_on(store.folder, old, describe(plan, source, about)[0], self._origin)
            # Runs from Watsapi 0.1 do not have their versions, which only their manifest had.
            first = about["first_versions"] = old.get("first_versions") or old.get("versions") or {}
            for row in store.rows.values():
                row |= {c: row.get(c, first.get(name)) for name, c in VERSION_COLUMNS.items()}
                self._note_versions(row)
                row |= predictions.columns(plan[row["run_id"]], row) if predictions else {}
            self._origin.warnings.update(dict.fromkeys(old.get("warnings_of_runs", [])))
        self._planned = set(self._origin.warnings) - set((old or {}).get("warnings_of_runs", []))
        self._describe()

    def keep(self, run: Run[AnyCase], outcome: Finished | str) -> None:
        """Store a run. It has failed if it broke off, or if a fault cost it tasks."""
        row = row_of(run, self._source)
        versions = {"watsapi_version": watsapi.__version__, "simgrid_version": None}
        if isinstance(outcome, str):
            self.failures[run.id] = outcome
            self._store.add(row | versions | {"status": "failed", "error": outcome})
            if self._said != self._to_say():
                self._describe()
            return
        row |= outcome.metrics
        for key, problem in outcome.warnings:
            self._plan.scenario.warn(key, problem)
        self._plan.notes[:] = dict.fromkeys([*self._plan.notes, *outcome.notes])
        row |= self._predictions.columns(run, outcome.metrics) if self._predictions else {}
        row |= versions | {"simgrid_version": outcome.simgrid}
        if outcome.fault and row["completed"] < row["tasks"]:
            row["status"], self.failures[run.id] = "failed", outcome.fault
        elif outcome.fault:
            warn(f"{run} got over a fault: {outcome.fault}")
        self._note_versions(row)
        has_read_more = outcome.reads is not None and self._note_reads(run, outcome.reads)
        if has_read_more or self._said != self._to_say():
            self._describe()
        self._store.add(row | {"error": outcome.fault}, outcome.tables, outcome.files)

    def _note_reads(self, run: Run[AnyCase], reads: Reads) -> bool:
        codes = run.codes
        news = [code.reads.merge(reads) for code in codes]
        for file in reads.files:
            if file in codes[0].reads.written:
                self._plan.scenario.warn(
                    codes[0].name,
                    f"it reads {file.name} and also writes it, so the file is not kept with the "
                    "results. Runs that depend on what it held cannot be repeated.",
                )
            elif self._fingerprints.setdefault(file, now := fingerprint([file])) != now:
                raise InputError(
                    f"{file}: was edited while runs were reading it. Undo that and the same "
                    "command resumes, or start again with --overwrite."
                )
        return any(news)

    def _note_versions(self, row: dict[str, Any]) -> None:
        for name, seen in self._versions.items():
            if (version := row[VERSION_COLUMNS[name]]) and version not in seen:
                seen.add(version)
                if len(seen) > 1:
                    self._plan.scenario.warn(
                        VERSION_COLUMNS[name],
                        f"the folder mixes runs of versions {' and '.join(sorted(seen))}, whose "
                        "figures may differ. Make them all again with --overwrite.",
                    )

    def _to_say(self) -> tuple[int, ...]:
        return (
            len(self._origin.warnings),
            len(self._plan.notes),
            len(self._about.get("estimates", ())),
        )

    def _describe(self) -> None:
        self._said = self._to_say()
        warnings = self._plan.warnings
        for text in warnings[self._shown :]:
            warn(f"{self._origin.label}: {text}")
        self._shown = len(warnings)
        about = self._about | {"warnings_of_runs": [w for w in warnings if w not in self._planned]}
        about |= {"predictions": self._predictions.to_dict()} if self._predictions else {}
        manifest, copies = describe(self._plan, self._source, about)
        for name, reads in self._origin.reads.items():
            for place, read in manifest["files"].get(name, {}).get("reads", {}).items():
                self._fingerprints.setdefault(absolute(reads.folder / place), read["sha256"])
        self._store.describe(manifest, copies)


def row_of(run: Run[AnyCase], source: str) -> dict[str, Any]:
    case = run.case
    return {
        "run_id": run.id,
        "status": "completed",
        "scenario": case.scenario.name,
        "source": source,
        "policy": run.policy_label,
        **case.settings,
        "repetition": run.repetition,
        "seed": run.seed,
        **{
            key: json.dumps(value) if isinstance(value, dict | list) else value
            for key, value in case.swept.items()
        },
    }


def progress_bar(is_wanted: bool = True, *, counts: bool = True) -> rich.progress.Progress:
    """Make a bar with no thread of its own, which could hold a lock at the moment of a fork."""
    console = Console(stderr=True)
    can_show = find_spec("ipywidgets") if console.is_jupyter else console.is_terminal
    console.quiet = not (is_wanted and can_show)  # Some releases of rich still print a new line.
    return rich.progress.Progress(
        *rich.progress.Progress.get_default_columns(),
        *[rich.progress.MofNCompleteColumn()] * counts,
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        disable=console.quiet,
    )
