"""Every key of a scenario changes the records of a run, or is named in a warning.

A new key needs a line in `ACTS`, and a new rule one in `IDLE`. A line has the settings that prepare
a scenario, and then the change to try. Settings are spelt as the inside of a TOML inline table.
"""

import re
import tomllib
from functools import cache
from typing import get_args

import pytest
from pyarrow.parquet import ParquetFile

import watsapi
from watsapi.experiment.fog import effects as fog
from watsapi.experiment.planning.options import planned
from watsapi.experiment.tasks import effects as tasks
from watsapi.kinds import KINDS
from watsapi.scenario.distributions import Distribution
from watsapi.scenario.loading import bundled_scenarios
from watsapi.scenario.power import TimeTable
from watsapi.scenario.sections import Section

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")

TASKS = """
name = "tasks"
sites = [
  { name = "near", latency = 0.01, bandwidth = 1e5 },
  { name = "far", latency = 0.02, bandwidth = 1e5 },
  { name = "spare", latency = 0.03, bandwidth = 1e5 },
]
links = [
  { between = ["near", "far"], latency = 0.1, bandwidth = 1e4 },
  { between = ["near", "spare"], latency = 0.2, bandwidth = 1e4 },
]
nodes = [{ name = "a", site = "near", speed = 1 }, { name = "b", site = "far", speed = 2 }]
scheduler = { site = "near" }
workload = { count = 6, flops = 4, input = 1000 }
"""
FOG = """
name = "fog"
kind = "fog"
duration = 2
cloud = { speed = 1000 }
gateways = [{ name = "gate", latency = 0.05, bandwidth = 1e4 }]
cloudlets = [{ name = "c", count = 2, parent = "gate", speed = 100, latency = 0.01, bandwidth = 1e4 }]

[[users]]
name = "u"
application = "app"
cloudlet = "c-1"
speed = 100
latency = 0.01
bandwidth = 1e4

[[applications]]
name = "app"
sensors = [{ name = "eye", every = 0.25 }]
actuators = [{ name = "screen" }]
modules = [{ name = "front", runs_on = "device" }, { name = "work" }, { name = "store", runs_on = "cloud" }]
edges = [
  { source = "eye", target = "front", instructions = 1 },
  { source = "front", target = "work", instructions = 2, size = 10 },
  { source = "work", target = "screen", size = 10 },
  { source = "work", target = "store", instructions = 3, size = 10 },
]
loops = [{ name = "look", path = ["eye", "front", "work", "screen"] }]

[[applications]]
name = "other"
sensors = [{ name = "ear", every = 0.5 }]
modules = [{ name = "hear", reserves = 60 }]
edges = [{ source = "ear", target = "hear", instructions = 1 }]
"""  # noqa: E501
HOSTS = """<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1"><zone id="z" routing="Full">
<host id="a" speed="1f"/><host id="b" speed="{}f"/><link id="l" bandwidth="1kBps" latency="1ms"/>
<route src="a" dst="b"><link_ctn id="l"/></route>
</zone></platform>
"""
FILES = {
    "tasks.toml": TASKS,
    "fog.toml": FOG,
    "bare.csv": "arrival_s,flops\n" + "1,2\n" * 6,
    "full.csv": "arrival_s,flops,input_bytes,output_bytes,deadline_s,kind,cpu\n"
    + "1,2,3,4,5,io,1\n" * 6,
    "curve.csv": "time_s,charge\n0,1\n50,0.2\n100,0\n",
    "away.csv": "LEAVE_NETWORK;1000\nENTER_NETWORK;3000\n",
    "slow.xml": HOSTS.format(1),
    "fast.xml": HOSTS.format(2),
    "slow-fog.j2": '{% extends "hierarchy.xml.j2" %}{% block node %}'
    '<host id="{{ node.name }}" speed="9f"/>{% endblock %}',
    "empty.j2": "",
    "one.dax": '<adag><job id="one" runtime="1e-9"/></adag>',
    "walk.csv": "time_s,x,y\n0,0,0\n4,20,0\n",
    "run.csv": "time_s,x,y\n0,0,0\n1,20,0\n",
    "places.csv": "latitude,longitude\n0,0\n0,9\n",
    "other-places.csv": "latitude,longitude\n0,0\n0,50\n",
    **{
        f"{name}.gml": (
            'graph [ node [ id 0 label "near" ] node [ id 1 label "far" ] '
            f"edge [ source 0 target 1 {edge} ] ]"
        )
        for name, edge in [("bare", ""), ("rich", "latency 1 lag 2 bandwidth 100 rate 200")]
    },
    "hours.csv": "time,sun_carbon_price,other\n2026-01-01 00:00:00,1,5\n2026-01-01 00:00:01,2,6\n"
    "2026-01-01 09:00:00,3,7\n",
    "in/one": "one",
    "more-hours.csv": "time,other\n2026-01-01 00:00:00,4\n",
    "rates.csv": "time_s,bandwidth\n0,1kBps\n",
    "calls.csv": "function,1\nf,3\n",
    "functions.csv": "function,start\nf,3\n",
    "in/two": "three",
    "word.txt": "word",
    "own.py": """
from watsapi import Placement, Policy

class Nth(Policy):
    def __init__(self, n=0):
        self.n = n

    def choose(self, task, workers):
        return workers[self.n]

class Green(Policy):
    def choose(self, task, workers):
        self.record(carbon=workers[0].carbon_at(2))
        return workers[0]

class GreenNode(Placement):
    def choose(self, instance, nodes):
        self.record(carbon=nodes[0].carbon_at(2))
        return nodes[0]

class NthNode(Placement):
    def __init__(self, n=0):
        self.n = n

    def choose(self, instance, nodes):
        return nodes[self.n % len(nodes)]

class Restless(Placement):
    def choose(self, instance, nodes):
        return nodes[int(self.now)]

def shout(data):
    return data.upper()
""",
}

POWER = "nodes.a.idle_power = 1, nodes.a.busy_power = 2"
BATTERY = f"{POWER}, nodes.a.battery = 100"
PHONE = f"{BATTERY}, nodes.a.signal = -50"
LEVELS = "radio.levels = [{ signal = -50, bandwidth = 1e4 }, { signal = -90, bandwidth = 1e3 }]"
LARGE = f"{PHONE}, {LEVELS}, workload.input = 2e5"
WALK = 'mobility.model = "random-walk", mobility.area = 40'
WAYPOINT = 'mobility.model = "random-waypoint", mobility.area = 4'
MARKOV = 'mobility.model = "gauss-markov", mobility.area = 40'
# Tasks arrive over some time, and go by the rate that each moving device reports.
WATCHED = (
    f'{WALK}, scheduler.policy = "earliest-finish", workload.arrival = "periodic", '
    "workload.rate = 0.5, workload.flops = 1e-3, workload.count = 30, nodes.b.site = 'near', "
    "radio.signal_at_1m = -50"
)
KINDED = 'workload.kinds = { io = 1, cpu = 1 }, nodes.a.kind = "io", nodes.b.kind = "cpu"'
ROUNDS = 'scheduler.dispatch = "rounds"'
FAILING = 'failures = [{ node = "a", at = 1 }]'
GRAPH = "sites = [], links = [], topology = { file = 'rich.gml', bandwidth = 1e4 }"
BARE = "sites = [], links = [], topology = { file = 'bare.gml', bandwidth = 1e4, latency = 1 }"
PLACED = "sites.latitude = 0, sites.longitude = 0, sites.far.longitude = 9, links.latency = 'none'"
GROUP = (
    "sites.latitude = 0, sites.longitude = 1, sites.far.latitude = 'none', "
    "sites.far.longitude = 'none', sites.far.positions = 'places.csv', links.latency = 'none'"
)
RANDOM = "failures = [{ node = 'a', mtbf = 2, mttr = 1 }]"
CUT = "failures = [{ link = ['near', 'spare'], at = 1 }]"
SEATED = 'scheduler.node = "a"'
TWO = 'scheduler = "none", schedulers = [{ site = "near" }, { site = "far" }]'
FROM_FILE = f'{SEATED}, nodes.speed = "none", platform.file = "slow.xml"'
LIMITS = "nodes.resources = { cpu = 2, ram = 2, bandwidth = 2, storage = 2 }"
NEEDS = f"{LIMITS}, workload.needs = {{ cpu = 1, ram = 1, bandwidth = 1, storage = 1 }}"
RESOURCES = ["cpu", "ram", "bandwidth", "storage"]
NORMAL = 'workload.flops = { dist = "normal", mean = 4, std = 1 }'
UNIFORM = 'workload.flops = { dist = "uniform", min = 1, max = 4 }'
FULL = 'workload.trace = "full.csv"'
STEADY = "workload.arrival = 'periodic', workload.rate = 1"
BURSTS = f"{STEADY}, workload.active = 2, workload.idle = 1, workload.start = 0"
STEP = f"{STEADY}, workload.rate_profile = [{{ at = 2, factor = 2 }}]"
LISTED = (
    "workload.workflow = [{ name = 'x' }, { name = 'y', parents = ['x'] }], workload.output = 9"
)
SHAPE = "workload.workflow = { shape = 'layered', layers = 2, width = 3 }, workload.output = 9"
DAX = "workload.workflow = 'one.dax'"
ORIGIN = "workload.origin = 'a'"
ORIGINS = f"{ORIGIN}, nodes.a.count = 2, scheduler = {{ at = 'origin', policy = 'least-loaded' }}"
POINTS = f"{ORIGIN}, radio.access_points = ['near', 'far'], nodes.a.site = 'none'"
DWELL = f"{POINTS}, mobility.model = 'dwell', mobility.dwell = 1"
TRACKED = (
    f"{POINTS}, mobility = {{ model = 'tracks', file = 'walk.csv' }}, "
    "sites.x = 0, sites.y = 0, sites.far.x = 20"
)

APP = "applications.app"
ROAMS = (
    'users.roams = true, users.cloudlet = "none", cloudlets.positions = [[-1, 0], [1, 0]], '
    "mobility.speed = 9, mobility.area = 4"
)
ROAM_WALK = f'{ROAMS}, mobility.model = "random-walk"'
MOVE = 'moves = [{ user = "u", at = 1, to = "c-2" }]'
MOVER = 'users.moves_to = "c-2"'
USER = "speed = 100, latency = 0.01, bandwidth = 1e4, cloudlet = 'c-1'"
RIVALS = (
    f"users = [{{ name = 'v', application = 'other', {USER} }}, "
    f"{{ name = 'u', application = 'app', {USER} }}], {APP}.modules.work.reserves = 60"
)
GATES = (
    "gateways = [{ name = 'gate', latency = 0.05, bandwidth = 1e4 }, "
    "{ name = 'top', latency = 0.05, bandwidth = 1e4 }]"
)
GATE_WORKS = "gateways.speed = 50, placement.policy = 'own.py:NthNode', placement.params.n = 1"
ECHO = (
    f"{APP}.edges = [{{ source = 'eye', target = 'front' }}, {{ source = 'eye', target = 'work' }},"
    f" {{ source = 'front', target = 'work' }}, {{ source = 'work', target = 'screen' }}]"
)

VARIANT = "variants = [{ name = 'v', policy = 'edf' }], sweep.policy = 'v'"
OWN_VARIANT = f"{VARIANT}, variants.0.policy = 'own.py:Nth', variants.0.params.n = 0"
FOG_VARIANT = f"{VARIANT}, variants.0.policy = 'own.py:NthNode'"
SITES = (
    "sites = [{ name = 'near', latency = 0.01, bandwidth = 1e4 }, "
    "{ name = 'far', latency = 0.02, bandwidth = 1e4 }, "
    "{ name = 'spare', latency = 0, bandwidth = 1 }], "
    "links = [{ between = ['near', 'far'], latency = 0.1, bandwidth = 1e4 }, "
    "{ between = ['near', 'spare'], latency = 0.1, bandwidth = 1e4 }]"
)
ON_SITES = "cloud.site = 'far', gateways.site = 'near'"
SPREAD = f"{SITES}, {ON_SITES}"
FOG_GRAPH, FOG_BARE = f"{GRAPH}, {ON_SITES}", f"{BARE}, {ON_SITES}"
OUTAGE = "failures = [{ node = 'c-1', at = 1 }]"
OUTAGES = "failures = [{ node = 'c-1', mtbf = 0.5, mttr = 0.5 }]"
SURGE = "users.rate_profile = [{ at = 1, factor = 2 }]"
SENSOR = f"{APP}.sensors.0"
GAPS = f"{SENSOR}.every = {{ dist = 'normal', mean = 0.25, std = 0.1 }}"
TIERS = {
    "cloud": "placement.policy = 'cloud-only'",
    "gateways": "gateways.speed = 50, cloudlets.speed = 1, applications.modules.reserves = 9",
    "cloudlets": "placement.policy = 'concurrent'",
    "users": "users.can_host = true, placement.policy = 'own.py:NthNode'",
}
WORKING = {"cloud": "", "gateways": GATE_WORKS, "cloudlets": "", "users": ""}
MODULE_NEEDS = ", ".join(f"{APP}.modules.work.{name} = 2" for name in RESOURCES)


def supply_keys(table, prepared, keys):
    """Try a number, and all that can be said of a table file, for carbon, prices or sun."""
    for key in keys:
        stated = f"{prepared}, {table}.{key} = {{ file = 'hours.csv', column = 'other' }}"
        yield f"{prepared}, {table}.{key} = 1", f"{table}.{key} = 0.5"
        yield stated, f"{table}.{key}.column = 'sun_carbon_price'"
        yield stated, f"{table}.{key}.scale = 0.1"
        yield f"{stated}, start = '2026-01-01T00:00Z'", f"{table}.{key}.time_zone = 'Asia/Dubai'"
        yield stated, f"{table}.{key}.file = 'more-hours.csv'"


def power_keys(table, prepared, speed):
    """Try each key about power on a table of nodes that compute, at more than `speed`."""
    on = f"{prepared}, {table}.idle_power = 9, {table}.busy_power = 20".lstrip(", ")
    slow = f"{on}, {table}.governor = 'powersave'"
    level = f"{slow}, {table}.levels = [{{ speed = {speed}, busy_power = 10 }}]"
    sleeps = f"{on}, {table}.sleep_after = 0.001"
    boots = f"{sleeps}, {table}.boot_time = 0.1"
    empties = f"{on}, {table}.battery = 1, {table}.solar = 5"
    changes = {
        on: ["price = 1", "rent = 1", "sleep_after = 0.001"],
        slow: [f"min_speed = {speed}"],
        level: [
            *(f"levels.0.speed = {speed / 2}", "levels.0.busy_power = 11"),
            *("levels.0.idle_power = 8", "governor = 'performance'"),
        ],
        f"{level}, {table}.governor = 'ondemand'": ["sample_every = 9"],
        sleeps: ["boot_time = 0.1", "off_power = 1"],
        boots: ["boot_power = 1"],
        empties: ["restart_charge = 0.9"],
    }
    yield from ((before, f"{table}.{new}") for before in changes for new in changes[before])
    yield from supply_keys(table, on, ["carbon", "electricity_price", "solar"])


SHANNON = f"{PHONE}, radio.model = 'shannon', radio.channel = 1e4, workload.output = 1000"
ROAM_TRACK = (
    f"{ROAMS}, cloudlets.positions = [[0, 0], [9, 0]], "
    "mobility = { model = 'tracks', file = 'walk.csv' }"
)
RING = (
    "links = [{ between = ['near', 'far'] }, { between = ['near', 'spare'] }, "
    "{ between = ['spare', 'far'] }], links.latency = 0.1, links.bandwidth = 1e4, "
    "failures = [{ link = ['near', 'far'], at = 1 }]"
)
BOXED = "workload.container = { image = 100, start = 1, ram = 1 }"
CROWDED = (
    "workload = {}, nodes.resources.ram = 2, sweep.workers = 1, workloads = ["
    + ", ".join(
        f"{{ name = 'f{n}', count = 2, flops = 1, arrival = 'periodic', rate = 0.02, "
        f"start = {10 * n}, container = {{ start = {5 - n}, ram = 1 }} }}"
        for n in range(3)
    )
    + "]"
)
BOXED_MODULE = f"{APP}.modules.work.container"
FORECAST = "sites.carbon = { file = 'hours.csv', column = 'other' }"
FOG_POWER = f"{SPREAD}, cloudlets.idle_power = 1"

# The key is the first of the change, unless a third item names it.
ACTS = {
    "tasks": [
        ("", "name = 'other'"),
        (NORMAL, "seed = 2"),
        ("", "sweep.policy = ['earliest-finish']"),
        ("", "sweep.workers = [1]"),
        ("", "sweep.repetitions = 2"),
        ("sweep.repetitions = 6", "sweep.precision = 0.5"),
        ("", "sweep = { 'workload.count' = [2] }", "sweep.keys"),
        (
            "sweep = { 'workload.flops' = [1, 2], 'workload.count' = [2, 3] }",
            "sweep.together = ['workload.flops', 'workload.count']",
        ),
        ("", "platform.network_model = 'LV08'"),
        (SEATED, "platform.template = 'fast.xml'"),
        (FROM_FILE, "platform.file = 'fast.xml'"),
        ("", "sites.1.name = 'spare', sites.2.name = 'far'"),
        ("", "sites.far.latency = 1"),
        ("", "sites.far.bandwidth = 100"),
        ("", "links.0.between = ['spare', 'far']"),
        ("", "links.0.latency = 1"),
        ("", "links.0.bandwidth = 100"),
        ("", "links.0.overhead = 1"),
        ("", "nodes.a.name = 'c'"),
        ("", "nodes.a.site = 'far'"),
        ("", "nodes.a.count = 2"),
        ("", "nodes.a.speed = 3"),
        ("scheduler.policy = 'earliest-finish'", "nodes.a.advertised_speed = 100"),
        ("", "nodes.a.cores = 2"),
        ("", "nodes.a.price = 2"),
        ("workload.kinds = { io = 1 }", "nodes.a.kind = 'cpu'"),
        (KINDED, "nodes.a.slowdown = 3"),
        *[(NEEDS, f"nodes.a.resources.{name} = 1") for name in RESOURCES],
        ("", "nodes.a.device = 'lg-l9'"),
        (POWER, "nodes.a.idle_power = 0.5"),
        (POWER, "nodes.a.busy_power = 3"),
        (POWER, "nodes.a.battery = 5"),
        (BATTERY, "nodes.a.charge = 0.05"),
        (BATTERY, "nodes.a.idle_curve = 'curve.csv'"),
        (BATTERY, "nodes.a.busy_curve = 'curve.csv'"),
        ("", "nodes.a.background = 0.5"),
        (PHONE, "nodes.a.signal = -90"),
        (WALK, "nodes.a.wired = true"),
        ("", "nodes.a.connections = 'away.csv'"),
        ("nodes.a.connections = 'away.csv'", "nodes.a.works_offline = true"),
        (f"{LISTED}, nodes.a.connections = 'away.csv'", "nodes.a.works_offline = true"),
        ("", "scheduler.name = 'boss'"),
        ("", "scheduler.site = 'far'"),
        ("", SEATED),
        (SEATED, "scheduler.works = true"),
        ("", "scheduler.policy = 'earliest-finish'"),
        ("scheduler.policy = 'own.py:Nth'", "scheduler.params.n = 1", "scheduler.params"),
        ("", ROUNDS),
        ("", "scheduler.overhead = 1"),
        (ROUNDS, "scheduler.wait_for_ack = true"),
        (FAILING, "scheduler.resubmit = 1"),
        (TWO, "schedulers.0.share = 2"),
        ("", "scheduler.workers = ['a']"),
        ("", "workload.count = 3"),
        ("", "workload.flops = 3"),
        ("", "workload.input = 3"),
        ("", "workload.output = 3"),
        ("", "workload.deadline = 3"),
        ("nodes.a.kind = 'io', nodes.b.kind = 'cpu'", "workload.kinds = { io = 1 }"),
        *[(NEEDS, f"workload.needs.{name} = 2") for name in RESOURCES],
        ("workload.arrival = 'poisson', workload.rate = 1", "workload.arrival = 'periodic'"),
        ("workload.arrival = 'poisson', workload.rate = 1", "workload.rate = 2"),
        ("", "workload.trace = 'bare.csv'"),
        (FULL, "workload.relative_deadlines = true"),
        ("", "workload.warmup = 2"),
        ("workload.kernel = 'own.py:shout', workload.input = 'none'", "workload.inputs = 'in'"),
        ("", "workload.timeout = 3"),
        (NORMAL, "workload.flops.dist = 'lognormal'", "distribution.dist"),
        (NORMAL, "workload.flops.mean = 5", "distribution.mean"),
        (NORMAL, "workload.flops.std = 2", "distribution.std"),
        (NORMAL, "workload.flops = { dist = 'normal', mean = 4, cv = 1 }", "distribution.cv"),
        (UNIFORM, "workload.flops.min = 2", "distribution.min"),
        (UNIFORM, "workload.flops.max = 2", "distribution.max"),
        ("", "workload.flops = { dist = 'sequence', values = [4, 5] }", "distribution.values"),
        (WALK, "mobility.model = 'gauss-markov'"),
        (WALK, "mobility.area = 20"),
        (WALK, "mobility.speed = 2"),
        (WALK, "mobility.step = 2"),
        (WAYPOINT, "mobility.pause = 0"),
        (MARKOV, "mobility.memory = 0.1"),
        (WATCHED, "radio.range = 15"),
        (WATCHED, "radio.signal_at_1m = -70"),
        (WATCHED, "radio.path_loss_exponent = 5"),
        (WATCHED, "radio.noise_db = 20"),
        (f"{WATCHED}, radio.noise_db = 20", "radio.report_every = 9"),
        ("nodes.site = 'near', nodes.signal = -50", "radio.shared = true"),
        (PHONE, "radio.energy = false"),
        (LARGE, "radio.levels.0.signal = -100"),
        (f"{PHONE}, {LEVELS}", "radio.levels.0.bandwidth = 100"),
        (LARGE, "radio.levels.0.bulk_bandwidth = 2e4"),
        (LARGE, "radio.levels.0.joules_per_kib = 0.01"),
        (LARGE, "radio.levels.0.large_joules_per_kib = 0.01"),
        ("", "noise.task = 0.1"),
        ("", "noise.run = 0.1"),
        (FAILING, "failures.0.node = 'b'"),
        (FAILING, "failures.0.at = 5"),
        (f"{FAILING}, workload.arrival = 'periodic', workload.rate = 1", "failures.0.until = 1.5"),
        (CUT, "failures.0.link = ['near', 'far']"),
        (RANDOM, "failures.0.mtbf = 20"),
        (f"{RANDOM}, sweep.workers = 1, scheduler.resubmit = 9", "failures.0.mttr = 2"),
        ("", "nodes.a.sharing = 'time'"),
        ("", "sites.far.count = 2"),
        (GROUP, "sites.far.positions = 'other-places.csv'"),
        (PLACED, "sites.far.latitude = 9"),
        (PLACED, "sites.far.longitude = 20"),
        (BARE, "topology.file = 'rich.gml'"),
        (BARE, "topology.bandwidth = 100"),
        (BARE, "topology.latency = 2"),
        (GRAPH, "topology.site_latency = 1"),
        (GRAPH, "topology.latency_attribute = 'lag'"),
        (GRAPH, "topology.latency_unit = 'ms'"),
        (GRAPH, "topology.bandwidth_attribute = 'rate'"),
        (GRAPH, "topology.bandwidth_unit = 'bps'"),
        (LISTED, "workload.workflow.1.name = 'z'"),
        (LISTED, "workload.workflow.1.parents = []"),
        (f"{LISTED}, nodes.a.kind = 'io'", "workload.workflow.0.kind = 'cpu'"),
        *[(LISTED, f"workload.workflow.0.{key} = 5") for key in ("flops", "input", "output")],
        (LISTED, "workload.runtimes = { x = { a = 9 } }"),
        (LISTED, "scheduler.data = 'relayed'"),
        (SHAPE, "workload.workflow.shape = 'fork-join'"),
        *[(SHAPE, f"workload.workflow.{key} = 1") for key in ("layers", "width", "parents")],
        (DAX, "workload.reference_speed = 2e9"),
        ("", "nodes.a.tier = 'edge'"),
        ("", "nodes.a.overhead = 1"),
        ("", "scheduler.delay = 1"),
        (f"{UNIFORM}, workload.count = 20", "nodes.queue = 'shortest'"),
        (f"{UNIFORM}, nodes.queue = 'shortest'", "nodes.preempt = true"),
        ("workload.deadline = 5", "nodes.drop_late = true"),
        (
            "nodes.queue = 'priority', workload.count = 20",
            "workload.priority = { dist = 'uniform', min = 0, max = 9 }",
        ),
        ("nodes.cores = 2", "workload.cores = 2"),
        (f"{LISTED}, nodes.cores = 2", "workload.workflow.0.cores = 2"),
        ("", "scheduler.log_decisions = true"),
        (FULL, "workload.columns = { flops = 'flops:kf' }"),
        (FULL, "workload.window = [0.5, 2]"),
        (VARIANT, "variants.0.name = 'w', sweep.policy = 'w'"),
        (VARIANT, "variants.0.policy = 'random'"),
        (f"{VARIANT}, variants.0.policy = 'own.py:Nth'", "variants.0.params = { n = 1 }"),
        (f"{FAILING}, {STEADY}", "scheduler.notice_after = 3"),
        (f"{FAILING}, {SHAPE}, scheduler.resubmit = 1", "scheduler.notice_after = 3"),
        ("scheduler.policy = 'edf'", "scheduler.load_reports = 'instant'"),
        ("scheduler.policy = 'edf'", "scheduler.sees_workers = true"),
        (NEEDS, "nodes.a.when_full = 'refuse'"),
        (ORIGINS, "nodes.a.serves_others = true"),
        (ORIGIN, "scheduler.at = 'origin'"),
        (
            f"{ORIGINS}, workload.arrival = 'poisson', workload.rate = 0.2, workload.count = 30, "
            "scheduler.load_reports = 0.1",
            "scheduler.load_reports = 100",
        ),
        ("", "workload.name = 'vision'"),
        ("", ORIGIN),
        (ORIGINS, "workload.share = 0.5"),
        (STEADY, "workload.duration = 2"),
        (STEADY, "workload.start = 2"),
        (STEADY, "workload.warmup_time = 2"),
        (BURSTS, "workload.active = 3"),
        (BURSTS, "workload.idle = 3"),
        (STEP, "workload.rate_profile.0.at = 1"),
        (STEP, "workload.rate_profile.0.factor = 3"),
        (DWELL, "radio.access_points = ['near']"),
        (DWELL, "radio.hand_over = 'lose'"),
        (DWELL, "mobility.dwell = 9"),
        (DWELL, "sites.far.dwell = 9"),
        (TRACKED, "mobility.file = 'run.csv'"),
        (TRACKED, "sites.far.x = 10"),
        (TRACKED, "sites.far.y = 10"),
        *power_keys("nodes.a", "", 0.5),
        *supply_keys("sites.near", POWER, ["carbon", "electricity_price"]),
        (POWER, "horizon = 99"),
        ("", "nodes.a.rate_trace = 'rates.csv'"),
        *[(BOXED, f"workload.container.{key} = 2") for key in ("image", "start", "concurrency")],
        (f"{BOXED}, nodes.resources.ram = 3", "workload.container.ram = 2"),
        (f"{BOXED}, {STEADY}", "workload.container.keep_alive = 0"),
        (BOXED, "registry.site = 'spare'"),
        (CROWDED, "nodes.a.evict = 'greedy-dual'"),
        (BOXED, "workload.calls = 'calls.csv'"),
        (f"{BOXED}, workload.calls = 'calls.csv'", "workload.functions = 'functions.csv'"),
        (PHONE, "radio.model = 'shannon'"),
        *[(SHANNON, f"radio.{key}") for key in ("channel = 1e3", "noise_floor = -60")],
        *[(SHANNON, f"radio.{key}_power = 9") for key in ("transmit", "receive")],
        (SHANNON, "radio.fading = 'rayleigh'"),
        (f"{SHANNON}, radio.fading = 'rayleigh'", "radio.update_every = 9"),
        (f"{TRACKED}, {STEADY}", "mobility.outside_track = 'absent', workload.duration = 9"),
        (f"{RING}, workload.flops = 9", "platform.reroute_after = 1"),
        (f"{POWER}, {FORECAST}", "start = '2026-01-01T01:00Z'"),
        (f"{FORECAST}, scheduler.policy = 'own.py:Green'", "forecast_error = 1"),
        *[("", f"links.0.{key}_per_gb = 1") for key in ("price", "joules")],
    ],
    "fog": [
        ("", "name = 'other'"),
        (f"{APP}.edges.1.share = 0.5", "seed = 2"),
        ("", "sweep.policy = ['cloud-only']"),
        ("", "sweep.repetitions = 2"),
        ("sweep.repetitions = 6", "sweep.precision = 0.5"),
        ("", "sweep = { duration = [1] }", "sweep.keys"),
        (
            "sweep = { 'cloud.speed' = [8, 9], duration = [1, 2] }",
            "sweep.together = ['cloud.speed', 'duration']",
        ),
        ("", "platform.network_model = 'LV08'"),
        ("", "platform.template = 'slow-fog.j2'"),
        ("", "duration = 1"),
        (MOVER, "moved = 1"),
        (MOVER, "move_every = 1"),
        ("", "observe = ['c-2']"),
        ("", "placement.policy = 'cloud-only'"),
        ("placement.policy = 'own.py:NthNode'", "placement.params.n = 1", "placement.params"),
        ("", "cloud.name = 'sky'"),
        ("", "cloud.speed = 1"),
        ("", "gateways.0.name = 'door', cloudlets.parent = 'door'"),
        ("cloudlets.parent = 'cloud'", "gateways.gate.count = 2"),
        (GATES, "gateways.gate.parent = 'top'"),
        (GATE_WORKS, "gateways.speed = 5"),
        (GATE_WORKS, "gateways.busy_power = 5"),
        ("", "cloudlets.0.name = 'd', users.cloudlet = 'd-1'"),
        ("", "cloudlets.count = 3"),
        ("", "cloudlets.parent = 'cloud'"),
        ("", "cloudlets.speed = 5"),
        (ROAM_WALK, "cloudlets.positions = [[1, 0], [-1, 0]]"),
        ("", "users.0.name = 'v'"),
        ("", "users.count = 2"),
        ("", "users.application = 'other'"),
        ("", "users.speed = 5"),
        ("", "users.cloudlet = 'c-2'"),
        (f"{MOVER}, moved = 1", "users.moves_to = 'c-1'"),
        ("", ROAM_WALK),
        (f"{RIVALS}, cloudlets.speed = 4, placement.policy = 'concurrent'", "cloudlets.cores = 2"),
        *[(f"{t}.busy_power = 1", f"{t}.cores = 2") for t in ("cloud", "users")],
        (f"{GATE_WORKS}, gateways.busy_power = 1", "gateways.cores = 2"),
        *[("", f"{t}.idle_power = 1") for t in ("cloud", "gateways", "cloudlets", "users")],
        *[("", f"{t}.busy_power = 1") for t in ("cloud", "cloudlets", "users")],
        *[("", f"{t}.latency = 0.2") for t in ("gateways", "cloudlets", "users")],
        *[("", f"{t}.bandwidth = 10") for t in ("gateways", "cloudlets", "users")],
        (f"{RIVALS}, {MOVE}", "moves.0.user = 'v'"),
        (MOVE, "moves.0.at = 0.5"),
        (MOVE, "moves.0.to = 'c-1'"),
        (ROAM_WALK, "mobility.model = 'gauss-markov'"),
        (ROAM_WALK, "mobility.area = 8"),
        (ROAM_WALK, "mobility.speed = 20"),
        (ROAM_WALK, "mobility.step = 0.1"),
        (f"{ROAMS}, mobility.model = 'random-waypoint', duration = 9", "mobility.pause = 0"),
        (f"{ROAMS}, mobility.model = 'gauss-markov'", "mobility.memory = 0"),
        ("", "applications.0.name = 'lens', users.application = 'lens'"),
        (RIVALS, f"{APP}.delay_class = 'sensitive'"),
        ("", f"{APP}.sensors.0.every = 0.5"),
        ("", f"{APP}.sensors.0.latency = 0.1"),
        ("", f"{APP}.actuators.0.latency = 0.1"),
        ("", f"{APP}.modules.2.name = 'keep', {APP}.edges.3.target = 'keep'"),
        ("", f"{APP}.modules.work.reserves = 200"),
        ("", f"{APP}.modules.work.runs_on = 'cloud'"),
        (MOVE, f"{APP}.modules.work.state = 1000"),
        ("", f"{APP}.edges.3.source = 'front'"),
        (f"{APP}.edges.3.source = 'front'", f"{APP}.edges.3.target = 'screen'"),
        ("", f"{APP}.edges.1.instructions = 5"),
        ("", f"{APP}.edges.1.size = 500"),
        (ECHO, f"{APP}.edges.3.after = 'front'"),
        ("", f"{APP}.edges.1.share = 0.5"),
        ("", f"{APP}.edges.1.every = 1"),
        ("", f"{APP}.loops.0.deadline = 1"),
        ("", f"{APP}.sensors.0.phase = 'random'"),
        *[
            (
                f"{SENSOR}.every = {{ {stated} }}",
                f"{SENSOR}.every.{change}",
                f"distribution.{change.split()[0]}",
            )
            for stated, changes in {
                "dist = 'normal', mean = 0.25, std = 0.1": ["mean = 1", "std = 0.2"],
                "dist = 'normal', mean = 0.25, cv = 0.1": ["cv = 0.2"],
                "dist = 'uniform', min = 0.1, max = 0.3": ["min = 0.2", "max = 0.2"],
                "dist = 'empirical', values = [0.1, 0.3]": ["values = [1]"],
            }.items()
            for change in changes
        ],
        (GAPS, f"{APP}.sensors.0.every.dist = 'lognormal'", "distribution.dist"),
        (f"{APP}.edges.1.instructions = 40", f"{APP}.modules.work.threads = 2"),
        ("", f"{APP}.modules.work.replicas = 2"),
        *[(MOVE, f"{BOXED_MODULE}.{key} = 100") for key in ("image", "start", "ram")],
        (
            f"{APP}.modules.work.replicas = 2, users.cloudlet = 'c'",
            f"{APP}.modules.work.routing = 'round-robin'",
        ),
        *[
            (f"cloudlets.resources.{name} = 1", f"{APP}.modules.work.{name} = 2")
            for name in RESOURCES
        ],
        *[
            (f"{on}, {MODULE_NEEDS}", f"{tier}.resources.{name} = 1")
            for tier, on in TIERS.items()
            for name in RESOURCES
        ],
        *[
            (
                f"{on}, {tier}.idle_power = 1, {tier}.busy_power = 2, {tier}.battery = 3",
                f"{tier}.{key} = 0.1",
            )
            for tier, on in TIERS.items()
            for key in ("battery", "charge")
        ],
        ("", "users.can_host = true"),
        (FOG_VARIANT, "variants.0.name = 'w', sweep.policy = 'w'"),
        (FOG_VARIANT, "variants.0.policy = 'cloud-only'"),
        (FOG_VARIANT, "variants.0.params = { n = 1 }"),
        (SURGE, "users.rate_profile.0.at = 0.5"),
        (SURGE, "users.rate_profile.0.factor = 3"),
        ("placement.policy = 'own.py:Restless'", "placement.every = 1"),
        ("", "noise.task = 0.1"),
        ("", "noise.run = 0.1"),
        (OUTAGE, "failures.0.node = 'gate'"),
        (OUTAGE, "failures.0.at = 0.5"),
        (OUTAGE, "failures.0.until = 1.5"),
        ("failures = [{ link = ['c-1', 'gate'], at = 1 }]", "failures.0.link = ['u', 'c-1']"),
        (OUTAGES, "failures.0.mtbf = 0.1"),
        (OUTAGES, "failures.0.mttr = 0.1"),
        (SPREAD, "cloud.site = 'near'"),
        (SPREAD, "gateways.site = 'far'"),
        (f"{SPREAD}, cloudlets.parent = 'none', cloudlets.site = 'near'", "cloudlets.site = 'far'"),
        (SPREAD, "sites.1.name = 'spare', sites.2.name = 'far'"),
        (SPREAD, "sites.far.latency = 1"),
        (f"{SPREAD}, placement.policy = 'cloud-only'", "sites.far.bandwidth = 100"),
        (f"{SPREAD}, cloud.site = 'near'", "sites.far.count = 2"),
        (f"{SPREAD}, {GROUP}, cloud.site = 'far-2'", "sites.far.positions = 'other-places.csv'"),
        *[(f"{SPREAD}, {PLACED}", f"sites.far.{key} = 20") for key in ("latitude", "longitude")],
        *[(f"{SPREAD}, sites.x = 0, sites.y = 0", f"sites.far.{key} = 20") for key in "xy"],
        (SPREAD, "links.0.between = ['spare', 'far']"),
        (SPREAD, "links.0.latency = 1"),
        (f"{SPREAD}, placement.policy = 'cloud-only'", "links.0.bandwidth = 100"),
        (f"{FOG_BARE}, topology.latency = 3", "topology.file = 'rich.gml'"),
        (f"{FOG_BARE}, placement.policy = 'cloud-only', duration = 20", "topology.bandwidth = 100"),
        (FOG_BARE, "topology.latency = 2"),
        *[
            (f"{FOG_GRAPH}, placement.policy = 'cloud-only', duration = 20", f"topology.{change}")
            for change in [
                "site_latency = 1",
                "latency_attribute = 'lag'",
                "latency_unit = 'ms'",
                "bandwidth_attribute = 'rate'",
                "bandwidth_unit = 'bps'",
            ]
        ],
        *[line for tier, on in WORKING.items() for line in power_keys(tier, on, 40)],
        *supply_keys("sites.near", FOG_POWER, ["carbon", "electricity_price"]),
        (f"{SPREAD}, {RING}, {TIERS['cloud']}", "platform.reroute_after = 0"),
        (ROAM_TRACK, "mobility.file = 'run.csv'"),
        (f"{ROAM_TRACK}, mobility.file = 'run.csv'", "mobility.outside_track = 'absent'"),
        (f"{FOG_POWER}, {FORECAST}", "start = '2026-01-01T01:00Z'"),
        (f"{SPREAD}, {FORECAST}, placement.policy = 'own.py:GreenNode'", "forecast_error = 1"),
        *[
            (f"{SPREAD}, {TIERS['cloud']}", f"{table}.{key}_per_gb = 1")
            for table in ("links.0", "gateways", "cloudlets", "users")
            for key in ("price", "joules")
        ],
        ("", f"{APP}.loops.0.name = 'see'"),
        ("", f"{APP}.loops.0.path = ['eye', 'front']"),
    ],
}

# Each is tried on top of the one before, as runs on real nodes take a while.
ON_REAL_NODES = [
    ("workload.keep_outputs = true", [b"0ne"]),
    ("workload.kernel = 'own.py:shout', workload.command = 'none'", [b"ONE"]),
    ("workload.command = 'cat - word.txt; true', workload.kernel = 'spin'", [b"one"]),
    ("workload.files = ['word.txt']", [b"oneword"]),
    ("workload.kernels = { io = 'own.py:shout' }, workload.kinds = { io = 1 }", [b"ONE"]),
    ("workload.commands = { io = 'echo 1' }, workload.kernels = {}", [b"1\n"]),
]

# A wrong value of these stops the run, and a right one leaves no mark of its own.
CHECKED = {
    "tasks": ["format = 0", "kind = 'fog'", "deployment.template = 'empty.j2'"],
    "fog": [
        "format = 0",
        "kind = 'tasks'",
        "deployment.template = 'empty.j2'",
        "platform.file = 'slow.xml'",
        "sweep.workers = [1]",
        "mobility.dwell = 1, mobility.model = 'dwell'",
        f"{APP}.sensors.0.name = 'nose'",
        f"{APP}.actuators.0.name = 'horn'",
        f"{APP}.modules.work.kernel = 'otsu'",
    ],
}
# These are for the manifest alone.
RECORDED = ["description = 'A word'", "files = ['word.txt']"]

RESTING = f"{SEATED}, {BATTERY}"


def idle_power_keys(table):
    on = f"{table}.idle_power = 1, {table}.busy_power = 2"
    grid = f"{table}.carbon = {{ file = 'hours.csv', column = 'other' }}"
    return [
        ("", f"{table}.min_speed = 0.5", "lowers a speed"),
        ("", f"{table}.boot_time = 9", "switches the node off"),
        ("", f"{table}.off_power = 9", "has no idle_power"),
        ("", f"{table}.carbon = 9", "no node there has"),
        (f"{on}, {table}.battery = 999, {table}.carbon = 1", f"{table}.carbon = 9", "the grid"),
        (f"{on}, {grid}", "forecast_error = 1", "looks at forecasts"),
        ("", "start = '2026-01-01'", "no table gives"),
    ]


IDLE = {
    "tasks": [
        (FULL, "workload.arrival = 'poisson', workload.rate = 5", "trace gives the arrivals"),
        ("workload.arrival = 'batch'", "workload.rate = 5", "a batch"),
        (
            f"{FULL}, {LIMITS}, nodes.a.kind = 'io'",
            "workload.flops = 9, workload.input = 9, workload.output = 9, workload.deadline = 9, "
            "workload.kinds = { cpu = 1 }, workload.needs.cpu = 2",
            "a value for every task",
        ),
        (
            "workload.trace = 'bare.csv', workload.deadline = 3",
            "workload.relative_deadlines = true",
            "no trace gives a deadline_s",
        ),
        ("", "workload.kinds = { io = 1 }", "no worker has a kind"),
        ("workload.needs.cpu = 1", "workload.needs.ram = 9", "set a limit"),
        ("", "workload.files = ['word.txt']", "read no files"),
        (
            RESTING,
            "nodes.a.speed = 9, nodes.a.battery = 1, nodes.a.cores = 2, "
            "nodes.a.price = 1, nodes.a.connections = 'away.csv', nodes.a.background = 0.5",
            "takes no tasks",
        ),
        ("sweep.workers = 1", "nodes.b.speed = 9, nodes.b.count = 3", "that the sweep draws"),
        ("", "nodes.a.advertised_speed = 9", "looks at speeds"),
        ("workload.kinds = { io = 1 }", "nodes.a.slowdown = 9", "without a kind"),
        ("", "nodes.a.kind = 'io', nodes.a.slowdown = 9", "have no kinds"),
        ("workload.kinds = { io = 1 }, nodes.kind = 'io'", "nodes.a.slowdown = 9", "own kind"),
        ("", "nodes.a.resources.ram = 1", "have no needs"),
        ("", "nodes.a.charge = 0.1", "has no battery"),
        (f"{BATTERY}, nodes.a.idle_curve = 'curve.csv'", "nodes.a.idle_power = 9", "idle_curve"),
        (f"{BATTERY}, nodes.a.busy_curve = 'curve.csv'", "nodes.a.busy_power = 9", "busy_curve"),
        (f"{SEATED}, {WALK}, scheduler.works = true", "nodes.a.wired = true", "scheduler's node"),
        ("", "nodes.a.wired = true", "on a wire anyway"),
        (WAYPOINT, "nodes.a.works_offline = true", "never leaves"),
        (f"{RESTING}, nodes.b.wired = true", "radio.energy = false", "no node is wireless"),
        (
            "nodes.signal = -50",
            "mobility.model = 'random-walk', mobility.speed = 9, radio.range = 1, "
            "radio.signal_at_1m = -99, radio.path_loss_exponent = 9, radio.noise_db = 9, "
            "radio.report_every = 9",
            "no worker moves",
        ),
        (LEVELS, "radio.energy = false, radio.levels.0.joules_per_kib = 9", "has a battery"),
        (f"{LARGE}, radio.energy = false", "radio.levels.0.joules_per_kib = 9", "is false"),
        ("nodes.signal = -50", "radio.shared = true", "two wireless workers"),
        (WALK, "mobility.pause = 1", "pauses"),
        (WAYPOINT, "mobility.step = 9", "no steps"),
        (WALK, "mobility.memory = 0", "has a memory"),
        ("", "scheduler.wait_for_ack = true", "waits for deliveries"),
        ("", "scheduler.share = 9", "gets all tasks"),
        (
            "scheduler.policy = 'own.py:Nth', sweep.policy = 'random'",
            "scheduler.params.n = 1",
            "takes it",
        ),
        (OWN_VARIANT, "scheduler.params.n = 1", "variant's own value"),
        (FROM_FILE, "sites.far.latency = 9, links.0.bandwidth = 9", "come from platform.file"),
        ("", "sites.spare.latency = 9, sites.spare.bandwidth = 9", "ends in the site"),
        ("", "links.1.latency = 9, links.1.bandwidth = 9, links.1.overhead = 9", "takes the link"),
        ("workload.input = 0", "sweep = { 'sites.far.bandwidth' = [9] }", "no input or output"),
        (SEATED, FAILING, "not among the workers"),
        (FAILING, "failures = [{ node = 'a', at = 1 }, { node = 'a', at = 2 }]", "already failed"),
        ("", CUT, "takes the link"),
        ("", "sites.far.latitude = 1, sites.far.longitude = 1", "from the site's position"),
        (f"{SEATED}, {PHONE}", "nodes.a.speed = 9", "only hosts a scheduler"),
        (DAX, "workload.flops = 9", "has its own"),
        (DAX, "workload.input = 9, workload.output = 9", "sizes come only"),
        (LISTED, "workload.reference_speed = 9", "gives runtimes"),
        (
            f"{SHAPE}, workload.workflow.shape = 'chain'",
            "workload.workflow.width = 9",
            "such choice",
        ),
        ("", "scheduler.data = 'relayed'", "are independent"),
        ("", "workload.share = 0.5", "no origins to share"),
        ("", "nodes.a.serves_others = true", "serves all tasks anyway"),
        (f"{ORIGIN}, nodes.a.speed = 'none'", "nodes.a.cores = 2", "computes nothing"),
        ("", "nodes.a.when_full = 'refuse'", "never full"),
        (WALK, "radio.hand_over = 'lose'", "no origin moves"),
        (DWELL, "mobility.speed = 9, radio.signal_at_1m = -99", "right at an access point"),
        (TRACKED, "mobility.speed = 9", "gives the tracks"),
        (TRACKED, "radio.noise_db = 9", "report their signal"),
        (DWELL, "sites.spare.dwell = 9", "no device dwells"),
        (f"{DWELL}, sites.dwell = 2", "mobility.dwell = 9", "a dwell of its own"),
        (WALK, "mobility.dwell = 9", "only the dwell model"),
        (WALK, "mobility.file = 'walk.csv'", "reads a file"),
        (ORIGINS, "scheduler.site = 'far'", "a scheduler of its own"),
        ("", "workload.window = [1, 2]", "no trace"),
        ("", "variants = [{ name = 'v', policy = 'edf' }]", "no run has that"),
        ("", "nodes.a.queue = 'priority'", "no priorities"),
        ("", "workload.priority = 1", "no worker has queue"),
        ("", "nodes.a.drop_late = true", "no deadlines"),
        ("", "nodes.a.preempt = true", "no task outranks"),
        ("", "scheduler.notice_after = 1", "can leave or fail"),
        *idle_power_keys("nodes.a"),
        ("", "platform.reroute_after = 1", "no link between sites fails"),
        ("radio.model = 'shannon'", "radio.update_every = 9", "no device's rate changes"),
        (LEVELS, "radio.channel = 9", "has a channel"),
        (f"{SHANNON}, nodes.rate_trace = 'rates.csv'", "radio.noise_floor = -9", "a rate_trace"),
        (BOXED, "nodes.evict = 'greedy-dual'", "no container can fill the node"),
        ("workload.container.start = 1", "registry.site = 'far'", "no container has an image"),
        (f"{SHANNON}, {LEVELS}", "radio.levels.0.bandwidth = 9", "gives the rates"),
        (
            f"{PHONE}, {LEVELS}, radio.transmit_power = 1",
            "radio.levels.0.joules_per_kib = 9",
            "takes their place",
        ),
        (f"{ORIGIN}, nodes.a.speed = 'none'", "nodes.a.boot_time = 9", "computes nothing"),
        ("", "horizon = 99", "power figures or a rent"),
        ("", "scheduler.load_reports = 1", "all the load itself"),
    ],
    "fog": [
        ("", "mobility.model = 'random-walk', cloudlets.positions = [[0, 0]]", "no user roams"),
        (
            f"{ROAM_WALK}, cloudlets.0.count = 1, cloudlets.0.positions = [[0, 0]]",
            "mobility.speed = 1, cloudlets.c.positions = [[1, 1]]",
            "always the nearest",
        ),
        (ROAM_WALK, "mobility.pause = 1", "pauses"),
        (f"{ROAMS}, mobility.model = 'random-waypoint'", "mobility.step = 9", "no steps"),
        (ROAM_WALK, "mobility.memory = 0", "has a memory"),
        (ROAM_WALK, "mobility.dwell = 9", "only the dwell model"),
        (ROAM_WALK, "mobility.file = 'walk.csv'", "reads a file"),
        (f"{MOVE}, moves.0.at = 3", "moves = [{ user = 'u', at = 2, to = 'c-2' }]", "has ended"),
        (f"{MOVER}, moved = 1", "move_every = 1", "is left to move"),
        ("", MOVER, "sends a user there"),
        (f"{APP}.loops = []", "observe = ['c-2']", "a loop to time"),
        (
            "placement.policy = 'own.py:NthNode', sweep.policy = 'fcfs'",
            "placement.params.n = 1",
            "takes it",
        ),
        (
            f"{FOG_VARIANT}, variants.0.params.n = 0",
            "placement.params.n = 1",
            "variant's own value",
        ),
        ("gateways.idle_power = 0", "gateways.busy_power = 9", "never busy"),
        *idle_power_keys("cloud"),
        (SPREAD, "platform.reroute_after = 1", "no link between sites fails"),
        (ROAM_TRACK, "mobility.speed = 3", "gives the tracks"),
        ("", "gateways.sleep_after = 9", "computes nothing"),
        ("", "horizon = 9", "over its duration"),
        ("", "placement.every = 1", "looks at load"),
        (SPREAD, "sites.far.dwell = 1", "do not dwell"),
        (SPREAD, "links.0.overhead = 1", "a scheduler's cost"),
        (
            f"{SPREAD}, sites.x = 0, sites.y = 0",
            "sweep = { 'sites.spare.x' = [1] }",
            "site's position",
        ),
        (SPREAD, "sweep = { 'sites.near.latency' = [1] }", "takes that figure"),
        (SPREAD, "links.1.bandwidth = 1", "takes the link"),
        ("", "failures = [{ node = 'c-1', at = 2 }]", "has ended"),
        ("", "variants = [{ name = 'v', policy = 'fcfs' }]", "no run has that"),
        ("", "cloudlets.charge = 0.5", "no battery"),
        ("", "cloudlets.resources.ram = 1", "needs that resource"),
        ("", f"{APP}.modules.work.ram = 1", "a limit on that"),
        ("", f"{APP}.modules.work.routing = 'round-robin'", "no replicas"),
        (f"{BOXED_MODULE}.ram = 1", f"{BOXED_MODULE}.start = 1", "run from the start"),
        (
            f"{APP}.modules.front.runs_on = 'placed', users.idle_power = 0",
            "users.busy_power = 9",
            "runs on the user's",
        ),
        ("", "sweep = { 'applications.other.sensors.every' = [1] }", "no user runs"),
        (
            f"{RIVALS}, placement.policy = 'fcfs'",
            f"{APP}.delay_class = 'sensitive'",
            "looks at delay classes",
        ),
        ("", f"{APP}.delay_class = 'sensitive'", "competes"),
        ("", f"{APP}.actuators = [{{ name = 'screen' }}, {{ name = 'horn' }}]", "no edge"),
        (f"{APP}.loops.0.path = ['eye', 'front']", f"{APP}.actuators.latency = 9", "no loop ends"),
        ("", f"{APP}.modules.front.reserves = 999", "nothing is reserved"),
        ("placement.policy = 'concurrent'", f"{APP}.modules.work.reserves = 999", "reservations"),
        (MOVE, f"{APP}.modules.store.state = 999", "never migrates"),
        ("", f"{APP}.modules.work.state = 999", "nothing migrates"),
        ("", f"{APP}.edges.2.instructions = 999", "computes nothing"),
        ("", f"{APP}.edges.0.size = 999", "on one machine"),
        ("", f"{APP}.edges.2.after = 'front'", "no other input"),
    ],
}


def settings(*texts):
    """Read `a.b = 1, c = 2` into dotted keys, of which a later one wins. "none" removes a key."""
    found = {}
    for text in texts:
        while text:
            key, _, rest = text.partition(" = ")
            ends = [match.start() for match in re.finditer(", |$", rest)]
            value, end = next((v, end) for end in ends if (v := toml_value(rest[:end])) != ())
            found.pop(key, None)
            found[key], text = None if value == "none" else value, rest[end + 2 :]
    return found


def toml_value(text):
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return ()


def leaves(model, path=""):
    """Yield a schema's keys. Those of distributions, and of [[schedulers]], come under one name."""
    for name, field in model.model_fields.items():
        key, tables = (
            path + re.sub("^(scheduler|workload)s", r"\1", name),
            sections_in(field.annotation),
        )
        for table in tables:
            yield from leaves(
                table, "distribution." if issubclass(table, Distribution) else f"{key}."
            )
        if all(issubclass(table, Distribution | TimeTable) for table in tables):
            yield key


def sections_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return [annotation]
    return [table for inner in get_args(annotation) for table in sections_in(inner)]


def key_of(change, key=None):
    """Return the first key of a change, without the names and positions of entries."""
    steps = change.partition(" = ")[0].replace("schedulers", "scheduler").split(".")
    entries = {"a", "b", "c", "u", "near", "far", "gate", "app", "work"}
    return key or ".".join(step for step in steps if not (step.isdigit() or step in entries))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("effects")
    (folder / "in").mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="module")
def simulated(folder):
    """Return a scenario's records, but for the columns that repeat its keys, and its notes."""

    @cache
    def simulated(kind, *texts):
        results = watsapi.simulate(folder / f"{kind}.toml", set=settings(*texts), jobs=1)
        runs = results.runs.drop(columns=["seed", *results.manifest["swept"]])
        parts = map(ParquetFile, sorted(results.folder.glob("*.parquet/*.parquet")))
        repeated = {"kind": 0, "priority": 0}
        rows = [str(part.read(use_threads=False).to_pydict() | repeated) for part in parts]
        return [runs.to_csv(), *rows], results.manifest["notes"]

    return simulated


@pytest.fixture
def plan(folder):
    def plan(scenario, text=""):
        path = folder / f"{scenario}.toml" if scenario in KINDS else scenario
        with planned(path, {"set": settings(text)}) as plan:
            return plan

    return plan


def is_spare(key):
    """The scenarios have a site, a link and an application that are there to be left unused."""
    return key.startswith(("sites.spare", "links.1", "applications.other"))


def lines(table):
    return [
        pytest.param(kind, line, id=f"{kind}: {line[1]:.50}")
        for kind in table
        for line in table[kind]
    ]


def idle_keys(notes, why=""):
    found = (re.match(rf"(.*): ha(?:s|ve) no effect, as .*{re.escape(why)}", n) for n in notes)
    return [key for match in found if match for key in match[1].split(", ")]


@pytest.mark.parametrize("kind", KINDS)
def test_every_key_of_the_schema_is_tried_here(kind):
    tried = {key_of(*line[1:]) for line in ACTS[kind]}
    tried |= {key_of(change) for change in [*CHECKED[kind], *RECORDED]}
    if kind == "tasks":
        tried |= {key_of(change) for change, _ in ON_REAL_NODES}
    else:
        tried |= {"sites.dwell", "links.overhead", "horizon"}  # These never act, as `IDLE` shows.
    keys = leaves(KINDS[kind].schema)  # Calibration's record acts on intervals, and on no run.
    assert tried == {key for key in keys if not key.startswith("calibration.")}


@pytest.mark.parametrize(("kind", "line"), lines(ACTS))
def test_a_key_changes_the_records_and_is_then_not_named(simulated, kind, line):
    prepared, change, *_ = line
    (before, _), (after, notes) = simulated(kind, prepared), simulated(kind, prepared, change)
    assert before != after
    assert key_of(change) not in [key_of(key) for key in idle_keys(notes) if not is_spare(key)]


def test_the_keys_of_real_runs_change_what_comes_back(folder):
    texts = [
        "sweep.workers = 1, nodes.speed = 1e6, workload.count = 1, workload.input = 'none'",
        "workload.inputs = 'in', workload.command = 'tr o 0'",
    ]
    for change, outputs in [("", []), *ON_REAL_NODES]:
        texts.append(change)
        results = watsapi.validate(folder / "tasks.toml", set=settings(*texts), pacing=False)
        assert [file.read_bytes() for file in results.folder.glob("outputs/*/*")] == outputs


@pytest.mark.parametrize(("kind", "change"), [(k, c) for k in CHECKED for c in CHECKED[k]])
def test_a_wrong_value_of_a_key_that_leaves_no_mark_stops_the_run(simulated, kind, change):
    with pytest.raises(watsapi.WatsapiError):
        simulated(kind, change)


@pytest.mark.parametrize("kind", KINDS)
def test_the_description_and_listed_files_are_kept_with_the_results(folder, kind):
    results = watsapi.simulate(folder / f"{kind}.toml", set=settings(*RECORDED))
    assert results.manifest["scenario"]["description"] == "A word"
    assert [file.read_text() for file in results.folder.rglob("word.txt")] == ["word"]


@pytest.mark.parametrize(("kind", "line"), lines(IDLE))
def test_a_key_that_is_named_changes_no_record(simulated, kind, line):
    prepared, change, why = line
    (before, _), (after, notes) = simulated(kind, prepared), simulated(kind, prepared, change)
    assert before == after
    changed = settings(change)
    for key in changed.get("sweep", changed):
        assert any(key.rpartition(".")[2] in idle.split(".") for idle in idle_keys(notes, why))


@pytest.mark.parametrize(("kind", "rules"), [("tasks", tasks.NO_EFFECT), ("fog", fog.NO_EFFECT)])
def test_every_rule_is_tried_here(plan, kind, rules):
    shown = [
        warning
        for prepared, change, why in IDLE[kind]
        for warning in plan(kind, f"{prepared}, {change}".lstrip(", ")).warnings
        if why in warning
    ]
    assert [why for *_, why in rules if not any(f"as {why}." in text for text in shown)] == []


@pytest.mark.parametrize("name", bundled_scenarios())
def test_a_bundled_scenario_gives_no_warning(plan, name):
    assert plan(name).warnings == []


def test_a_starter_scenario_gives_no_warning(command, plan, tmp_path):
    assert command("init", "study").returncode == 0
    assert plan(tmp_path / "study" / "scenario.toml").warnings == []


def test_what_calibration_always_writes_gives_no_warning(plan):
    written = "scheduler.wait_for_ack = true, platform.network_model = 'pipelined', noise.run = 0.1"
    assert not any(
        "scheduler." in text or "noise" in text for text in plan("tasks", written).warnings
    )


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (
            "tasks",
            f"{WALK}, radio.noise_db = 1, nodes.device = 'lg-l9', nodes.idle_curve = 'curve.csv'",
        ),
        ("fog", "users.application = 'eegtbg', applications = []"),
    ],
)
def test_defaults_and_catalogues_give_no_warning_even_where_results_spell_them_out(
    folder, plan, kind, text
):
    text = f"nodes.b.site = 'spare', nodes.a.site = 'far', {text}" if kind == "tasks" else text
    results = watsapi.simulate(folder / f"{kind}.toml", set=settings(text))
    assert plan(kind, text).warnings == plan(results.folder).warnings == []


def test_a_warning_reaches_standard_error_and_the_manifest(command, folder, tmp_path):
    done = command("simulate", folder / "tasks.toml", "--set", "nodes.a.charge=0.5", "--out", "out")
    warning = "nodes.a.charge: has no effect, as the node has no battery."
    assert done.returncode == 0
    assert warning in " ".join(done.stderr.split())
    assert warning in watsapi.Results(tmp_path / "out").manifest["notes"]


@pytest.mark.parametrize(
    ("text", "key", "is_named"),
    [
        ("sweep = { 'nodes.a.charge' = [1.0] }", "nodes.a.charge", True),
        ("sweep = { 'nodes.0.charge' = [0.5, 1.0] }", "nodes.0.charge", True),
        (f"{BATTERY}, sweep = {{ 'nodes.charge' = [0.5, 1.0] }}", "charge", False),
        ("nodes.b.price = 1, sweep.workers = [1]", "nodes.b.price", True),
        ("nodes.b.price = 1, sweep.workers = [1, 2]", "nodes.b.price", False),
        (
            "workload.arrival = 'batch', workload.rate = 1, "
            "sweep = { 'workload.arrival' = ['batch', 'poisson'] }",
            "workload.rate",
            False,
        ),
        ("nodes.a.kind = 'io', sweep.policy = ['random', 'own.py:Nth']", "nodes.a.kind", False),
    ],
)
def test_a_sweep_names_a_key_only_if_it_acts_in_no_case(plan, text, key, is_named):
    assert any(key in idle for idle in idle_keys(plan("tasks", text).warnings)) == is_named


def test_keys_of_one_world_are_noted_and_not_warned_of(plan):
    made = plan("tasks", "noise.task = 0.1, workload.keep_outputs = true")
    assert made.notes == [
        "Of this scenario's keys, only real runs use workload.keep_outputs; "
        "only simulations use noise.task."
    ]
    assert not {"noise.task", "workload.keep_outputs"} & set(idle_keys(made.warnings))


@pytest.mark.parametrize(("places", "is_outside"), [("[-2, 2], [2, -2]", 0), ("[0, 0], [4, 1]", 1)])
def test_a_cloudlet_outside_the_area_round_the_origin_is_named(plan, places, is_outside):
    warnings = plan("fog", f"{ROAM_WALK}, cloudlets.positions = [{places}]").warnings
    start = (
        "cloudlets.c.positions: [4, 1] lies outside mobility.area. The area is centred on [0, 0]"
    )
    assert sum("positions" in text for text in warnings) == is_outside
    assert sum(text.startswith(start) for text in warnings) == is_outside
