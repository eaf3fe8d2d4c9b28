"""Find the stated keys for which some rule holds in every case of a sweep."""

from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache
from itertools import groupby
from typing import Any, Generic, TypeVar

from watsapi.experiment.effects.keys import Key, stated_keys
from watsapi.experiment.planning.plan import AnyCase
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.sections import Section

MOST_KEYS_NAMED = 20

F = TypeVar("F")

# The paths of some keys, with * for any text; a condition on the facts of a case and on the key;
# and what to say where that holds. The first rule that holds for a key speaks for it.
Rule = tuple[str, Callable[[F, Key], object], str]


class Rules(Generic[F]):
    """A list of rules. `facts` turns a case into what their conditions ask about.

    With `asks_schema`, a key's own table first says whether its other keys leave it unused.
    """

    def __init__(
        self, facts: Callable[[Any], F], rules: Sequence[Rule[F]], *, asks_schema: bool = False
    ) -> None:
        self._facts, self._rules, self._asks_schema = facts, rules, asks_schema
        self._about = cache(self._rules_about)

    def that_hold(self, cases: Iterable[AnyCase]) -> dict[str, str]:
        """Return the reason for each key that some rule holds for in every case that states it."""
        reasons: dict[str, dict[str, None]] = {}
        cleared: set[str] = set()
        for _, same_point in groupby(cases, lambda case: id(case.scenario)):
            point = list(same_point)
            are_numbers = all(type(value) in (int, float) for value in point[0].swept.values())
            if cleared and cleared >= reasons.keys() and are_numbers:
                continue  # Other numbers bring no other keys, and all have been seen to act.
            keys = list(stated_keys(point[0].scenario, point[0].swept))
            for facts in map(self._facts, point):
                keys = [key for key in keys if key.label not in cleared]
                for key in keys:
                    if why := self._reason(facts, key):
                        reasons.setdefault(key.label, {})[why] = None
                    else:
                        cleared.add(key.label)
        return {key: ", or else ".join(why) for key, why in reasons.items() if key not in cleared}

    def _reason(self, facts: F, key: Key) -> str | None:
        is_asked = self._asks_schema and isinstance(key.table, Section)
        if is_asked and (why := key.table.why_unused(key.name)):
            return str(why)
        return next((why for _, holds, why in self._about(key.path) if holds(facts, key)), None)

    def _rules_about(self, path: str) -> list[Rule[F]]:
        return [rule for rule in self._rules if any(fnmatchcase(path, p) for p in rule[0].split())]


def spell(keys: Sequence[str]) -> str:
    more = len(keys) - MOST_KEYS_NAMED
    return ", ".join(keys[:MOST_KEYS_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def by_reason(reasons: dict[str, str]) -> dict[str, list[str]]:
    keys: dict[str, list[str]] = {}
    for key, why in reasons.items():
        keys.setdefault(why, []).append(key)
    return keys


def check_keys(
    scenario: AnyScenario,
    cases: Sequence[AnyCase],
    facts: Callable[[Any], F],
    no_effect: Sequence[Rule[F]],
    one_world: Sequence[Rule[F]],
) -> list[str]:
    """Warn about the keys that act in no case. Return a note on those that act in one world."""
    unused = Rules(facts, no_effect, asks_schema=True).that_hold(cases)
    worlds = Rules(facts, one_world).that_hold(cases)
    for why, own in by_reason(unused).items():
        scenario.warn(spell(own), f"{'have' if own[1:] else 'has'} no effect, as {why}.")
    keys = by_reason({key: world for key, world in worlds.items() if key not in unused})
    clauses = [f"only {world} use {spell(own)}" for world, own in sorted(keys.items())]
    return [f"Of this scenario's keys, {'; '.join(clauses)}."] if clauses else []
