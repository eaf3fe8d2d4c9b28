"""Name the keys that a scenario states in vain. `tasks` and `fog` list when a key has no effect."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from watsapi.experiment.effects import fog, tasks
from watsapi.experiment.effects.rules import Rules, spell
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.fog import FogScenario

if TYPE_CHECKING:
    from watsapi.experiment.planning.plan import AnyCase


def check_effects(scenario: AnyScenario, cases: Sequence["AnyCase"]) -> list[str]:
    """Warn about the keys that act in no case. Return a note on those that act in one world."""
    if isinstance(scenario, FogScenario):
        _warn(scenario, Rules(fog.FogFacts, fog.NO_EFFECT).that_hold(cases))
        for case in cases:
            fog.check_positions(case.scenario)
        return []
    unused = Rules(tasks.TaskFacts, tasks.NO_EFFECT).that_hold(cases)
    _warn(scenario, unused)
    one_world = Rules(tasks.TaskFacts, tasks.ONE_WORLD).that_hold(cases)
    worlds = _by_reason({key: world for key, world in one_world.items() if key not in unused})
    clauses = [f"only {world} use {spell(keys)}" for world, keys in sorted(worlds.items())]
    return [f"Of this scenario's keys, {'; '.join(clauses)}."] if clauses else []


def _warn(scenario: AnyScenario, reasons: dict[str, str]) -> None:
    for why, keys in _by_reason(reasons).items():
        scenario.warn(spell(keys), f"{'have' if keys[1:] else 'has'} no effect, as {why}.")


def _by_reason(reasons: dict[str, str]) -> dict[str, list[str]]:
    keys: dict[str, list[str]] = {}
    for key, why in reasons.items():
        keys.setdefault(why, []).append(key)
    return keys
