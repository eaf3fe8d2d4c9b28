"""A whole task scenario, and the checks that span its tables."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, PrivateAttr, Tag, model_validator

from watsapi.errors import suggestion
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.containers import Registry
from watsapi.scenario.limits import MAX_NODES
from watsapi.scenario.platform import NodeGroup
from watsapi.scenario.sections import MistakeError, Name, Section, check_distinct, listed
from watsapi.scenario.units import Seconds
from watsapi.scenario.wireless import Interval, RadioOptions
from watsapi.scenario.workload import RUN_WIDE, Workload

RESUBMISSIONS = 3
USUAL_REPORT_S = 1.0


def _times(value: object) -> object:
    return RESUBMISSIONS if value is True else 0 if value is False else value


LoadReports = Annotated[
    Annotated[Literal["instant", "none"], Tag("<word>")] | Annotated[Interval, Tag("<interval>")],
    Discriminator(lambda value: "<word>" if value in ("instant", "none") else "<interval>"),
]


class SchedulerOptions(Section):
    name: Name | None = None
    site: Name | None = None
    node: Name | None = None
    at: Literal["centre", "origin", "site"] = "centre"
    load_reports: LoadReports | None = None
    sees_workers: bool | None = None
    notice_after: Seconds = 0.0
    log_decisions: bool = False
    works: bool = False
    policy: str = "round-robin"
    params: dict[str, Any] = Field(default_factory=dict)
    dispatch: Literal["eager", "rounds"] = "eager"
    data: Literal["direct", "relayed"] = "direct"
    overhead: Seconds = 0.0
    delay: Seconds = 0.0
    wait_for_ack: bool = False
    resubmit: Annotated[
        int, Field(ge=0, le=1000), BeforeValidator(_times, json_schema_input_type=int | bool)
    ] = 0
    share: float = Field(1.0, gt=0)
    workers: list[Name] | None = Field(None, min_length=1)

    @property
    def report_interval(self) -> float | None:
        """The seconds between workers' reports of their load; 0 if instant, None if never."""
        if self.load_reports is None:
            return None if self.at == "centre" else USUAL_REPORT_S
        if isinstance(self.load_reports, str):
            return 0.0 if self.load_reports == "instant" else None
        return self.load_reports

    @model_validator(mode="after")
    def _check_it_can_work(self) -> Self:
        if self.works and not self.node and self.at == "centre":
            raise MistakeError("works", 'needs node = "…", to say which listed node it shares.')
        return self


class Scenario(AnyScenario):
    kind: Literal["tasks"] = "tasks"
    nodes: list[NodeGroup] = Field(default_factory=list)
    scheduler: SchedulerOptions | None = None
    schedulers: list[SchedulerOptions] = Field(default_factory=list)
    workloads: list[Workload] = Field(default_factory=list)
    workload: Workload
    radio: RadioOptions | None = None
    registry: Registry = Registry()

    _origins: dict[str, None] = PrivateAttr()

    @property
    def scheduler_tables(self) -> dict[str, SchedulerOptions]:
        """Each scheduler's options, by their key in the file."""
        listed = {f"schedulers.{index}": table for index, table in enumerate(self.schedulers)}
        return listed or {"scheduler": self.scheduler or SchedulerOptions()}

    @property
    def workload_tables(self) -> dict[str, Workload]:
        """Each application, by its key in the file. `workload` is the first."""
        tables = {f"workloads.{index}": table for index, table in enumerate(self.workloads)}
        return tables or {"workload": self.workload}

    @property
    def machines(self) -> dict[str, NodeGroup]:
        return {f"nodes.{index}": group for index, group in enumerate(self.nodes)}

    @property
    def durations(self) -> list[float | None]:
        return [table.duration for table in self.workload_tables.values()]

    @property
    def origins(self) -> dict[str, None]:
        """The nodes that a workload names as making its tasks."""
        return self._origins

    @property
    def has_origins(self) -> bool:
        return any(table.origin for table in self.workload_tables.values())

    @property
    def has_central_tasks(self) -> bool:
        """Whether any application names no origin, so that its tasks arise at a scheduler."""
        return not all(table.origin for table in self.workload_tables.values())

    @property
    def has_workflows(self) -> bool:
        return any(table.workflow for table in self.workload_tables.values())

    @property
    def may_pull_images(self) -> bool:
        tables = self.workload_tables.values()
        return any(
            table.functions or (table.container and table.container.image) for table in tables
        )

    @property
    def access_points(self) -> list[str]:
        named = self.radio and self.radio.access_points
        return self.sites_named("radio.access_points", named) if named else []

    def origins_of(self, key: str) -> list[str]:
        groups = {group.name: group.names for group in self.nodes}
        known = {name: [name] for names in groups.values() for name in names} | groups
        for name in (given := listed(self.workload_tables[key].origin)):
            if name not in known:
                hint = suggestion(name, {**groups, **known})
                raise self.error(f"{key}.origin", f"no node or group is {name!r}. {hint}")
        return list(dict.fromkeys(node for name in given for node in known[name]))

    def is_origin(self, group: NodeGroup) -> bool:
        """Tell whether any of a group's nodes makes tasks.

        This is asked before the nodes have their names. So an origin such as "phone-2" is taken
        for a node of the group "phone", unless a group has that very name.
        """
        named = {name for table in self.workload_tables.values() for name in listed(table.origin)}
        return group.name in named or any(
            name.rpartition("-")[0] == group.name and all(name != own.name for own in self.nodes)
            for name in named
        )

    def is_central(self, scheduler: SchedulerOptions) -> bool:
        """Whether a table makes a scheduler at the centre, perhaps beside those at the origins."""
        return scheduler.at == "centre" or self.has_central_tasks

    def is_wireless(self, group: NodeGroup) -> bool:
        """Tell whether a group's nodes have radios.

        Those that state a signal or a rate trace do. With `[radio]` or `[mobility]`, so do all that
        are not `wired`. But where there are origins, a server stays on its wire unless it has a
        battery or connections.
        """
        is_device = self.is_origin(group) or group.battery or group.connections
        on_air = (self.radio or self.mobility) and (is_device or not self.has_origins)
        return bool(on_air or group.states_a_radio) and not group.wired

    def roams(self, group: NodeGroup) -> bool:
        moves = self.mobility and group.signal is None and not group.connections
        return bool(moves) and self.is_wireless(group)

    def resolved(self) -> dict[str, Any]:
        table = super().resolved()
        del table["workload" if self.workloads else "workloads"]
        if self.access_points and self.mobility and "area" not in self.mobility.model_fields_set:
            del table["mobility"]["area"]
        return table

    @property
    def scheduler_hosts(self) -> set[str | None]:
        """The nodes that the schedulers' tables name as their hosts."""
        return {table.node for table in self.scheduler_tables.values()}

    @property
    def idle_hosts(self) -> set[str | None]:
        """The listed nodes that host a scheduler and take no tasks."""
        tables = [table for table in self.scheduler_tables.values() if self.is_central(table)]
        return {table.node for table in tables} - {table.node for table in tables if table.works}

    def complete(self) -> None:
        super().complete()
        room = MAX_NODES
        for index, group in enumerate(self.nodes):
            sites = self._sites_of(f"nodes.{index}.site", group)
            if (room := room - len(sites) * (group.count or 1)) < 0:
                raise self.error("nodes", f"there are more than {MAX_NODES:,}, which is the limit.")
            group.place_on(sites, is_group=group.site is not None and sites != [group.site])
            if len(group.speeds) != len(group.names):
                problem = f"give one speed, or {len(group.names)}: one for each node."
                raise self.error(f"nodes.{index}.speed", problem)
        check_distinct("nodes", (name for group in self.nodes for name in group.names))
        self._origins = dict.fromkeys(
            n for key in self.workload_tables for n in self.origins_of(key)
        )
        for key, options in self.scheduler_tables.items():
            is_placed = self.is_central(options) and (options.site or not options.node)
            if is_placed and len(self.sites_named(f"{key}.site", options.site)) > 1:
                raise self.error(f"{key}.site", "should name one site, and not a group.")

    def _sites_of(self, key: str, group: NodeGroup) -> list[str]:
        points = self.access_points if self.is_wireless(group) else []
        if points and self.roams(group) and not group.site:
            return points[:1]
        if len(points) > 1 and not group.site:
            remedy = "Give it a site that has one, or add [mobility]."
            raise self.error(key, f"{group.name!r} has no access point. {remedy}")
        sites = self.sites_named(key, group.site or points[:1])
        for site in set(sites) - set(points) if points else ():
            remedy = "Name one of radio.access_points, or set wired = true."
            raise self.error(key, f"{site!r} has no access point for {group.name!r}. {remedy}")
        return sites

    def sites_named(self, key: str, given: str | list[str] | None) -> list[str]:
        """Return the sites that a key names. It may name none if there is at most one site."""
        known, names = list(self._network.by_name), listed(given)
        if not names and len(known) > 1:
            raise self.error(key, f"is missing. {suggestion('', known)}")
        if not (names and known):
            return names or known or ["default"]
        return [site for name in names for site in self._network.named(key, name)]

    @model_validator(mode="before")
    @classmethod
    def _take_the_first_application(cls, table: Any) -> Any:
        tables = table.get("workloads") if isinstance(table, dict) else None
        return table | {"workload": tables[0]} if tables and isinstance(tables, list) else table

    @model_validator(mode="after")
    def _check_applications(self) -> Self:
        check_distinct("workloads", (table.name for table in self.workloads if table.name))
        for index, table in enumerate(self.workloads):
            if not table.name:
                raise MistakeError(f"workloads.{index}.name", "is missing. Name the application.")
            for key in (k for k in RUN_WIDE if getattr(table, k) != getattr(self.workload, k)):
                problem = "holds for the whole run. Move it to [workload], which all share."
                raise MistakeError(f"workloads.{index}.{key}", problem)
        for key, options in self.scheduler_tables.items():
            if options.at != "centre" and not self.has_origins:
                raise MistakeError(f"{key}.at", 'needs origins. Add origin = "…" to the workload.')
            if options.at != "centre" and self.schedulers[1:]:
                raise MistakeError(f"{key}.at", "makes its own schedulers. Keep one table.")
        if len({options.report_interval for options in self.scheduler_tables.values()}) > 1:
            raise MistakeError("schedulers.load_reports", "should be the same for all. Make it so.")
        return self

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
            if from_file and self.is_wireless(group):
                raise MistakeError("platform.file", "has no radio links. Use [[sites]] instead.")
            needs_speed = group.serves_others or not self.is_origin(group)
            if needs_speed and not (from_file or group.speed or self.workload.is_unmeasured):
                raise MistakeError(f"nodes.{index}.speed", 'is missing. Write it like "60Mf".')
        return self
