"""Turn a scenario's `[radio]` into the spec that all its devices share."""

from typing import Any

from watsapi.errors import suggestion
from watsapi.files import read_text
from watsapi.platforms.devices.own_rate import OwnRate, names_in
from watsapi.platforms.devices.radio import Level, RadioSpec
from watsapi.scenario.schema import Scenario
from watsapi.scenario.wireless import RadioOptions


def radio_of(scenario: Scenario) -> RadioSpec:
    options = scenario.radio or RadioOptions()
    levels = sorted(
        Level(
            level.signal,
            level.bandwidth,
            level.bulk_bandwidth or level.bandwidth,
            level.joules_per_kib / 1024,
            (level.large_joules_per_kib or level.joules_per_kib) / 1024,
        )
        for level in options.levels
    )
    is_timed = (options.interval, options.transmit_power, options.receive_power) != (None,) * 3
    figures: dict[str, Any] = options.model_dump(include=set(RadioSpec._fields)) | {
        "levels": levels,
        "channel": options.channel if options.model == "shannon" else 0.0,
        "function": _own_rate(scenario, options.model) if ":" in options.model else None,
        "fades": options.fading != "none",
        "update_every": options.interval,
        "has_airtime": is_timed or any(group.rate_trace for group in scenario.nodes),
    }
    return RadioSpec(**figures)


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
