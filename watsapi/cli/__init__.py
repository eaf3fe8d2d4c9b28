"""The `watsapi` command: a thin layer on the Python API.

Commands import what they need when they run, so that `watsapi --help` is instant.
"""

import gc
import signal
import sys
import warnings

import typer

from watsapi.cli import analysing, calibrating, running, starting, testbeds, training
from watsapi.errors import InputError, WatsapiError

app = typer.Typer(
    help="Write a scheduling policy once, simulate it, run it on real nodes, and compare.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in starting, running, testbeds, calibrating, training, analysing:
    app.add_typer(group.commands)


def main() -> None:
    # Being told to stop should keep finished runs and clean up, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    gc.set_threshold(500_000)  # Imports make many objects, and no garbage.
    try:
        app()
    except WatsapiError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # This spares Python a search for garbage as it exits.
