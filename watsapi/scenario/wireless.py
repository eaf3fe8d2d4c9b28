"""The scenario's tables about movement and access points."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from watsapi.core.units import SIGNAL
from watsapi.scenario.sections import MistakeError, Names, Section, check_distinct
from watsapi.scenario.units import Bandwidth, Duration, Hertz, Metres, Seconds, Watts, written_as

USUAL_UPDATE_S = 0.1

Signal = Annotated[float, Field(ge=-200, le=0), written_as(SIGNAL)]
Interval = Annotated[Duration, Field(ge=0.01)]


def _pair(value: Any) -> Any:
    return value if isinstance(value, list) else [value, value]


_OR_ONE = BeforeValidator(_pair, json_schema_input_type=float | str | list[float | str])
_TWO = Field(min_length=2, max_length=2)


class Mobility(Section):
    model: str
    area: Annotated[list[Metres], _TWO, _OR_ONE] = Field([60.0, 60.0])
    speed: Annotated[list[Annotated[float, Field(gt=0, le=1000)]], _TWO, _OR_ONE] = Field(
        [0.5, 1.5]
    )
    pause: Seconds = 30.0
    step: Interval = 1.0
    memory: float = Field(0.75, ge=0, lt=1)
    dwell: Duration = 300.0
    file: str | None = None
    outside_track: Literal["still", "absent"] = "still"

    def why_unused(self, key: str) -> str | None:
        match key, self.model:
            case "dwell", model if model != "dwell":
                return "only the dwell model stays at access points"
            case "file" | "outside_track", model if model != "tracks":
                return "only the tracks model reads a file"
            case "pause", "random-walk" | "gauss-markov":
                return "only the random-waypoint model pauses"
            case "step", "random-waypoint":
                return "the random-waypoint model takes no steps"
            case "memory", "random-walk" | "random-waypoint":
                return "only the gauss-markov model has a memory"
        return None

    @model_validator(mode="after")
    def _check_speeds(self) -> Self:
        if self.speed[0] > self.speed[1]:
            raise MistakeError("speed", "should go from the slowest to the fastest. Swap them.")
        if self.model == "tracks" and not self.file:
            raise MistakeError("file", "is missing. Name a table, a GPX file or SUMO's FCD output.")
        return self


class RadioLevel(Section):
    signal: Signal
    bandwidth: Bandwidth
    bulk_bandwidth: Bandwidth | None = None
    joules_per_kib: float = Field(0.0, ge=0)
    large_joules_per_kib: float | None = Field(None, ge=0)


# EdgeDewSim's measurements of Wi-Fi: milliseconds for 10 KiB and for 100 KiB, then J/KiB.
_MEASURED = [
    RadioLevel(
        signal=signal,
        bandwidth=10 * 1024 / small_ms * 1000,
        bulk_bandwidth=100 * 1024 / bulk_ms * 1000,
        joules_per_kib=small_joules,
        large_joules_per_kib=large_joules,
    )
    for signal, small_ms, bulk_ms, small_joules, large_joules in [
        (-50, 125, 250, 0.00999, 0.0018648),
        (-80, 125, 400, 0.010656, 0.0022644),
        (-85, 225, 600, 0.01332, 0.00333),
        (-90, 875, 3900, 0.034632, 0.012654),
    ]
]


class RadioOptions(Section):
    access_points: Names | None = None
    hand_over: Literal["follow", "lose"] = "follow"
    range: Metres = 30.0
    shared: bool = False
    energy: bool = True
    signal_at_1m: Signal = -40.0
    path_loss_exponent: float = Field(3.0, gt=0, le=10)
    noise_db: float = Field(3.0, ge=0, le=30)
    report_every: Interval = 1.0
    levels: list[RadioLevel] = Field(_MEASURED, min_length=1)
    model: str = "levels"
    channel: Hertz = 20e6
    noise_floor: Signal = -100.0
    fading: Literal["none", "rayleigh"] = "none"
    transmit_power: Watts | None = None
    receive_power: Watts | None = None
    update_every: Annotated[Duration, Field(ge=0.001)] | None = None

    @property
    def has_own_rate(self) -> bool:
        """Whether `model` names a function of the user's."""
        return ":" in self.model

    @property
    def interval(self) -> float | None:
        """The seconds between updates of a transfer's rate, or None if it keeps its first rate."""
        is_frozen = self.model == "levels" and self.fading == "none"
        return self.update_every or (None if is_frozen else USUAL_UPDATE_S)

    def why_unused(self, key: str) -> str | None:
        if key in ("channel", "noise_floor") and self.model != "shannon":
            return 'only model = "shannon" has a channel'
        if key in ("transmit_power", "receive_power") and not self.energy:
            return "radio.energy is false"
        return None

    @model_validator(mode="before")
    @classmethod
    def _share_access_points(cls, table: Any) -> Any:
        """Let named access points share their airtime by default.

        A user's own rate function is exempt, as it sees the other senders and shares for itself.
        """
        is_named = isinstance(table, dict) and table.get("access_points")
        return {"shared": ":" not in str(table.get("model"))} | table if is_named else table

    @model_validator(mode="after")
    def _check_levels(self) -> Self:
        check_distinct("levels", (f"{level.signal:g} dBm" for level in self.levels))
        if self.model not in ("levels", "shannon") and ".py:" not in self.model:
            problem = 'should be "levels", "shannon", or your own as "file.py:function".'
            raise MistakeError("model", problem)
        return self
