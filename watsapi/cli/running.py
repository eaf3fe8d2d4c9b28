"""Commands that make runs."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

import watsapi
from watsapi.cli import options as o
from watsapi.files import replacing

if TYPE_CHECKING:
    from watsapi import Results

commands = Typer()


@commands.command()
def render(
    scenario: o.Scenario,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")],
    workers: Annotated[int | None, Option(metavar="N", help="How many; by default all.")] = None,
    settings: o.Set = None,
) -> None:
    """Write the platform.xml and deployment.xml that SimGrid loads."""
    from watsapi.experiment.options import planned

    options = o.run_options(repetitions=1, settings=settings)
    options["set"] = {**(options["set"] or {}), "sweep.workers": workers}
    with planned(scenario, options) as plan:
        texts = plan.cases[0].xml(plan.seeds[0])
        for name, text in zip(["platform", "deployment"], texts, strict=True):
            with replacing(out / f"{name}.xml") as draft:
                draft.write_text(text, encoding="utf-8")
            print(out / f"{name}.xml")


@commands.command()
def simulate(
    scenario: o.Scenario,
    out: o.Out,
    policy: o.Policy = None,
    workers: o.Workers = None,
    repetitions: o.Repetitions = None,
    seed: o.Seed = None,
    settings: o.Set = None,
    jobs: Annotated[
        int | None, Option(metavar="N", help="Runs at a time; by default one per core.")
    ] = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Run a scenario on SimGrid."""
    options = o.run_options(policy, workers, repetitions, seed, settings)
    with _resumable():
        _tell(watsapi.simulate(scenario, out=out, jobs=jobs, overwrite=overwrite, **options))


@commands.command()
def validate(
    scenario: o.Scenario,
    out: o.Out,
    testbed: o.Testbed = "local",
    policy: o.Policy = None,
    workers: o.Workers = None,
    repetitions: o.Repetitions = None,
    seed: o.Seed = None,
    settings: o.Set = None,
    pacing: o.Pacing = True,
    overwrite: o.Overwrite = False,
) -> None:
    """Run a scenario on nodes, over SSH."""
    options = o.run_options(policy, workers, repetitions, seed, settings)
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


def _tell(results: "Results") -> None:
    runs, folder = results.runs, shlex.quote(str(results.folder))
    done = f"{len(runs):,} {results.manifest['source']} run{'s' * (len(runs) > 1)}"
    if "tasks" in runs:
        done += f", {runs['completed'].sum():,} of {runs['tasks'].sum():,} tasks completed"
    print(f"{done}. Next: watsapi compare {folder}")
