"""Keep a node's slower levels in step with a top level that calibration has changed."""

from collections.abc import Mapping
from typing import Any

from watsapi.core.units import FLOPS
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.platform import Machine
from watsapi.scenario.power import SpeedLevel


def with_levels(scenario: AnyScenario, figures: Mapping[str, Any]) -> dict[str, Any]:
    """Add the levels to some figures. Each keeps its share of the top speed and busy power."""
    changes = dict(figures)
    for key, machine in scenario.machines.items():
        speed, busy = figures.get(f"{key}.speed"), figures.get(f"{key}.busy_power")
        if not ((machine.levels or machine.min_speed) and (speed or busy)):
            continue
        stated = _least(getattr(machine, "speed", None) or speed or 1)
        top = _least(speed or stated)
        if machine.min_speed:
            changes[f"{key}.min_speed"] = min(machine.min_speed / stated, 1) * top
        changes[f"{key}.levels"] = [
            {"speed": level.speed / stated * top, **_powers(level, machine, busy)}
            for level in machine.levels
            if level.speed < stated
        ]
    return changes


def _least(speeds: Any) -> float:
    return min(map(FLOPS.parse, speeds if isinstance(speeds, list) else [speeds]))


def _powers(level: SpeedLevel, machine: Machine, busy: float | None) -> dict[str, float]:
    watts = level.model_dump(exclude={"speed"}, exclude_none=True)
    if not busy:
        return watts
    if not machine.busy_power:
        return {"busy_power": busy} | watts
    return {name: own * busy / machine.busy_power for name, own in watts.items()}
