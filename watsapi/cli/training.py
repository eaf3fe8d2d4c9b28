"""The command that trains a policy."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import watsapi
from watsapi.cli import options as o

commands = Typer()


@commands.command()
def train(
    scenarios: Annotated[
        list[str],
        Argument(metavar="SCENARIO...", help="TOML files, or names from `watsapi list`."),
    ],
    agent: Annotated[str, Option(metavar="NAME", help="lbets, rl-ots or dew-ppo.")],
    out: Annotated[Path, Option(metavar="FILE", help="The weights to write.")],
    preset: Annotated[str, Option(metavar="quick|push|paper", help="Which settings.")] = "quick",
    seed: Annotated[int, Option(metavar="N", help="Of the network and its episodes.")] = 1,
    steps: Annotated[int | None, Option(metavar="N", help="In place of the preset's.")] = None,
    start_from: Annotated[
        Path | None, Option("--from", metavar="FILE", help="Go on from these weights.")
    ] = None,
    settings: o.Set = None,
    workers: o.Workers = None,
) -> None:
    """Train a policy on one scenario or a mix, for use as --policy FILE."""
    name = shlex.quote(str(out))
    try:
        watsapi.train(
            scenarios,
            agent=agent,
            out=out,
            preset=preset,
            seed=seed,
            steps=steps,
            start_from=start_from,
            set=o.changes(settings),
            workers=workers,
        )
    except KeyboardInterrupt:
        if out.exists():
            print(f"Stopped. To go on from what was learned, add --from {name}", file=sys.stderr)
        raise
    first = shlex.quote(scenarios[0])
    print(f"Wrote {out}. Next: watsapi simulate {first} --policy {name} --out tested")
