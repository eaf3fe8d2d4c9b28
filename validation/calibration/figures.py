"""Put measured figures into a scenario, as a person would write them."""

from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

from watsapi.core.units import BANDWIDTH, FLOPS, TIME
from watsapi.errors import InputError
from watsapi.experiment.running.recording import Out
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.loading import revise
from watsapi.scenario.saving import CALIBRATED, is_calibration, relocated, write_toml
from watsapi.scenario.schema import Scenario
from watsapi.validation.calibration.levels import with_levels

S = TypeVar("S", bound=AnyScenario)

# The unit in which a figure is written, by the last part of its key.
_UNITS = {
    **dict.fromkeys(["latency", "overhead", "delay"], (TIME, "ms")),
    **dict.fromkeys(["start", "keep_alive"], (TIME, "s")),
    **dict.fromkeys(["speed", "flops"], (FLOPS, "Mf")),
    "instructions": (FLOPS, "MI"),
    "bandwidth": (BANDWIDTH, "Mbps"),
}


def with_figures(scenario: S, figures: dict[str, Any], *doubts: str) -> S:
    origin = replace(scenario.origin, is_calibrated=True, doubts=doubts)
    return revise(type(scenario), origin, with_levels(scenario, spelt_all(figures)))


def check_it_has_sites(scenario: Scenario) -> None:
    if scenario.platform.file or not scenario.network.by_name:
        raise scenario.error(
            "platform", "only [[sites]] and [[nodes]] can take measured figures. Use those."
        )


def check_it_can_be_written(out: Out) -> None:
    if out and Path(out).exists() and not is_calibration(Path(out)):
        raise InputError(f"{out}: exists, and is not an earlier calibration. Choose another --out.")


def write_calibration(scenario: AnyScenario, out: Out, method: str) -> None:
    if out:
        heading = f"{CALIBRATED} on {date.today()}, {method}"
        write_toml(relocated(scenario, Path(out).parent), Path(out), heading)


def spelt_all(figures: dict[str, Any]) -> dict[str, Any]:
    return {key: spelt(key.rpartition(".")[2], value) for key, value in figures.items()}


def spelt(key: str, value: Any) -> Any:
    """Write a figure to four digits, in a unit that a person would use for it."""
    if isinstance(value, list):
        each = [spelt(key, item) for item in value]
        return each[0] if key == "speed" and len(set(each)) == 1 else each
    if not isinstance(value, float):
        return value
    if key not in _UNITS:
        return _rounded(value)
    dimension, unit = _UNITS[key]
    return f"{_rounded(value / float(dimension.units[unit])):g}{unit}"


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
