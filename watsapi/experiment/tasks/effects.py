"""When a key of a task scenario has no effect, or acts only in simulation or on real nodes."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from math import hypot, inf

from watsapi.core.contracts.decider import Trait
from watsapi.core.contracts.task import RESOURCES
from watsapi.experiment.effects.common import COMMON, CaseFacts, check_power
from watsapi.experiment.effects.keys import Key
from watsapi.experiment.effects.rules import Rule, check_keys
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.platforms.devices.device import DeviceSpec
from watsapi.platforms.devices.mobility import DWELL
from watsapi.platforms.failures import subjects_of
from watsapi.platforms.nodes import Node
from watsapi.platforms.topology import Crossing
from watsapi.scenario.platform import Failure, Link, NodeGroup, Resources, Site
from watsapi.scenario.schema import Scenario
from watsapi.scenario.workload import Workload
from watsapi.workloads.application_tasks import ApplicationTasks
from watsapi.workloads.traces import NEEDS

# The column of a trace that takes the place of each key of the workload.
COLUMNS = {"flops": "flops", "input": "input_bytes", "output": "output_bytes"}
COLUMNS |= {"priority": "priority", "cores": "cores"}
COLUMNS |= {"deadline": "deadline_s", "kinds": "kind", **dict(zip(RESOURCES, NEEDS, strict=True))}


class TaskFacts(CaseFacts):
    """What the rules ask about a case. Anything costly is worked out when first asked for."""

    def __init__(self, case: TaskCase) -> None:
        super().__init__(case, case.deployment.workers)
        self.case, self.scenario, self.source = case, case.scenario, case.source
        self.workload, self.platform = case.scenario.workload, case.scenario.platform
        self.workers, self.schedulers = case.deployment.workers, case.deployment.schedulers
        self.hosts = {scheduler.node.name for scheduler in self.schedulers}

    @cached_property
    def working(self) -> dict[str | None, list[Node]]:
        """The workers of each group."""
        groups = defaultdict(list)
        for node in self.workers:
            groups[node.group].append(node)
        return dict(groups)

    @cached_property
    def radios(self) -> list[DeviceSpec]:
        return [node.device for node in self.workers if node.device and node.device.radio]

    @cached_property
    def routes(self) -> Mapping[str, Collection[str]]:
        """The sites that each site may exchange data with, between two different nodes."""
        if chart := self.case.deployment.chart:
            return chart.legs
        routes = defaultdict(set)
        for scheduler in self.schedulers:
            for worker in (w for w in scheduler.workers if w.name != scheduler.node.name):
                routes[scheduler.node.site].add(worker.site)
                routes[worker.site].add(scheduler.node.site)
        if registry := self.case.deployment.registry:
            routes[registry.site] |= {node.site for node in self.workers}
        return routes

    @cached_property
    def crossed(self) -> list[Crossing]:
        """The links on those routes.

        If the route between a link's own ends avoids that link, all routes do, which saves
        searching.
        """
        topology, routes = self.case.platform.topology, self.routes
        if self.mends:
            return list(topology.direct.values())
        ends = [link.between for link in topology.links]
        short = {i: (a, b) for i, (a, b) in enumerate(ends) if b in routes.get(a, ())}
        found = {hop.index: hop for p in short.values() for hop in topology.crossings(*p) or []}
        for a in routes:
            if len(found.keys() | short.keys()) < len(ends):
                found |= {
                    hop.index: hop for b in routes[a] for hop in topology.crossings(a, b) or []
                }
        return list(found.values())

    def is_used(self, site: Site) -> bool:
        sites = self.scenario.network.by_name.values()
        return any(s.group == site.name and s.name in self.routes for s in sites)

    def is_junction(self, key: Key) -> bool:
        """Whether a site only joins links, and says so by having no latency."""
        ends = {end for hop in self.crossed for end in hop.link.between}
        return key.table.name in ends and not (key.table.latency or key.is_swept)

    def is_taken(self, link: Link) -> bool:
        return self.scenario.links.index(link) in {hop.link.table for hop in self.crossed}

    def struck_by(self, failure: Failure) -> set[str]:
        """The workers, and the links on their routes, that a failure is about."""
        used = (
            [hop.name for hop in self.crossed] if failure.link else [n.name for n in self.workers]
        )
        return set(subjects_of(self.scenario, self.case.platform, failure, "")).intersection(used)

    def comes_late(self, failure: Failure) -> bool:
        """Whether all that it strikes is down for good by then."""
        earlier = [
            other
            for other in self.scenario.failures
            if other.at is not None and other.until is None and other.at < (failure.at or 0)
        ]
        return self.struck_by(failure) <= {name for f in earlier for name in self.struck_by(f)}

    def is_access_point(self, site: Site) -> bool:
        sites = self.scenario.network.by_name
        return any(sites[name].group == site.name for name in self.scenario.access_points)

    @property
    def sends_bytes(self) -> bool:
        tables, real = self.scenario.workload_tables.values(), self.source.payloads.input_sizes
        return bool(real) or any(
            w.input or w.output or w.trace or w.has_containers or w.workflow or w.is_own_work
            for w in tables
        )

    @property
    def shares_air(self) -> bool:
        sites = Counter(node.site for node in self.workers if node.radio_bandwidth)
        return max(sites.values(), default=0) > 1 or bool(self.scenario.access_points)

    @property
    def reads_kinds(self) -> bool:
        """Whether a policy may tell workers apart by kind, even for tasks that have none."""
        aware = any(policy.has(Trait.READS_KINDS) for policy in self.case.policies)
        return not self.runs_only_bundled() or (aware and self.source.has_deadlines)

    def part(self, key: Key) -> ApplicationTasks | None:
        """The application that a key of a workload belongs to, if it has any tasks."""
        return next((part for part in self.source.parts if part.workload == key.outer), None)

    def fills(self, key: Key) -> bool:
        return bool((part := self.part(key)) and part.fills(COLUMNS[key.name]))

    def draws_flops(self, workload: Workload) -> bool:
        if isinstance(workload.workflow, list):
            return any(task.flops is None for task in workload.workflow)
        graphs = (p.workflow for p in self.source.parts if p.workflow and p.workload == workload)
        return any(graph.lacks_flops for graph in graphs)

    def makes_tasks_only(self, group: NodeGroup) -> bool:
        return not any(node.computes for node in self.working[group.name])

    def only_schedules(self, group: NodeGroup) -> bool:
        return group.name not in self.working and not self.hosts.isdisjoint(group.names)

    def returns(self, group: NodeGroup) -> bool:
        """Whether one of a group's workers can leave, and come back."""
        return any(node.device and _returns(node.device) for node in self.working[group.name])

    def is_limited(self, resource: str) -> bool:
        return any(node.limit(resource) < inf for node in self.workers)

    def holds(self, resource: str) -> bool:
        """Whether containers, or their images, take some of a resource."""
        figure = {"ram": "ram", "storage": "image"}.get(resource, "")
        return any(getattr(own, figure, 0) for own in self.source.functions.values())

    def is_timed(self, key: Key) -> bool:
        return bool((part := self.part(key)) and part.given("runtime_s").any())

    def takes(self, key: Key) -> bool:
        """Whether the policy that a scheduler runs takes one of its parameters."""
        pairs = zip(self.schedulers, self.case.policies, strict=True)
        own = (
            policy for scheduler, policy in pairs if scheduler.options is key.outer or key.is_swept
        )
        return any(policy.takes(key.name) for policy in own)


def _returns(device: DeviceSpec) -> bool:
    if (area := device.movement) and device.radio:
        is_wide = (
            device.access_points
            or area.waypoints
            or hypot(area.width, area.height) / 2 > device.radio.range
        )
        return area.model != DWELL and bool(is_wide)
    return sum(joins for _, joins in device.connections) > 1


# In a condition, `f` has the facts of a case and `k` is the key.
# fmt: off
NO_EFFECT: list[Rule[TaskFacts]] = [
    ("workload.flops workload.input workload.output workload.deadline workload.kinds "
     "workload.needs.* workload.priority workload.cores", lambda f, k: f.fills(k),
     "the trace has a value for every task"),
    ("workload.flops",
     lambda f, k: k.outer.workflow and not f.draws_flops(k.outer),
     "each task of the workflow has its own"),
    ("workload.reference_speed",
     lambda f, k: not (isinstance(k.table.workflow, str) or k.table.runtimes or f.is_timed(k)
                       or k.table.functions),
     "no file gives runtimes"),
    ("scheduler.data", lambda f, k: not f.scenario.has_workflows,
     "the tasks are independent"),
    ("workload.relative_deadlines",
     lambda f, k: not ((part := f.part(k)) and part.given("deadline_s").any()),
     "no trace gives a deadline_s"),
    ("workload.kinds", lambda f, k: f.runs_only_bundled() and not any(n.kind for n in f.workers),
     "no worker has a kind"),
    ("workload.needs.*", lambda f, k: f.runs_only_bundled() and not f.is_limited(k.name),
     "no worker's resources set a limit to it"),
    ("workload.priority",
     lambda f, k: f.runs_only_bundled()
     and not any(node.discipline.order == "priority" for node in f.workers),
     'no worker has queue = "priority"'),
    ("workload.files", lambda f, k: f.runs_only_bundled() and not f.workload.is_own_work,
     "the bundled kernels read no files"),

    ("nodes.*", lambda f, k: k.name not in ("site", "count") and f.only_schedules(k.outer),
     "the node hosts a scheduler, takes no tasks and states no signal"),
    ("nodes.*", lambda f, k: k.outer.name not in f.working and not f.only_schedules(k.outer),
     "no node of the group is among the workers that the sweep draws"),
    ("nodes.serves_others", lambda f, k: not f.scenario.is_origin(k.table),
     "a node that is no origin serves all tasks anyway"),
    ("nodes.cores nodes.sharing nodes.when_full nodes.price nodes.kind nodes.slowdown nodes.tier "
     "nodes.advertised_speed nodes.resources.* nodes.background nodes.queue nodes.preempt "
     "nodes.drop_late",
     lambda f, k: f.makes_tasks_only(k.outer),
     "an origin without a speed computes nothing"),
    ("nodes.queue nodes.preempt",
     lambda f, k: k.table.queue == "priority" and not any(p.has_priorities for p in f.source.parts),
     "the tasks have no priorities"),
    ("nodes.queue nodes.preempt nodes.drop_late",
     lambda f, k: (k.name == "drop_late" or k.table.queue == "edf") and not f.source.has_deadlines,
     "the tasks have no deadlines"),
    ("nodes.when_full", lambda f, k: not (f.source.has_needs and k.table.resources != Resources()),
     "without needs and resources, a node is never full"),
    ("nodes.advertised_speed", lambda f, k: f.runs_only_bundled(Trait.IGNORES_SPEEDS),
     "no policy here looks at speeds"),
    ("nodes.kind nodes.slowdown",
     lambda f, k: not (f.source.has_kinds or (k.name == "kind" and f.reads_kinds)),
     "the tasks have no kinds"),
    ("nodes.slowdown",
     lambda f, k: all(not (w.trace or w.workflow) and list(w.kinds or []) == [k.table.kind]
                      for w in f.scenario.workload_tables.values()),
     "all tasks are of the node's own kind"),
    ("nodes.resources.*",
     lambda f, k: f.runs_only_bundled() and not (f.source.has_needs or f.holds(k.name)),
     "the tasks have no needs"),
    ("nodes.evict",
     lambda f, k: not any(f.holds(n) and getattr(k.table.resources, n) for n in RESOURCES),
     "no container can fill the node"),
    ("registry.*", lambda f, k: not f.holds("storage"),
     "no container has an image"),
    ("nodes.wired",
     lambda f, k: f.hosts.issuperset(k.table.names) and not f.scenario.is_origin(k.table),
     "a scheduler's node is on a wire anyway"),
    ("nodes.wired", lambda f, k: not (f.scenario.radio or f.scenario.mobility),
     "nodes are on a wire anyway without [radio] or [mobility]"),
    ("nodes.speed", lambda f, k: f.makes_tasks_only(k.outer),
     "the node only hosts a scheduler"),
    ("nodes.works_offline", lambda f, k: not f.returns(k.table),
     "the node never leaves and comes back"),

    ("radio radio.*", lambda f, k: not f.radios,
     "no node is wireless"),
    ("mobility.* radio.range radio.signal_at_1m radio.path_loss_exponent radio.noise_db "
     "radio.report_every",
     lambda f, k: not any(device.movement for device in f.radios)
     and not (k.name == "report_every" and k.table.interval),
     "no worker moves"),
    ("radio.hand_over", lambda f, k: not any(d.movement or d.connections[1:] for d in f.radios)
     or not any(node.is_origin for node in f.workers),
     "no origin moves"),
    ("mobility.area mobility.speed mobility.pause mobility.step mobility.memory radio.range "
     "radio.signal_at_1m radio.path_loss_exponent radio.noise_db radio.report_every",
     lambda f, k: f.model == DWELL,
     "devices that dwell are always right at an access point"),
    ("radio.update_every",
     lambda f, k: k.table.fading == "none" and not k.table.has_own_rate
     and not any(d.movement or d.connections[1:] or d.rate_trace or d.battery for d in f.radios),
     "no device's rate changes"),
    ("radio.model radio.channel radio.noise_floor radio.levels.*bandwidth",
     lambda f, k: all(device.rate_trace for device in f.radios),
     "each wireless node has a rate_trace"),
    ("radio.levels.*bandwidth", lambda f, k: k.outer.model != "levels",
     "radio.model gives the rates"),
    ("radio.levels.*joules_per_kib", lambda f, k: k.outer.transmit_power is not None,
     "radio.transmit_power takes their place"),
    ("radio.noise_db radio.report_every",
     lambda f, k: not any(device.serves_others for device in f.radios),
     "only devices that serve others report their signal"),
    ("sites.dwell", lambda f, k: f.model != DWELL or not f.is_access_point(k.table),
     "no device dwells at the site"),
    ("mobility.dwell", lambda f, k: f.model == DWELL and all(
        f.scenario.network.by_name[name].dwell for name in f.scenario.access_points),
     "each access point has a dwell of its own"),
    ("radio.energy radio.levels.*joules_per_kib radio.*_power",
     lambda f, k: not any(device.battery for device in f.radios)
     and not any(node.is_origin and node.radio_bandwidth for node in f.workers),
     "no wireless worker has a battery or is an origin"),
    ("radio.levels.*joules_per_kib", lambda f, k: not k.outer.energy,
     "radio.energy is false"),
    ("radio.shared", lambda f, k: not f.shares_air,
     "no site has two wireless workers"),
    *COMMON,

    # Calibration writes wait_for_ack with "pipelined", so that its scenario suits either dispatch.
    ("scheduler.wait_for_ack",
     lambda f, k: k.table.dispatch != "rounds"
     and (k.is_swept or f.platform.network_model != "pipelined"),
     'only dispatch = "rounds" waits for deliveries'),
    ("scheduler.site scheduler.node scheduler.works scheduler.share",
     lambda f, k: k.table.at != "centre"
     and (k.name == "share" or not f.scenario.has_central_tasks),
     "each origin or site has a scheduler of its own"),
    ("scheduler.notice_after",
     lambda f, k: not (f.case.deployment.devices or f.case.deployment.outages),
     "no worker can leave or fail"),
    ("scheduler.load_reports",
     lambda f, k: len(f.schedulers) == 1
     and not (k.table.report_interval == 0
              and (f.schedulers[0].sees_workers
                   or (f.scenario.origins and k.table.at != "origin"))),
     "the one scheduler sends all the load itself"),
    ("scheduler.share", lambda f, k: len(f.schedulers) == 1,
     "the one scheduler gets all tasks"),
    ("scheduler.params.*",
     lambda f, k: any(policy.fixes(k.name) for policy in f.case.policies) and not f.takes(k),
     "the variant's own value takes its place"),
    ("scheduler.params.*", lambda f, k: not f.takes(k),
     "no policy that is run takes it"),

    ("topology sites.latency sites.bandwidth links.latency links.bandwidth",
     lambda f, k: f.platform.file,
     "the routes come from platform.file"),
    ("sites.latitude sites.longitude sites.x sites.y",
     lambda f, k: not (f.is_placed(k.table) or f.is_access_point(k.table)),
     "no link takes its latency from the site's position"),
    ("sites.latency sites.bandwidth",
     lambda f, k: not (f.platform.template or f.is_used(k.table) or f.is_junction(k)),
     "no route between a scheduler and a worker starts or ends in the site"),
    ("links.latency links.bandwidth links.overhead links.*_per_gb",
     lambda f, k: not (f.platform.template or f.is_taken(k.table)),
     "no route between a scheduler and a worker takes the link"),
    ("links.*_per_gb", lambda f, k: not f.sends_bytes,
     "the tasks have no input or output"),
    ("horizon",
     lambda f, k: f.runs_only_bundled() and not (f.has_link_energy or f.source.functions)
     and not any(node.has_power or node.options.rent for node in f.workers),
     "no node has power figures or a rent"),
    # Every site and link must have a bandwidth, so only a sweep of it shows an intention.
    ("sites.bandwidth links.bandwidth", lambda f, k: k.is_swept and not f.sends_bytes,
     "the tasks have no input or output"),

    ("failures", lambda f, k: k.table.link and not f.struck_by(k.table),
     "no route between a scheduler and a worker takes the link"),
    ("failures", lambda f, k: not f.struck_by(k.table),
     "the node is not among the workers"),
    ("failures", lambda f, k: f.comes_late(k.table),
     "the node has already failed by then"),
]

ONE_WORLD: list[Rule[TaskFacts]] = [
    ("scheduler.load_reports", lambda f, k: len(f.schedulers) == 1,
     "simulations"),
    ("noise.* platform.network_model deployment.template scheduler.overhead "
     "scheduler.sees_workers scheduler.wait_for_ack nodes.background nodes.overhead",
     lambda f, k: True,
     "simulations"),
    ("workload.command workload.kernels workload.commands workload.files "
     "workload.keep_outputs", lambda f, k: True,
     "real runs"),
    # Otsu's frames give a simulation the sizes that the workload leaves out.
    ("workload.kernel",
     lambda f, k: k.table.kernel != "otsu" or None not in (k.table.input, k.table.output),
     "real runs"),
    # Only a real node can be lost without the scenario saying so.
    ("scheduler.resubmit",
     lambda f, k: not (f.case.deployment.outages or f.case.deployment.devices or f.workload.timeout
                       or f.scenario.has_own_xml or f.source.functions
                       or any(n.refuses for n in f.workers)),
     "real runs"),
]
# fmt: on


def check_effects(scenario: Scenario, cases: Sequence[TaskCase]) -> list[str]:
    notes = check_keys(scenario, cases, TaskFacts, NO_EFFECT, ONE_WORLD)
    for deployment in {id(case.deployment): case.deployment for case in cases}.values():
        check_power(scenario, deployment.workers)
    has_messages = scenario.origins and any(
        t.at != "origin" for t in scenario.scheduler_tables.values()
    )
    if has_messages and any(failure.link for failure in scenario.failures):
        scenario.warn(
            "failures",
            "a failed link stops tasks' data, but not the messages between an origin and its "
            "scheduler.",
        )
    return notes
