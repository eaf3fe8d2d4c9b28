"""The arguments and options that several commands share."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from watsapi.errors import InputError

if TYPE_CHECKING:
    from watsapi.experiment.planning.options import RunOptions

Scenario = Annotated[
    str,
    Argument(metavar="SCENARIO", help="A TOML file, a name from `watsapi list`, or old results."),
]
OUT = Option(metavar="DIR", help="The results folder. The same command resumes in it.")
Out = Annotated[Path, OUT]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the results that --out holds.")]
OverwriteFile = Annotated[bool, Option("--overwrite", help="Replace --out if it exists.")]
Policy = Annotated[
    list[str] | None,
    Option(metavar="P", help="A name, file.py:Class or a trained file. Repeatable."),
]
Workers = Annotated[str | None, Option(metavar="COUNTS", help="As in 1-10 or 1,2,5.")]
Repetitions = Annotated[int | None, Option(metavar="N", help="Runs of each case.")]
Precision = Annotated[
    float | None,
    Option(metavar="SHARE", help="Repeat until each interval is within this share, as in 0.02."),
]
Seed = Annotated[int | None, Option(metavar="N", help="The seed of the first repetition.")]
Set = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="KEY=VALUE", help="Replace a key, as in workload.count=20. Repeatable."
    ),
]
Testbed = Annotated[
    str, Option(metavar="local|FILE", help="Emulated nodes on this machine, or an inventory.")
]
Pacing = Annotated[bool, Option(help="Hold local nodes to their stated speeds.")]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else.")]


def run_options(
    policy: Policy = None,
    workers: Workers = None,
    repetitions: Repetitions = None,
    seed: Seed = None,
    settings: Set = None,
) -> "RunOptions":
    return {
        "policy": policy,
        "workers": workers,
        "repetitions": repetitions,
        "seed": seed,
        "set": changes(settings),
    }


def changes(settings: Set) -> dict[str, Any]:
    """Return the keys and values that were given with --set."""
    return dict(map(_setting, settings or []))


def pair(option: str, text: str, form: str) -> tuple[str, str]:
    """Split an option's text at its first equals sign. `form` tells a user how to write it."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not name:
        raise InputError(f"{option} {text}: write it as {form}.")
    return name, value


def _setting(text: str) -> tuple[str, Any]:
    """Read the value as TOML, or as plain text, so that 5ms needs no quotes."""
    key, value = pair("--set", text, "KEY=VALUE, as in workload.count=20")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except ValueError:
        return key, value
