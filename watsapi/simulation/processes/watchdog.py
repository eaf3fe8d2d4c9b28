"""End a run that no longer gets anywhere, and show where its policy is stuck."""

import _thread
import sys
import traceback
from collections.abc import Callable
from time import sleep
from typing import NoReturn

from watsapi.usercode.tracebacks import is_ours

STUCK_AFTER_S = 30
_LOOKS = 10


def watch(
    pulse: Callable[[], object], state: Callable[[], str], give_up: Callable[[str], NoReturn]
) -> None:
    """Call `give_up` from a thread once `pulse` has long been the same, and tell the `state`."""

    def look() -> None:
        last, unchanged = None, 0
        while unchanged < _LOOKS:
            sleep(STUCK_AFTER_S / _LOOKS)
            now = pulse()
            last, unchanged = now, unchanged + 1 if now == last and not _is_paused() else 0
        give_up(
            f"The run made no progress for {STUCK_AFTER_S:g} s{state()}. If it really takes that "
            f"long, give the run's longest time with --timeout, or use --debug.{_where()}"
        )

    _thread.start_new_thread(look, ())  # `threading` would wait for it to start, in every run.


def _is_paused() -> bool:
    """Tell whether some thread is in Python's debugger."""
    frames = (f for top in sys._current_frames().values() for f, _ in traceback.walk_stack(top))
    return any(frame.f_globals.get("__name__") in ("pdb", "bdb") for frame in frames)


def _where() -> str:
    """Return the frames that some thread has below the last of ours."""
    for frame in sys._current_frames().values():
        stack = traceback.extract_stack(frame)
        ours = [place for place, entry in enumerate(stack) if is_ours(entry.filename)]
        if ours and stack[ours[-1]].filename != __file__ and (theirs := stack[ours[-1] + 1 :]):
            return f" It was here:\n{''.join(traceback.format_list(theirs)).rstrip()}"
    return ""
