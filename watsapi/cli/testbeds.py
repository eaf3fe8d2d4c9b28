"""Commands that get a testbed ready."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from watsapi.cli import options as o
from watsapi.cli.printing import show

commands = Typer()


@commands.command()
def check(
    testbed: o.Testbed,
    scenario: Annotated[
        str | None, Argument(metavar="[SCENARIO]", help="Also check that the nodes can run this.")
    ] = None,
    policy: o.Policy = None,
    workers: o.Workers = None,
    settings: o.Set = None,
    as_json: o.Json = False,
) -> None:
    """Check that every node of a testbed can take part."""
    from watsapi.validation.preflight import check

    preflight = check(testbed, scenario, **o.run_options(policy, workers, settings=settings))
    show(preflight, as_json=as_json)
    if not preflight.ready:
        raise Exit(1)


@commands.command("import-iotlab")
def import_iotlab(
    nodes: Annotated[
        Path, Argument(metavar="NODES.json", help="The output of `iotlab-experiment get -n`.")
    ],
    login: Annotated[str, Option(metavar="NAME", help="Your IoT-LAB user name.")],
    out: Annotated[Path, Option(metavar="FILE", help="The inventory to write.")],
    deployment: Annotated[
        Path | None, Option(metavar="FILE", help="The output of `iotlab-experiment get -d`.")
    ] = None,
    overwrite: o.OverwriteFile = False,
) -> None:
    """Turn the nodes of an IoT-LAB experiment into an inventory."""
    from watsapi.validation.iotlab import import_iotlab

    left_out = import_iotlab(nodes, login, out, deployment, overwrite=overwrite)
    for name, why in left_out.items():
        print(f"Left out {name}: {why}.")
    print(f"Wrote {out}. Next: watsapi check --testbed {shlex.quote(str(out))}")
