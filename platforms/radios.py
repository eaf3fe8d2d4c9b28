"""Turn a scenario's `[radio]` into the spec that all its devices share."""

from typing import Any

from watsapi.errors import suggestion
from watsapi.files import read_text
from watsapi.platforms.devices.own_rate import OwnRate, names_in
from watsapi.platforms.devices.radio import Level, RadioSpec
from watsapi.scenario.schema import Scenario
from watsapi.scenario.wireless import RadioLevel, RadioOptions


def radio_of(scenario: Scenario) -> RadioSpec:
    options = scenario.radio or RadioOptions()
    is_timed = (options.interval, options.transmit_power, options.receive_power) != (None,) * 3
    figures: dict[str, Any] = options.model_dump(include=set(RadioSpec._fields)) | {
        "levels": sorted(map(_level, options.levels)),
        "channel": options.channel if options.model == "shannon" else 0.0,
        "function": _own_rate(scenario, options.model) if options.has_own_rate else None,
        "fades": options.fading != "none",
        "update_every": options.interval,
        "has_airtime": is_timed or any(group.rate_trace for group in scenario.nodes),
    }
    return RadioSpec(**figures)


def _level(stated: RadioLevel) -> Level:
    """Large messages have the rate and the energy of small ones, unless theirs are stated."""
    small, large = stated.joules_per_kib, stated.large_joules_per_kib
    return Level(
        stated.signal,
        stated.bandwidth,
        stated.bulk_bandwidth or stated.bandwidth,
        small / 1024,
        (small if large is None else large) / 1024,
    )


def _own_rate(scenario: Scenario, given: str) -> OwnRate:
    file, _, name = given.rpartition(":")
    own = OwnRate(file, name, read_text(scenario.path("radio.model", file)))
    try:
        functions = [known for known, value in names_in(own).items() if callable(value)]
    except Exception as error:
        remedy = "It may import only installed packages." * isinstance(error, ImportError)
        problem = f"{file} does not load: {type(error).__name__}: {error}. {remedy}"
        raise scenario.error("radio.model", problem.strip()) from None
    if name not in functions:
        hint = suggestion(name, functions)
        raise scenario.error("radio.model", f"{file} has no function {name!r}. {hint}")
    return own
