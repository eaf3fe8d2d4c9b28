"""Which backend a run gets."""

import os

from watsapi.simulation.backends.agenda import Agenda
from watsapi.simulation.backends.plain import PlainBackend
from watsapi.simulation.backends.thrifty import ThriftyBackend
from watsapi.simulation.engine import Engine


def new_agenda(engine: Engine) -> Agenda:
    """Return the quicker backend. Tests and benchmarks ask for the reference by WATSAPI_BACKEND."""
    is_plain = os.environ.get("WATSAPI_BACKEND") == "plain"
    return (PlainBackend if is_plain else ThriftyBackend)(engine)
