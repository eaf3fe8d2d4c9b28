"""Commands that make runs."""

import csv
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

import watsapi
from watsapi.cli import options as o
from watsapi.cli.printing import show
from watsapi.errors import InputError
from watsapi.files import replacing
from watsapi.results.layout import RUNS

if TYPE_CHECKING:
    from watsapi import Results

commands = Typer()


@commands.command()
def describe(scenario: o.Scenario, settings: o.Set = None, as_json: o.Json = False) -> None:
    """Say what a scenario holds, and what was read, assumed and left out of its files."""
    show(watsapi.describe(scenario, set=o.changes(settings)), as_json=as_json)


@commands.command()
def render(
    scenario: o.Scenario,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")],
    workers: Annotated[int | None, Option(metavar="N", help="How many; by default all.")] = None,
    settings: o.Set = None,
) -> None:
    """Write the platform.xml and deployment.xml that SimGrid loads."""
    from watsapi.experiment.planning.options import planned

    changes = o.changes(settings) | {"sweep.workers": workers}
    with planned(scenario, o.run_options(repetitions=1) | {"set": changes}) as plan:
        texts = plan.cases[0].xml(plan.seeds[0])
        for name, text in zip(["platform", "deployment"], texts, strict=True):
            with replacing(out / f"{name}.xml") as draft:
                draft.write_text(text, encoding="utf-8")
            print(out / f"{name}.xml")


@commands.command()
def simulate(
    scenario: o.Scenario,
    out: Annotated[Path | None, o.OUT] = None,
    policy: o.Policy = None,
    workers: o.Workers = None,
    repetitions: o.Repetitions = None,
    precision: o.Precision = None,
    seed: o.Seed = None,
    settings: o.Set = None,
    jobs: Annotated[
        int | None, Option(metavar="N", help="Runs at a time; by default one per core.")
    ] = None,
    dask: Annotated[
        str | None, Option(metavar="ADDRESS", help="Have a Dask scheduler's workers make the runs.")
    ] = None,
    timeout: Annotated[
        str | None, Option(metavar="TIME", help="Fail a run that takes longer, as in 10min.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only show the plan and estimate its time.")
    ] = False,
    debug: Annotated[
        bool, Option("--debug", help="Make one run at a time, which a debugger may pause.")
    ] = False,
    overwrite: o.Overwrite = False,
) -> None:
    """Run a scenario on SimGrid."""
    options = o.run_options(policy, workers, repetitions, seed, settings)
    options["precision"] = precision
    if dry_run:
        from watsapi.experiment.planning.options import planned
        from watsapi.experiment.running.forecast import forecast
        from watsapi.experiment.running.simulating import processes_for

        with planned(scenario, options) as plan:
            print(forecast(plan, processes_for(jobs)))
        return
    if out is None:
        raise InputError("--out: is missing. Name a folder for the results.")
    with _resumable():
        results = watsapi.simulate(
            scenario,
            out=out,
            jobs=jobs,
            dask=dask,
            timeout=timeout,
            debug=debug,
            overwrite=overwrite,
            **options,
        )
        _tell(results)


@commands.command()
def validate(
    scenario: o.Scenario,
    out: o.Out,
    testbed: o.Testbed = "local",
    policy: o.Policy = None,
    workers: o.Workers = None,
    repetitions: o.Repetitions = None,
    precision: o.Precision = None,
    seed: o.Seed = None,
    settings: o.Set = None,
    pacing: o.Pacing = True,
    overwrite: o.Overwrite = False,
) -> None:
    """Run a scenario on nodes, over SSH."""
    options = o.run_options(policy, workers, repetitions, seed, settings)
    options["precision"] = precision
    with _resumable():
        results = watsapi.validate(
            scenario, testbed=testbed, out=out, pacing=pacing, overwrite=overwrite, **options
        )
        _tell(results)


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print("Stopped. Finished runs are kept, and the same command resumes.", file=sys.stderr)
        raise


def _mean(runs: list[dict[str, str]], column: str) -> float | None:
    values = [float(run[column]) for run in runs if run.get(column)]
    return sum(values) / len(values) if values else None


def _tell(results: "Results") -> None:
    """Sum the runs up in a line. Importing pandas for that would take longer than a short run."""
    with (results.folder / RUNS).open(newline="", encoding="utf-8") as file:
        runs, folder = list(csv.DictReader(file)), shlex.quote(str(results.folder))
    done = f"{len(runs):,} {results.manifest['source']} run{'s' * (len(runs) > 1)}"
    if "tasks" in runs[0]:
        completed, tasks = (sum(int(run[name]) for run in runs) for name in ("completed", "tasks"))
        done += f", {completed:,} of {tasks:,} tasks completed"
    if containers := _mean(runs, "mean_containers"):
        rate = _mean(runs, "cold_start_rate")
        done += "" if rate is None else f", {100 * rate:.3g} % cold starts"
        done += f", {containers:,.{2 if containers < 10 else 0}f} containers on average"
    for statement in results.manifest.get("predictions", {}).get("statements", []):
        print(statement)
    print(f"{done}. Next: watsapi compare {folder}")
