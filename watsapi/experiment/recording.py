"""Make the runs that a results folder lacks, and store each as it ends."""

import json
import os
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

from watsapi.errors import RunError, WatsapiWarning
from watsapi.experiment.manifest import describe
from watsapi.experiment.plan import AnyCase, C, Plan, Run
from watsapi.experiment.stages import stages
from watsapi.results.reading import Results
from watsapi.results.rows import Finished
from watsapi.results.writing import Store

Out = str | os.PathLike[str] | None


def record(
    plan: Plan[C],
    make: Callable[[list[Run[C]]], Generator[Finished | str, None, None]],
    *,
    source: str,
    out: Out,
    overwrite: bool,
    **about: Any,
) -> Results:
    """Have `make` do the runs that `out` lacks. It yields each one's records or its error."""
    plan.show_warnings()
    folder = Path(out or tempfile.mkdtemp(prefix="watsapi-results-"))
    failures: list[tuple[Run[C], str]] = []
    try:
        with (
            Store(folder, *describe(plan, source, **about), overwrite=overwrite) as store,
            progress_bar() as bar,
        ):
            line = bar.add_task(escape(f"{plan.scenario.name}, {source}"))
            for total in stages(plan, store.rows):
                runs = [plan[run_id] for run_id in range(total) if run_id not in store.rows]
                bar.update(line, total=total, completed=total - len(runs))
                with closing(make(runs)) as outcomes:
                    for run, outcome in zip(runs, outcomes, strict=False):
                        if error := _keep(store, run, source, outcome):
                            failures.append((run, error))
                        bar.update(line, advance=1, refresh=run.id % (total // 200 + 1) == 0)
        if failures:
            kept = f" Records are in {folder}; the same command tries again." if out else ""
            raise RunError(
                f"{len(failures)} of {len(store.rows)} runs failed.{kept} "
                f"This is from {failures[0][0]}:\n{failures[0][1]}"
            )
    except BaseException:
        if not out:
            shutil.rmtree(folder)
        raise
    results = Results(folder)
    if not out:
        weakref.finalize(results, shutil.rmtree, folder, ignore_errors=True)
    return results


def _keep(store: Store, run: Run[AnyCase], source: str, outcome: Finished | str) -> str | None:
    """Store a run, and return its error if it failed: if it broke off, or a fault cost tasks."""
    if isinstance(outcome, str):
        store.add(_row(run, source, "failed") | {"error": outcome})
        return outcome
    failed = bool(outcome.fault) and outcome.metrics["completed"] < outcome.metrics["tasks"]
    row = _row(run, source, "failed" if failed else "completed") | outcome.metrics
    store.add(row | {"error": outcome.fault}, outcome.tables, outcome.files)
    if outcome.fault and not failed:
        warnings.warn(f"{run} got over a fault: {outcome.fault}", WatsapiWarning, stacklevel=1)
    return outcome.fault if failed else None


def _row(run: Run[AnyCase], source: str, status: str) -> dict[str, Any]:
    case = run.case
    return {
        "run_id": run.id,
        "status": status,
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


def progress_bar() -> Progress:
    """Make a bar with no thread of its own, which could hold a lock at the moment of a fork."""
    console = Console(stderr=True)
    return Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not (console.is_terminal or console.is_jupyter),
    )
