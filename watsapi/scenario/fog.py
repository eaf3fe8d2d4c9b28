"""A whole fog scenario: a hierarchy of nodes, applications, and the users who run them."""

from graphlib import CycleError, TopologicalSorter
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from watsapi.scenario.applications import Application
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.coordinates import Point, read_sites
from watsapi.scenario.limits import MAX_NODES
from watsapi.scenario.platform import Machine, Position
from watsapi.scenario.power import Tolled
from watsapi.scenario.sections import (
    MistakeError,
    Name,
    Names,
    OrList,
    Section,
    check_distinct,
    check_known,
    listed,
    numbered_over,
)
from watsapi.scenario.sweep import Sweep
from watsapi.scenario.units import Bandwidth, Duration, Flops, Seconds
from watsapi.scenario.wireless import Interval
from watsapi.scenario.workload import RateStep


class FogMachine(Machine):
    @model_validator(mode="after")
    def _check_power(self) -> Self:
        if self.battery and (self.idle_power is None or self.busy_power is None):
            raise MistakeError("battery", "needs idle_power and busy_power. Add them.")
        if speed := getattr(self, "speed", None):
            self.check_speeds(speed)
        return self


class Cloud(FogMachine):
    name: Name = "cloud"
    speed: Flops
    site: Name | None = None

    @property
    def names(self) -> list[str]:
        return [self.name]


class Group(FogMachine, Tolled):
    """Machines alike, each with its own link to the node above, or to its site."""

    name: Name
    count: int | None = Field(None, ge=1, le=MAX_NODES)
    latency: Seconds | None = None
    bandwidth: Bandwidth | None = None

    _above: dict[str, str] = PrivateAttr()

    def place_below(self, places: list[str], *, is_group: bool) -> None:
        """Name the machines, numbered on from one site or cloudlet to the next."""
        count = self._count(len(places))
        if len(places) * (count or 1) > MAX_NODES:
            raise MistakeError(self.name, f"they are past the limit of {MAX_NODES:,} nodes.")
        self._above = numbered_over(self.name, count, places, is_group=is_group)

    def _count(self, places: int) -> int | None:
        return self.count

    @property
    def above(self) -> dict[str, str]:
        """The site, the parent or the first cloudlet of each machine, by its name."""
        return self._above

    @property
    def names(self) -> list[str]:
        return list(self._above)


class Gateways(Group):
    parent: Name | None = None
    site: Names | None = None
    speed: Flops | None = None


class Cloudlets(Group):
    parent: Name | None = None
    site: Names | None = None
    speed: Flops
    positions: OrList[str, list[Position]] | None = None

    _from_table: list[Point] = PrivateAttr(default_factory=list)

    def locate(self, key: str, points: list[Point]) -> None:
        if (self.count or 0) > len(points):
            raise MistakeError(key, f"has only {len(points)} rows. Lower the count.")
        self._from_table = points

    @property
    def points(self) -> list[Point]:
        """The cloudlets' positions, in their order."""
        if isinstance(self.positions, list):
            return [(x, y) for x, y in self.positions]
        return self._from_table[: len(self.names)]

    def _count(self, places: int) -> int | None:
        """Without a count, there is a cloudlet for each row of a table."""
        return self.count or len(self._from_table) // places or None


class Users(Group):
    application: Name
    speed: Flops
    latency: Seconds
    bandwidth: Bandwidth
    cloudlet: Name | None = None
    moves_to: Name | None = None
    roams: bool = False
    can_host: bool = False
    rate_profile: list[RateStep] = Field(default_factory=list)


class Move(Section):
    user: Name
    at: Seconds
    to: Name


class PlacementOptions(Section):
    policy: str = "nearest-fit"
    params: dict[str, Any] = Field(default_factory=dict)
    every: Interval | None = None


class FogSweep(Sweep):
    TOP_LEVEL: ClassVar[tuple[str, ...]] = ("moved", "move_every", "duration", *Sweep.TOP_LEVEL)


class FogScenario(AnyScenario):
    kind: Literal["fog"]
    duration: Duration
    moved: int = Field(0, ge=0)
    move_every: Duration | None = None
    observe: list[Name] | None = Field(None, min_length=1)
    cloud: Cloud
    gateways: list[Gateways] = Field(default_factory=list)
    cloudlets: list[Cloudlets] = Field(min_length=1)
    applications: list[Application] = Field(default_factory=list)
    users: list[Users] = Field(min_length=1)
    moves: list[Move] = Field(default_factory=list)
    placement: PlacementOptions = PlacementOptions()
    sweep: FogSweep = FogSweep()

    @property
    def cloudlet_names(self) -> list[str]:
        return [name for group in self.cloudlets for name in group.names]

    @property
    def movers(self) -> int:
        """How many users have a `moves_to`."""
        return sum(len(group.names) for group in self.users if group.moves_to)

    @property
    def has_roaming_users(self) -> bool:
        return any(group.roams for group in self.users)

    @property
    def groups(self) -> dict[str, Group]:
        """The gateways, cloudlets and users, by their keys in the file."""
        tables = "gateways", "cloudlets", "users"
        return {f"{name}.{i}": g for name in tables for i, g in enumerate(getattr(self, name))}

    @property
    def machines(self) -> dict[str, Machine]:
        return {"cloud": self.cloud, **self.groups}

    @property
    def durations(self) -> list[float | None]:
        return [self.duration]

    def complete(self) -> None:
        super().complete()
        for index, group in enumerate(self.cloudlets):
            key = f"cloudlets.{index}.positions"
            if isinstance(group.positions, str):
                group.locate(key, self.read(key, group.positions, read_sites)[0])
        self._place_nodes()
        self._place_users()
        self._check_moves()

    def _place_nodes(self) -> None:
        """Name the gateways and cloudlets, and put each below its site or its parent.

        Without either, a gateway hangs off the cloud. A cloudlet hangs off the only gateway, or off
        the cloud if there is none.
        """
        sites, cloud = self.network, self.cloud.name
        if sites.by_name or self.cloud.site:
            if not self.cloud.site:
                raise MistakeError("cloud.site", "is missing. Name the site that the cloud is in.")
            check_known("cloud.site", self.cloud.site, "site", sites.by_name)
        gateways: list[str] = []
        tables: dict[str, Gateways | Cloudlets] = {
            f"gateways.{i}": g for i, g in enumerate(self.gateways)
        }
        tables |= {f"cloudlets.{index}": group for index, group in enumerate(self.cloudlets)}
        for key, group in tables.items():
            if group.site and group.parent:
                raise MistakeError(f"{key}.parent", "cannot go with site. Keep one of them.")
            for figure in ("latency", "bandwidth") if not group.site else ():
                if getattr(group, figure) is None:
                    raise MistakeError(f"{key}.{figure}", "is missing. Add it.")
            is_cloudlet = isinstance(group, Cloudlets)
            if is_cloudlet and gateways[1:] and not (group.site or group.parent):
                raise MistakeError(f"{key}.parent", "is missing. Name its gateway.")
            places = [s for name in listed(group.site) for s in sites.named(f"{key}.site", name)]
            parent = group.parent or (gateways[0] if is_cloudlet and gateways else cloud)
            group.place_below(places or [parent], is_group=bool(places) and places != [group.site])
            gateways += [] if is_cloudlet else group.names
        self._check_parents(tables, [cloud, *gateways])

    def _check_parents(self, tables: dict[str, Gateways | Cloudlets], known: list[str]) -> None:
        for key, group in tables.items():
            if group.parent:
                check_known(f"{key}.parent", group.parent, "gateway", known)
        parents = {name: [up] for g in self.gateways if not g.site for name, up in g.above.items()}
        try:
            TopologicalSorter(parents).prepare()
        except CycleError as error:
            raise MistakeError(
                "gateways",
                f"{error.args[1][0]!r} is below itself. Let its parents reach the cloud.",
            ) from None

    def _place_users(self) -> None:
        """Name the users.

        Where `cloudlet` names a group or "*", each cloudlet gets `count` users.
        """
        named = {group.name: group.names for group in self.cloudlets} | {"*": self.cloudlet_names}
        named |= {name: [name] for name in self.cloudlet_names}
        for index, users in enumerate(self.users):
            if users.cloudlet and not users.roams:
                check_known(f"users.{index}.cloudlet", users.cloudlet, "cloudlet", named)
            places = named.get(users.cloudlet or "", [""])
            users.place_below(places, is_group=places != [users.cloudlet or ""])
            if sorted(times := [step.at for step in users.rate_profile]) != times:
                raise MistakeError(f"users.{index}.rate_profile", "is out of order. Sort it.")
        groups = self.groups.values()
        if sum(len(group.names) for group in groups) > MAX_NODES:
            raise MistakeError(
                "users", f"with the nodes, they are past the limit of {MAX_NODES:,}."
            )
        check_distinct("names", [self.cloud.name, *(n for group in groups for n in group.names)])
        self._check_users()

    def _check_users(self) -> None:
        cloudlets, applications = self.cloudlet_names, [app.name for app in self.applications]
        check_distinct("applications", applications)
        for index, group in enumerate(self.users):
            key = f"users.{index}"
            check_known(f"{key}.application", group.application, "application", applications)
            if group.roams:
                self._check_roaming(key, group)
            elif group.cloudlet is None:
                raise MistakeError(
                    f"{key}.cloudlet", f"{group.name!r} has no cloudlet. Name one, or set roams."
                )
            if group.moves_to:
                check_known(f"{key}.moves_to", group.moves_to, "cloudlet", cloudlets)
        for name in self.observe or []:
            check_known("observe", name, "cloudlet", cloudlets)

    def _check_roaming(self, key: str, users: Users) -> None:
        if not self.mobility:
            raise MistakeError(f"{key}.roams", "needs a [mobility] table. Add one.")
        if users.cloudlet or users.moves_to:
            raise MistakeError(f"{key}.roams", "picks the nearest cloudlet. Remove those named.")
        for index, group in enumerate(self.cloudlets):
            if len(group.points) != len(group.names):
                problem = f"roaming users need {len(group.names)} of them, as in [[-20, 0], …]."
                raise MistakeError(f"cloudlets.{index}.positions", problem)

    def _check_moves(self) -> None:
        if self.moved > self.movers:
            raise MistakeError("moved", f"only {self.movers} users have moves_to. Lower it.")
        if self.move_every and not self.movers:
            raise MistakeError("move_every", "no user has moves_to. Add that, or remove this.")
        settled = [name for group in self.users if not group.roams for name in group.names]
        for index, move in enumerate(self.moves):
            check_known(f"moves.{index}.user", move.user, "user without roams", settled)
            check_known(f"moves.{index}.to", move.to, "cloudlet", self.cloudlet_names)

    @model_validator(mode="after")
    def _refuse_what_is_for_tasks(self) -> Self:
        if self.sweep.workers:
            raise MistakeError("sweep.workers", "a fog scenario has none. Sweep moved instead.")
        if self.platform.file:
            raise MistakeError("platform.file", "has no hierarchy. Use platform.template instead.")
        if self.platform.network_model == "pipelined":
            raise MistakeError("platform.network_model", "fog messages overlap anyway. Remove it.")
        if self.platform.network_model == "uncontended":
            raise MistakeError("platform.network_model", "is for task scenarios. Remove it.")
        return self
