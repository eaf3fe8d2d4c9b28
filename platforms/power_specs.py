"""Turn a node's keys about power into the spec that its rules and its account take."""

from math import inf

from watsapi.core.power import Level, PowerSpec, cubic_level
from watsapi.scenario.power import PowerOptions

USUAL_OPTIONS = PowerOptions.model_construct()


def power_spec(options: PowerOptions, speed: float, idle: float, busy: float) -> PowerSpec:
    """Make the spec of a node whose top level has some `speed`, and `idle` and `busy` watts."""
    top = Level(1.0, idle, busy)
    levels = [
        Level(
            level.speed / speed,
            idle if level.idle_power is None else level.idle_power,
            busy if level.busy_power is None else level.busy_power,
        )
        for level in options.levels
        if level.speed < speed
    ]
    if options.min_speed and options.min_speed < speed:
        levels = [cubic_level(top, options.min_speed / speed)]
    return PowerSpec(
        levels=(*sorted(levels), top),
        is_continuous=bool(options.min_speed),
        governor=options.governor,
        sample_every=options.sample_every,
        sleep_after=inf if options.sleep_after is None else options.sleep_after,
        boot_time=options.boot_time,
        boot_power=busy if options.boot_power is None else options.boot_power,
        off_power=options.off_power,
    )
