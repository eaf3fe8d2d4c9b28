"""What a fog's shells count, and the rates between two placements that follow from those counts."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Callable, Hashable, Iterable, Mapping, NamedTuple, Optional, Sequence

from watsapi.core.fog.layout import Key, Reading

# A loop's figures are kept under (user,), and under (ALL_OF, application) for shared modules.
ALL_OF = "all of"


class Observation(NamedTuple):
    """What a shell has counted since the start. Rows of one name add up.

    `loops` has each user's finished passes with the sum of their delays, and `instances` has
    (user, module, queued, messages, instructions) rows.
    """

    readings: Sequence[Reading] = ()
    instances: Sequence[tuple[str, str, int, int, float]] = ()
    loops: Sequence[tuple[str, int, float]] = ()


# Returns only the `readings` of some nodes, or with None a whole observation.
Observer = Callable[[Optional[Sequence[str]]], Observation]


class Growth:
    """How much each of some totals grew `per_second` between the last two looks at them."""

    def __init__(self) -> None:
        self.per_second: dict[Hashable, float] = {}
        self._totals: dict[Hashable, float] = {}

    def look(self, rows: Iterable[tuple[Hashable, float]], seconds: float) -> None:
        """Take the totals as they are some seconds after the last look. Rows of one key add up."""
        totals: dict[Hashable, float] = defaultdict(float)
        for key, amount in rows:
            totals[key] += amount
        self.per_second = {k: (n - self._totals.get(k, 0)) / seconds for k, n in totals.items()}
        self._totals = totals


class RecentLoad:
    """What happened between the last two observations. The later one was made at `time`.

    `busy` goes by node, and `queued`, `messages` and `instructions` go by an instance's key.
    `passes` and `delays` are those of loops. `applications` names the application of each user.
    """

    def __init__(self, applications: Mapping[str, str]) -> None:
        self.time, self._applications = 0.0, applications
        self.queued: Counter[Key] = Counter()
        self.busy, self.messages, self.instructions = Growth(), Growth(), Growth()
        self.passes, self.delays = Growth(), Growth()

    def note(self, seen: Observation, now: float) -> None:
        """Take an observation. A second one at the same time changes only what is `queued`."""
        self.queued = Counter()
        for user, module, waiting, _, _ in seen.instances:
            self.queued[user, module] += waiting
        if now <= self.time:
            return
        seconds, self.time = now - self.time, now
        self.busy.look([(reading.node, reading.busy_s) for reading in seen.readings], seconds)
        self.messages.look([((u, m), count) for u, m, _, count, _ in seen.instances], seconds)
        self.instructions.look([((u, m), work) for u, m, _, _, work in seen.instances], seconds)
        loops = [
            (served, passes, delay)
            for user, passes, delay in seen.loops
            for served in ((user,), (ALL_OF, self._applications[user]))
        ]
        self.passes.look([(served, passes) for served, passes, _ in loops], seconds)
        self.delays.look([(served, delay) for served, _, delay in loops], seconds)
