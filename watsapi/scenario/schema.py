"""A whole task scenario, and the checks that span its tables."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from watsapi.errors import suggestion
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.limits import MAX_NODES, MAX_SITES
from watsapi.scenario.platform import (
    Failure,
    Link,
    NodeGroup,
    Noise,
    Site,
    TopologyOptions,
)
from watsapi.scenario.sections import MistakeError, Name, Section, check_distinct
from watsapi.scenario.sites import Sites
from watsapi.scenario.units import Seconds
from watsapi.scenario.wireless import RadioOptions
from watsapi.scenario.workload import Workload

RESUBMISSIONS = 3


def _times(value: object) -> object:
    return RESUBMISSIONS if value is True else 0 if value is False else value


class SchedulerOptions(Section):
    name: Name | None = None
    site: Name | None = None
    node: Name | None = None
    works: bool = False
    policy: str = "round-robin"
    params: dict[str, Any] = Field(default_factory=dict)
    dispatch: Literal["eager", "rounds"] = "eager"
    overhead: Seconds = 0.0
    wait_for_ack: bool = False
    resubmit: Annotated[
        int, Field(ge=0, le=1000), BeforeValidator(_times, json_schema_input_type=int | bool)
    ] = 0
    share: float = Field(1.0, gt=0)
    workers: list[Name] | None = Field(None, min_length=1)

    @model_validator(mode="after")
    def _check_it_can_work(self) -> Self:
        if self.works and not self.node:
            raise MistakeError("works", 'needs node = "…", to say which listed node it shares.')
        return self


class Scenario(AnyScenario):
    kind: Literal["tasks"] = "tasks"
    topology: TopologyOptions | None = None
    sites: list[Site] = Field(default_factory=list, max_length=MAX_SITES)
    links: list[Link] = Field(default_factory=list)
    nodes: list[NodeGroup] = Field(default_factory=list)
    scheduler: SchedulerOptions | None = None
    schedulers: list[SchedulerOptions] = Field(default_factory=list)
    workload: Workload
    radio: RadioOptions | None = None
    noise: Noise = Noise()
    failures: list[Failure] = Field(default_factory=list)

    _network: Sites = PrivateAttr()

    @property
    def network(self) -> Sites:
        return self._network

    @property
    def scheduler_tables(self) -> dict[str, SchedulerOptions]:
        """Each scheduler's options, by their key in the file."""
        listed = {f"schedulers.{index}": table for index, table in enumerate(self.schedulers)}
        return listed or {"scheduler": self.scheduler or SchedulerOptions()}

    @property
    def idle_hosts(self) -> set[str | None]:
        """The listed nodes that host a scheduler and take no tasks."""
        tables = self.scheduler_tables.values()
        return {table.node for table in tables} - {table.node for table in tables if table.works}

    def complete(self) -> None:
        tables = self.topology, self.sites, self.links
        self._network = self.shared(
            lambda: Sites(
                self, self.topology, self.sites, self.links if self.sites or self.topology else []
            ),
            "sites",
            *tables,
        )
        room = MAX_NODES
        for index, group in enumerate(self.nodes):
            sites = self.sites_named(f"nodes.{index}.site", group.site)
            if (room := room - len(sites) * (group.count or 1)) < 0:
                raise self.error("nodes", f"there are more than {MAX_NODES:,}, which is the limit.")
            group.place_on(sites, is_group=group.site is not None and sites != [group.site])
            if len(group.speeds) != len(group.names):
                problem = f"give one speed, or {len(group.names)}: one for each node."
                raise self.error(f"nodes.{index}.speed", problem)
        try:
            check_distinct("nodes", (name for group in self.nodes for name in group.names))
        except MistakeError as error:
            raise self.error(error.key, str(error)) from None
        for key, options in self.scheduler_tables.items():
            is_placed = options.site or not options.node
            if is_placed and len(self.sites_named(f"{key}.site", options.site)) > 1:
                raise self.error(f"{key}.site", "should name one site, and not a group.")

    def sites_named(self, key: str, given: str | list[str] | None) -> list[str]:
        """With one site, or a platform file and none, the name can be left out."""
        known, names = list(self._network.by_name), [given] if isinstance(given, str) else given
        if not names and len(known) > 1:
            raise self.error(key, f"is missing. {suggestion('', known)}")
        if not (names and known):
            return names or known or ["default"]
        return [site for name in names for site in self._network.named(key, name)]

    @model_validator(mode="after")
    def _check_tables(self) -> Self:
        if self.scheduler and self.schedulers:
            raise MistakeError("schedulers", "cannot go with [scheduler]. Keep one of them.")
        check_distinct("schedulers", (table.name for table in self.schedulers if table.name))
        if not (self.sites or self.topology or self.platform.file or self.platform.template):
            raise MistakeError(
                "sites", "is missing. Add [[sites]], or a [topology] or [platform] file."
            )
        return self

    @model_validator(mode="after")
    def _check_nodes(self) -> Self:
        from_file = self.platform.file is not None
        if not self.nodes and not from_file:
            raise MistakeError("nodes", "is missing. Add [[nodes]] with a name and a speed.")
        for index, group in enumerate(self.nodes):
            if from_file and (group.speed or group.cores):
                key = f"nodes.{index}.{'speed' if group.speed else 'cores'}"
                raise MistakeError(key, "comes from the platform file. Remove it here.")
            if from_file and not group.wired and (self.radio or self.mobility or group.signal):
                raise MistakeError("platform.file", "has no radio links. Use [[sites]] instead.")
            if not from_file and group.speed is None and not self.workload.is_unmeasured:
                raise MistakeError(f"nodes.{index}.speed", 'is missing. Write it like "60Mf".')
        return self
