"""SimGrid's compiled library, which is loaded once, before any run's process is forked.

After 4.1, its Python module works only on the thread that imported it. So each run imports that
for itself, and any thread, such as a Dask worker's, can fork a run.
"""

import ctypes
from importlib.util import find_spec

from watsapi.errors import RunError

STACKS_BYTES, USUAL_STACK_BYTES, LEAST_STACK_BYTES = 1 << 31, 1 << 23, 1 << 18
_M_ARENA_MAX = -8


def _load() -> ctypes.CDLL:
    spec = find_spec("simgrid")
    try:
        if spec and spec.origin:
            return ctypes.CDLL(spec.origin)
        why = "it is not installed"
    except OSError as error:
        why = str(error)
    raise RunError(f"SimGrid does not load ({why}). Run `watsapi setup`.")


def _version() -> str:
    parts = [ctypes.c_int() for _ in range(3)]
    _LIBRARY.sg_version_get(*map(ctypes.byref, parts))
    return ".".join(str(part.value) for part in parts)


def _find_clock() -> ctypes.c_double | None:
    """SimGrid has no call that sets its clock, so look for the variable."""
    try:
        return ctypes.c_double.in_dll(_LIBRARY, "_ZN7simgrid6kernel10EngineImpl4now_E")
    except ValueError:
        return None


def limit_stacks(actors: int) -> None:
    """Make threads small enough for so many actors.

    Up to SimGrid 4.1 an actor is a thread, whose stack and heap count against a limit on addresses.
    """
    libc, size = ctypes.CDLL(None), max(STACKS_BYTES // (actors + 1), LEAST_STACK_BYTES)
    if hasattr(libc, "pthread_setattr_default_np") and size < USUAL_STACK_BYTES:
        attributes = ctypes.create_string_buffer(128)
        libc.pthread_attr_init(attributes)
        libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(size >> 16 << 16))
        libc.pthread_setattr_default_np(attributes)
    if hasattr(libc, "mallopt"):
        libc.mallopt(_M_ARENA_MAX, 1)


_LIBRARY = _load()
VERSION, CLOCK = _version(), _find_clock()
# After 4.1, a process aborts if its actors start after those of an earlier run have ended.
CAN_REWIND = CLOCK is not None and tuple(map(int, VERSION.split("."))) <= (4, 1, 0)
