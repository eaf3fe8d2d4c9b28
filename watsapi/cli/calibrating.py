"""Commands that measure a testbed."""

import logging
import shlex
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import watsapi
from watsapi.cli import options as o
from watsapi.cli.printing import show

commands = Typer()


@commands.command()
def probe(
    scenario: o.Scenario,
    testbed: o.Testbed = "local",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the samples and a page of plots.")
    ] = None,
    duration: Annotated[str, Option(metavar="TIME", help="How long to ping for.")] = "10s",
    workers: Annotated[int | None, Option(metavar="N", help="How many to probe.")] = None,
    settings: o.Set = None,
    pacing: o.Pacing = True,
    as_json: o.Json = False,
) -> None:
    """Measure round trips, bandwidths and node speeds."""
    changes = o.changes(settings)
    found = watsapi.probe(
        scenario, testbed=testbed, duration=duration, pacing=pacing, workers=workers, set=changes
    )
    show(found, as_json=as_json, written=[found.save(out)] if out else [])


@commands.command()
def calibrate(
    scenario: o.Scenario,
    out: Annotated[Path, Option(metavar="FILE", help="The scenario file to write.")],
    results: Annotated[
        list[Path] | None,
        Option("--from", metavar="RESULTS", help="Use these runs, and no testbed. Repeatable."),
    ] = None,
    testbed: o.Testbed = "local",
    policy: o.Policy = None,
    workers: o.Workers = None,
    repetitions: o.Repetitions = None,
    seed: o.Seed = None,
    settings: o.Set = None,
    pacing: o.Pacing = True,
    hold_out: Annotated[
        bool, Option(help="Make a few more runs, which give predictions an interval.")
    ] = True,
) -> None:
    """Write a scenario with the figures measured on a testbed, or found in results."""
    options = o.run_options(policy, workers, repetitions, seed, settings)
    from watsapi.validation.calibration.progress import LOG

    LOG.addHandler(logging.StreamHandler())
    LOG.setLevel(logging.INFO)
    calibrated = watsapi.calibrate(
        scenario,
        testbed=testbed,
        out=out,
        pacing=pacing,
        results=results or (),
        hold_out=hold_out,
        **options,
    )
    heading = out.read_text("utf-8").partition("\n\n")[0].splitlines()
    for line in (line.removeprefix("# ") for line in heading):
        if line not in calibrated.origin.doubts:  # Those have been warned of.
            print(line)
    print(f"Wrote {out}. Next: watsapi simulate {shlex.quote(str(out))} --out predicted")
