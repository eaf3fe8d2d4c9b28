"""One timer for a part of the core that says when it is next due."""

from collections.abc import Callable
from math import inf

from watsapi.simulation.backends.agenda import Actor


class Alarm:
    """Calls `ring` at the earliest time that it was set to, from a timer of the actor `owner`.

    It is never put off, so it may ring before anything is due. `ring` then has to set it again.
    """

    def __init__(self, owner: Actor, ring: Callable[[], None]) -> None:
        self._owner, self._ring, self._due = owner, ring, inf

    def set(self, due: float) -> None:
        if due < self._due:
            self._due = due
            self._owner.at(due, self._on_timer, due)

    def _on_timer(self, due: float) -> None:
        if due == self._due:
            self._due = inf
            self._ring()
