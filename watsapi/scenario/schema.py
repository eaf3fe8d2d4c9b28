"""A whole task scenario, and the checks that span its tables."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from watsapi.errors import suggestion
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.limits import MAX_NODES, MAX_SITES
from watsapi.scenario.platform import (
    Failure,
    Link,
    NodeGroup,
    Noise,
    Site,
)
from watsapi.scenario.sections import MistakeError, Name, Section, check_distinct, check_known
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
    sites: list[Site] = Field(default_factory=list, max_length=MAX_SITES)
    links: list[Link] = Field(default_factory=list)
    nodes: list[NodeGroup] = Field(default_factory=list)
    scheduler: SchedulerOptions | None = None
    schedulers: list[SchedulerOptions] = Field(default_factory=list)
    workload: Workload
    radio: RadioOptions | None = None
    noise: Noise = Noise()
    failures: list[Failure] = Field(default_factory=list)

    @property
    def scheduler_tables(self) -> dict[str, SchedulerOptions]:
        """Each scheduler's options, by their key in the file."""
        listed = {f"schedulers.{index}": table for index, table in enumerate(self.schedulers)}
        return listed or {"scheduler": self.scheduler or SchedulerOptions()}

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if sum(group.count or 1 for group in self.nodes) > MAX_NODES:
            raise MistakeError("nodes", f"there are more than {MAX_NODES:,}, which is the limit.")
        if self.scheduler and self.schedulers:
            raise MistakeError("schedulers", "cannot go with [scheduler]. Keep one of them.")
        check_distinct("sites", (site.name for site in self.sites))
        check_distinct("nodes", (name for group in self.nodes for name in group.names))
        check_distinct("links", (" to ".join(sorted(link.between)) for link in self.links))
        check_distinct("schedulers", (table.name for table in self.schedulers if table.name))
        return self

    @model_validator(mode="after")
    def _check_sites(self) -> Self:
        if not self.sites and not (self.platform.file or self.platform.template):
            raise MistakeError("sites", "is missing. Add [[sites]], or a [platform] file.")
        for index, link in enumerate(self.links):
            if link.between[0] == link.between[1]:
                raise MistakeError(f"links.{index}.between", "should name two different sites.")
            for site in link.between:
                self._check_site(f"links.{index}.between", site)
        for index, group in enumerate(self.nodes):
            self._check_site(f"nodes.{index}.site", group.site)
        for key, scheduler in self.scheduler_tables.items():
            if scheduler.site or not scheduler.node:
                self._check_site(f"{key}.site", scheduler.site)
        return self

    def _check_site(self, key: str, site: str | None) -> None:
        names = [site.name for site in self.sites]
        if site is None and len(names) > 1:
            raise MistakeError(key, f"is missing. {suggestion('', names)}")
        if site and names:
            check_known(key, site, "site", names)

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
