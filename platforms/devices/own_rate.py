"""The user's own function for a radio's rate."""

from __future__ import annotations

from functools import lru_cache
from math import inf
from numbers import Real
from typing import Any, NamedTuple

from watsapi.core.contracts.decider import PolicyError


class Link(NamedTuple):
    """A device's link to its access point, in seconds, metres and dBm.

    `direction` is "up" or "down". `others` has the signals of the other devices whose data goes
    the same way there now.
    """

    device: str
    time: float
    distance: float
    signal: float
    direction: str
    others: tuple[float, ...]


class OwnRate(NamedTuple):
    """The function of some `name` in a user's `file`, whose `source` travels to nodes."""

    file: str
    name: str
    source: str

    def rate(self, link: Link) -> float:
        """Return the function's bytes a second."""
        try:
            rate = names_in(self)[self.name](link)
        except Exception as error:
            raise PolicyError(f"{self.call(link)} raised {error!r}.") from None
        if isinstance(rate, bool) or not (isinstance(rate, Real) and 0 <= float(rate) < inf):
            raise PolicyError(
                f"{self.call(link)} returned {rate!r:.80}. Return bytes a second, 0 or more."
            )
        return float(rate)

    def call(self, link: Link) -> str:
        return f"radio.model: {self.file}:{self.name}, given {link},"


@lru_cache(8)
def names_in(own: OwnRate) -> dict[str, Any]:
    names: dict[str, Any] = {"__name__": __name__}
    exec(compile(own.source, own.file, "exec"), names)
    return names
