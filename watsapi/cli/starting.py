"""Commands for getting started."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import watsapi
from watsapi.cli.options import OverwriteFile

commands = Typer()


@commands.command()
def setup(
    build: Annotated[
        bool, Option("--build", help="Build SimGrid from source, and replace any earlier build.")
    ] = False,
    source: Annotated[
        str | None,
        Option(metavar="PATH_OR_GIT_URL", help="Build this checkout of SimGrid, or clone one."),
    ] = None,
) -> None:
    """Provide SimGrid, or say exactly what is missing."""
    from watsapi.simulation.install import provide

    version = provide(lambda line: print(line, flush=True), build=build, source=source)
    print(f"SimGrid {version} is ready.")


@commands.command()
def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("watsapi-demo"),
) -> None:
    """Run the whole loop on this machine, and write a report."""
    setup()
    from watsapi.cli.demo import run_demo

    run_demo(out)


@commands.command("list")
def list_bundled() -> None:
    """List the bundled scenarios and policies."""
    from watsapi.policies import BUNDLED
    from watsapi.policies.placement import PLACEMENTS
    from watsapi.scenario.loading import bundled_scenarios, load

    print("Scenarios")
    for name in bundled_scenarios():
        print(f"  {name:29}{load(name).description}")
    for title, policies in ("Policies", BUNDLED), ("Placement policies, for fog", PLACEMENTS):
        print(f"\n{title}")
        for name, policy in policies.items():
            print(f"  {name:29}{(policy.__doc__ or '').splitlines()[0]}")


@commands.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    source: Annotated[
        str | None, Option("--from", metavar="SCENARIO", help="Start from this scenario.")
    ] = None,
) -> None:
    """Write a commented scenario and policy to start from."""
    from watsapi.starter.writing import write_starter

    print(write_starter(folder, source))


@commands.command()
def schema() -> None:
    """Print the JSON Schema of scenario files, for editors."""
    from watsapi.scenario.json_schema import json_schema

    print(json_schema(), end="")


@commands.command("import-dewsim")
def import_dewsim(
    config: Annotated[Path, Argument(metavar="CONFIG.cnf", help="An EdgeDewSim configuration.")],
    out: Annotated[Path, Option(metavar="FILE", help="The scenario to write.")],
    policy: Annotated[
        str | None, Option(metavar="P", help="Use this in place of the configuration's scheduler.")
    ] = None,
    instant: Annotated[
        bool, Option("--instant", help="Know finishes and charges at once, as its scheduler does.")
    ] = False,
    overwrite: OverwriteFile = False,
) -> None:
    """Turn an EdgeDewSim configuration and its files into a scenario."""
    from watsapi.importers.dewsim.importing import import_dewsim

    _tell_of_import(import_dewsim(config, out, policy, instant=instant, overwrite=overwrite), out)


@commands.command("import-edgecloudsim")
def import_edgecloudsim(
    config: Annotated[
        Path, Argument(metavar="CONFIG.properties", help="With its two XML files beside it.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The scenario to write.")],
    overwrite: OverwriteFile = False,
) -> None:
    """Turn an EdgeCloudSim configuration into a scenario."""
    from watsapi.importers.edgecloudsim import import_edgecloudsim

    _tell_of_import(import_edgecloudsim(config, out, overwrite=overwrite), out)


@commands.command("import-log")
def import_log(
    log: Annotated[Path, Argument(help="A table with a row per task, or a WfFormat execution.")],
    scenario: Annotated[str, Option(metavar="FILE", help="Describes the system that made it.")],
    policy: Annotated[str, Option(metavar="NAME", help="The policy that the system ran.")],
    out: Annotated[Path, Option(metavar="DIR", help="The results folder to write.")],
    column: Annotated[
        list[str] | None,
        Option(metavar="OURS=YOURS[:UNIT]", help="Name a column, as in finish_s=End:ms."),
    ] = None,
    overwrite: OverwriteFile = False,
) -> None:
    """Turn the log of any system into measured results."""
    columns = {ours.strip(): yours for ours, _, yours in (c.partition("=") for c in column or [])}
    results = watsapi.import_log(
        log, scenario=scenario, policy=policy, out=out, columns=columns, overwrite=overwrite
    )
    for note in results.manifest["notes"][1:]:
        print(f"Note: {note}")
    given = f"{shlex.quote(scenario)} --from {shlex.quote(str(out))}"
    print(f"Wrote {out}. Next: watsapi calibrate {given} --out calibrated.toml")


def _tell_of_import(notes: list[str], out: Path) -> None:
    for note in notes:
        print(f"Note: {note}")
    print(f"Wrote {out}. Next: watsapi simulate {shlex.quote(str(out))} --out simulated")
