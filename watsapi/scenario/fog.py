"""A whole fog scenario: a hierarchy of nodes, applications, and the users who run them."""

from graphlib import CycleError, TopologicalSorter
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from watsapi.scenario.applications import Application
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.limits import MAX_NODES
from watsapi.scenario.platform import Machine, Position
from watsapi.scenario.sections import (
    MistakeError,
    Name,
    Section,
    check_distinct,
    check_known,
    numbered,
)
from watsapi.scenario.sweep import Sweep
from watsapi.scenario.units import Bandwidth, Duration, Flops, Seconds


class Cloud(Machine):
    name: Name = "cloud"
    speed: Flops


class Group(Machine):
    """Machines alike, each with its own link to the node above."""

    name: Name
    count: int | None = Field(None, ge=1, le=MAX_NODES)
    latency: Seconds
    bandwidth: Bandwidth

    @property
    def names(self) -> list[str]:
        return numbered(self.name, self.count)


class Gateways(Group):
    parent: Name | None = None
    speed: Flops | None = None


class Cloudlets(Group):
    parent: Name | None = None
    speed: Flops
    positions: list[Position] | None = None


class Users(Group):
    application: Name
    speed: Flops
    cloudlet: Name | None = None
    moves_to: Name | None = None
    roams: bool = False


class Move(Section):
    user: Name
    at: Seconds
    to: Name


class PlacementOptions(Section):
    policy: str = "nearest-fit"
    params: dict[str, Any] = Field(default_factory=dict)


class FogSweep(Sweep):
    TOP_LEVEL: ClassVar[tuple[str, ...]] = ("moved", "move_every", "duration")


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

    def parent_of(self, group: Gateways | Cloudlets) -> str:
        """Without a `parent`, cloudlets hang off the one gateway, and else off the cloud."""
        gateways = [name for other in self.gateways for name in other.names]
        below_gateway = isinstance(group, Cloudlets) and gateways
        return group.parent or (gateways[0] if below_gateway else self.cloud.name)

    @model_validator(mode="after")
    def _check_hierarchy(self) -> Self:
        groups: list[Group] = [*self.gateways, *self.cloudlets, *self.users]
        if sum(group.count or 1 for group in groups) > MAX_NODES:
            raise MistakeError(
                "users", f"with the nodes, they are past the limit of {MAX_NODES:,}."
            )
        check_distinct("names", [self.cloud.name, *(n for group in groups for n in group.names)])
        gateways = [name for group in self.gateways for name in group.names]
        above = [self.cloud.name, *gateways]
        for index, gateway in enumerate(self.gateways):
            check_known(f"gateways.{index}.parent", self.parent_of(gateway), "gateway", above)
        for index, group in enumerate(self.cloudlets):
            if group.parent is None and len(gateways) > 1:
                raise MistakeError(f"cloudlets.{index}.parent", "is missing. Name its gateway.")
            check_known(f"cloudlets.{index}.parent", self.parent_of(group), "gateway", above)
        parents = {name: [self.parent_of(group)] for group in self.gateways for name in group.names}
        try:
            TopologicalSorter(parents).prepare()
        except CycleError as error:
            raise MistakeError(
                "gateways",
                f"{error.args[1][0]!r} is below itself. Let its parents reach the cloud.",
            ) from None
        return self

    @model_validator(mode="after")
    def _check_users(self) -> Self:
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
            for role, name in ("cloudlet", group.cloudlet), ("moves_to", group.moves_to):
                if name:
                    check_known(f"{key}.{role}", name, "cloudlet", cloudlets)
        for name in self.observe or []:
            check_known("observe", name, "cloudlet", cloudlets)
        return self

    def _check_roaming(self, key: str, users: Users) -> None:
        if not self.mobility:
            raise MistakeError(f"{key}.roams", "needs a [mobility] table. Add one.")
        if users.cloudlet or users.moves_to:
            raise MistakeError(f"{key}.roams", "picks the nearest cloudlet. Remove those named.")
        for index, group in enumerate(self.cloudlets):
            if len(group.positions or []) != len(group.names):
                problem = f"roaming users need {len(group.names)} of them, as in [[-20, 0], …]."
                raise MistakeError(f"cloudlets.{index}.positions", problem)

    @model_validator(mode="after")
    def _check_moves(self) -> Self:
        movers = sum(len(group.names) for group in self.users if group.moves_to)
        if self.moved > movers:
            raise MistakeError("moved", f"only {movers} users have moves_to. Lower it.")
        if self.move_every and not movers:
            raise MistakeError("move_every", "no user has moves_to. Add that, or remove this.")
        settled = [name for group in self.users if not group.roams for name in group.names]
        for index, move in enumerate(self.moves):
            check_known(f"moves.{index}.user", move.user, "user without roams", settled)
            check_known(f"moves.{index}.to", move.to, "cloudlet", self.cloudlet_names)
        return self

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
