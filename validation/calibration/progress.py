"""Say how far a calibration has got."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.markup import escape

from watsapi.experiment.running.recording import progress_bar

# Takes what is being done, and the share of all the work that lies before it.
Say = Callable[[str, float], None]

LOG = logging.getLogger(__name__)


@contextmanager
def reporting() -> Iterator[Say]:
    """Show a bar or, where there can be none, write each new step to `LOG`."""
    with progress_bar(counts=False) as bar:
        line, said = bar.add_task("Calibrating", total=1.0), set()

        def say(step: str, done: float) -> None:
            bar.update(line, description=escape(step), completed=done, refresh=True)
            if bar.disable and step not in said:
                said.add(step)
                LOG.info(step)

        yield say
