"""The scenario's tables about machines and the network between them."""

from math import inf
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, PrivateAttr, Tag, model_validator

from watsapi.core.units import BANDWIDTH, TIME
from watsapi.errors import suggestion
from watsapi.scenario.catalogue import DEVICES
from watsapi.scenario.limits import MAX_CORES, MAX_NODES, MAX_SITES
from watsapi.scenario.power import OnTheGrid, PowerOptions, Tolled
from watsapi.scenario.sections import (
    Filled,
    MistakeError,
    Name,
    Names,
    OrList,
    Section,
    check_known,
    numbered_over,
)
from watsapi.scenario.units import Bandwidth, Bytes, Count, Duration, Flops, Joules, Seconds
from watsapi.scenario.wireless import Signal

NOMINAL_SPEED = 1e9

Speeds = OrList[Flops, list[Flops]]
Position = Annotated[list[float], Field(min_length=2, max_length=2)]
Positions = OrList[str, Filled[Position]]
Background = Annotated[
    Annotated[float, Field(ge=0, lt=1), Tag("<share>")] | Annotated[str, Tag("<file>")],
    Discriminator(lambda value: "<file>" if isinstance(value, str) else "<share>"),
]


class Site(OnTheGrid):
    """One site, or a group: `count` of them, or one at each of some `positions`."""

    name: Name
    latency: Seconds
    bandwidth: Bandwidth
    count: int | None = Field(None, ge=1, le=MAX_SITES)
    positions: Positions | None = None
    x: float | None = None
    y: float | None = None
    dwell: Duration | None = None
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=180)

    @model_validator(mode="after")
    def _check_place(self) -> Self:
        places = {"latitude": (self.latitude, self.longitude), "x": (self.x, self.y)}
        for (key, pair), other in zip(places.items(), ["longitude", "y"], strict=True):
            if pair.count(None) == 1:
                raise MistakeError(key, f"goes with {other}. Give both.")
        if sum(value is not None for value in (self.positions, self.latitude, self.x)) > 1:
            raise MistakeError("positions", "give only one of positions, latitude and x.")
        return self


class Link(Tolled):
    between: list[Name] = Field(min_length=2, max_length=2)
    latency: Seconds | None = None
    bandwidth: Bandwidth
    overhead: Seconds = 0.0


class TopologyOptions(Section):
    """A graph file, and how to read its edges. Attributes and units default to its format's."""

    file: str
    bandwidth: Bandwidth
    latency: Seconds | None = None
    site_latency: Seconds = 0.0
    latency_attribute: str | None = None
    latency_unit: str | None = None
    bandwidth_attribute: str | None = None
    bandwidth_unit: str | None = None

    @model_validator(mode="after")
    def _check_units(self) -> Self:
        for key, dimension in ("latency_unit", TIME), ("bandwidth_unit", BANDWIDTH):
            if (unit := getattr(self, key)) is not None:
                check_known(key, unit, "unit", dimension.units)
        return self


class Resources(Section):
    cpu: Count | None = None
    ram: Bytes | None = None
    bandwidth: Bandwidth | None = None
    storage: Bytes | None = None

    @property
    def limits(self) -> tuple[float, ...]:
        """The amounts in the order of the keys, with infinity for one that is not stated."""
        return tuple(inf if amount is None else amount for _, amount in self)


class Machine(PowerOptions):
    """What a node of any kind of scenario is made of."""

    cores: int | None = Field(None, ge=1, le=MAX_CORES)
    battery: Joules | None = None
    charge: float = Field(1.0, gt=0, le=1)
    restart_charge: float = Field(0.1, ge=0.01, le=1)
    resources: Resources = Resources()

    @property
    def names(self) -> list[str]:
        raise NotImplementedError

    def why_unused(self, key: str) -> str | None:
        if key in ("charge", "restart_charge") and not self.battery:
            return "the node has no battery"
        if key == "restart_charge" and self.solar is None:
            return "nothing charges a battery without solar"
        return super().why_unused(key)


class NodeGroup(Machine):
    """`count` nodes alike on each of some sites."""

    name: Name
    site: Names | None = None
    count: int | None = Field(None, ge=1, le=MAX_NODES)
    speed: Speeds | None = None
    advertised_speed: Flops | None = None
    overhead: Seconds = 0.0
    sharing: Literal["queue", "time"] = "queue"
    queue: Literal["fifo", "priority", "edf", "shortest"] = "fifo"
    preempt: bool = False
    drop_late: bool = False
    when_full: Literal["wait", "refuse"] = "wait"
    evict: Literal["lru", "greedy-dual"] = "lru"
    tier: Name | None = None
    serves_others: bool = False
    kind: Name | None = None
    slowdown: float = Field(2.0, ge=1)
    device: str | None = None
    idle_curve: str | None = None
    busy_curve: str | None = None
    background: Background = 0.0
    signal: Signal | None = None
    rate_trace: str | None = None
    wired: bool = False
    connections: str | None = None
    works_offline: bool = False

    _sites: dict[str, str] = PrivateAttr()

    @property
    def has_power(self) -> bool:
        return super().has_power or bool(self.battery)

    @property
    def states_a_radio(self) -> bool:
        return self.signal is not None or self.rate_trace is not None

    def why_unused(self, key: str) -> str | None:
        if key in ("queue", "preempt") and self.sharing == "time":
            return "tasks that share the cores do not queue for them"
        if key == "preempt" and self.queue == "fifo":
            return 'no task outranks another under queue = "fifo"'
        if key == "slowdown" and not self.kind:
            return "a node without a kind suits every task"
        if key in ("idle_power", "busy_power") and getattr(self, f"{key[:4]}_curve"):
            return f"{key[:4]}_curve takes its place"
        return super().why_unused(key)

    @model_validator(mode="before")
    @classmethod
    def _take_from_catalogue(cls, table: Any) -> Any:
        if not isinstance(table, dict) or not isinstance(name := table.get("device"), str):
            return table
        if name not in DEVICES:
            raise MistakeError("device", f"there is no {name!r}. {suggestion(name, DEVICES)}")
        return DEVICES[name] | table

    @model_validator(mode="after")
    def _check_power(self) -> Self:
        for mode in "idle", "busy":
            power, curve = getattr(self, f"{mode}_power"), getattr(self, f"{mode}_curve")
            if self.battery and power is None and not curve:
                raise MistakeError(
                    f"{mode}_power", f"a battery needs it, or {mode}_curve. Add one."
                )
            if curve and not self.battery:
                raise MistakeError("battery", f'{mode}_curve needs it. Write it like "40kJ".')
        if not self.battery and (self.idle_power is None) != (self.busy_power is None):
            raise MistakeError("idle_power", "goes with busy_power. Give both.")
        if self.wired and self.states_a_radio:
            raise MistakeError(
                "rate_trace" if self.rate_trace else "signal",
                "cannot go with wired. Remove one of them.",
            )
        if self.speed:
            self.check_speeds(min(self.speed) if isinstance(self.speed, list) else self.speed)
        return self

    def place_on(self, sites: list[str], *, is_group: bool) -> None:
        """Name the nodes, numbered on from site to site."""
        self._sites = numbered_over(self.name, self.count, sites, is_group=is_group)

    @property
    def sites(self) -> dict[str, str]:
        """Each node's site, by the node's name."""
        return self._sites

    @property
    def names(self) -> list[str]:
        return list(self._sites)

    @property
    def speeds(self) -> list[float]:
        if isinstance(self.speed, list):
            return self.speed
        return [self.speed or NOMINAL_SPEED] * len(self._sites)


class Noise(Section):
    """How much computing times vary in simulation, as deviation over mean."""

    task: float = Field(0.0, ge=0, le=10)
    run: float = Field(0.0, ge=0, le=10)


class Failure(Section):
    """A node, each node of a group, or a link is down: from `at` to `until`, or now and then."""

    node: Name | None = None
    link: list[Name] | None = Field(None, min_length=2, max_length=2)
    at: Seconds | None = None
    until: Seconds | None = None
    mtbf: Duration | None = None
    mttr: Duration | None = None

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if (self.node is None) == (self.link is None):
            raise MistakeError("node", 'give either node = "…" or link = ["…", "…"].')
        stated = [key for key in ("at", "until", "mtbf", "mttr") if getattr(self, key) is not None]
        if stated not in (["at"], ["at", "until"], ["mtbf", "mttr"]):
            raise MistakeError("at", "give at and perhaps until, or else mtbf and mttr.")
        if self.until is not None and self.until <= (self.at or 0):
            raise MistakeError("until", "should be later than at. Both count from the run's start.")
        return self


class PlatformOptions(Section):
    file: str | None = None
    template: str | None = None
    network_model: Literal["CM02", "LV08", "pipelined", "uncontended"] = "CM02"
    reroute_after: Seconds | None = None

    @property
    def leaves_the_model_to_its_xml(self) -> bool:
        return bool(self.file or self.template) and "network_model" not in self.model_fields_set

    @model_validator(mode="after")
    def _check_one_source(self) -> Self:
        if self.file and self.template:
            raise MistakeError("file", "cannot go with template. Remove one of them.")
        if self.file and self.reroute_after is not None:
            problem = "cannot go with file, whose routes are fixed. Use [[sites]] or [topology]."
            raise MistakeError("reroute_after", problem)
        return self


class DeploymentOptions(Section):
    template: str | None = None
