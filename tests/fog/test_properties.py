"""Seeded random fogs, and what must hold for each of them."""

import os
import random
from collections import Counter
from itertools import combinations

import pytest
import tomli_w
from pandas.testing import assert_frame_equal

import watsapi
from watsapi.policies.placement import PLACEMENTS

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
SEEDS = range(int(os.environ.get("WATSAPI_FOG_SEEDS", "24")))
REAL_SEEDS = 2, 3
FEATURES = (
    *("node failures", "link failures", "batteries", "moves", "roaming", "replicas", "share"),
    *("every", "after", "state", "cores", "can_host", "periodic", "reactive", "noise", "sites"),
    *("threads", "speeds", "sleep", "sun", "containers"),
)
USERS = "user-1", "user-2", "rover-1", "rover-2"
DURATION, IDLE_W, BUSY_W = 12, 1, 3


class Wander(watsapi.Placement):
    """Goes anywhere at all, also to a node that is down."""

    shared = None

    def choose(self, instance, nodes):
        self.shared = self.shared if instance.user in USERS else instance.module
        for node in nodes:
            assert 0 <= node.utilization <= 1
            assert 0 <= node.battery <= 1
        if nodes[0].boot_time and self.rng.random() < 0.3:
            self.rng.choice([self.switch_on, self.switch_off])(self.rng.choice(nodes))
        if self.shared and self.rng.random() < 0.2:
            self.set_replicas("app", self.shared, self.rng.randint(1, 4))
        return self.rng.choice([*nodes, instance.cloudlet, instance.node or instance.cloud])


def features(seed):
    draw = random.Random(f"features/{seed}")
    return {feature for feature in FEATURES if draw.random() < 0.6}


def mixture(seed, without=frozenset()):
    """Return a scenario's keys, and a policy for it."""
    has, draw = (features(seed) - without).__contains__, random.Random(seed)

    def machine(speed):
        battery = {"battery": draw.uniform(2, 25)} if draw.random() < 0.4 else {}
        return {
            "speed": speed * draw.uniform(0.3, 2),
            "cores": draw.randint(1, 3) if has("cores") else 1,
            "idle_power": IDLE_W,
            "busy_power": BUSY_W,
            **(battery if has("batteries") else {}),
            **({"min_speed": speed / 5, "governor": "ondemand"} if has("speeds") else {}),
            **({"sleep_after": 0.3, "boot_time": 0.2, "off_power": 0.1} if has("sleep") else {}),
            **({"solar": 0.7, "carbon": 3600} if has("sun") else {}),
        }

    def link():
        return {"latency": draw.choice([0, 0.01, 0.2]), "bandwidth": draw.choice([50, 1000])}

    users = {"application": "app", "count": 2, "can_host": has("can_host")}
    fog = {
        "kind": "fog",
        "duration": DURATION,
        "seed": seed,
        "cloud": machine(100),
        "gateways": [{"name": "gate", **machine(20), **link()}],
        "cloudlets": [{"name": "edge", "count": 3, **machine(10), **link()}],
        "users": [{"name": "user", "cloudlet": "edge-1", **users, **machine(8), **link()}],
        "applications": [_application(has, draw)],
        "failures": list(_failures(has, random.Random(f"failures/{seed}"))),
    }
    if draw.random() < 0.5:
        del fog["gateways"][0]["speed"]
    if has("sites"):
        fog["sites"] = [{"name": name, **link()} for name in "ab"]
        fog["links"] = [{"between": ["a", "b"], **link()}]
        fog["cloud"]["site"], fog["gateways"][0]["site"] = "ab"
    if has("roaming"):
        fog["users"].append({"name": "rover", "roams": True, **users, **machine(8), **link()})
        fog["cloudlets"][0]["positions"] = [[-15, 0], [0, 0], [15, 0]]
        fog["mobility"] = {"model": "random-waypoint", "speed": [5, 15], "pause": 0.5}
    if has("moves"):
        fog["moves"] = [
            {"user": f"user-{draw.randint(1, 2)}", "at": at, "to": f"edge-{draw.randint(1, 3)}"}
            for at in (draw.uniform(0, 1), 3, draw.uniform(3, 4), draw.uniform(4, DURATION))
        ]
    if has("periodic"):
        fog["placement"] = {"every": draw.uniform(0.3, 3)}
    if has("noise"):
        fog["noise"] = {"task": 0.3}
    others = [Wander, Wander, "nearest-fit", "nearest-fit", "fcfs", "concurrent", "cloud-only"]
    return fog, "reactive" if has("reactive") else draw.choice(others)


def _failures(has, draw):
    top = ["a", "b"] if has("sites") else ["gate", "cloud"]
    links = ["edge-1", "gate"], ["edge-2", "gate"], ["user-1", "edge-1"], top
    for key, subjects in ("node", ["edge", "edge-1", "gate", "cloud", "user-1"]), ("link", links):
        for subject in draw.sample(subjects, 2) if has(f"{key} failures") else ():
            at = draw.choice([0, 3, draw.uniform(0, DURATION)])
            times = [{"at": at}, {"at": at, "until": at + 2}, {"mtbf": 4, "mttr": 1}]
            yield {key: subject} | draw.choice(times)


def _application(has, draw):
    def edge(source, target, **more):
        return {"source": source, "target": target, "size": draw.choice([0, 5, 20]), **more}

    def module(name, **more):
        state = draw.choice([10, 100]) if has("state") else 0
        if has("containers"):
            more["container"] = {"image": 20, "start": 0.3}
        return {"name": name, "reserves": draw.uniform(1, 6), "state": state, **more}

    every = draw.choice([0.5, 1, {"dist": "exponential", "mean": 0.7}])
    edges = [
        edge("eye", "first", instructions=draw.choice([0, 1, 4])),
        edge("first", "second", instructions=draw.uniform(0, 5)),
        edge("second", "hand"),
    ]
    if has("share"):
        edges[1]["share"] = 0.6
    if has("every"):
        edges[2]["every"] = 0.8
    if has("after"):
        edges[1]["after"] = "eye"
        edges.append(edge("second", "first", instructions=1))
    routing = draw.choice(["nearest", "round-robin"])
    shared = {"replicas": draw.randint(1, 3), "routing": routing} if has("replicas") else {}
    # A shared module cannot send by the clock.
    first, second = ({}, shared) if not has("every") else (shared, {})
    first, second = ({"threads": 3, **own} if has("threads") else own for own in (first, second))
    return {
        "name": "app",
        "sensors": [{"name": "eye", "every": every, "phase": draw.choice(["zero", "random"])}],
        "actuators": [{"name": "hand"}],
        "modules": [module("first", **first), module("second", **second)],
        "edges": edges,
        "loops": [{"name": "see", "path": ["eye", "first", "second", "hand"], "deadline": 2}],
    }


def seconds_on(events, node, end):
    """Work out from the events for how long a node was up."""
    changes = events.loc[events.subject == node, ["time_s", "event"]].to_numpy()
    seconds, since, is_empty = 0.0, 0.0, False
    for time, event in [*changes, (end, "failed")]:
        if event in ("failed", "depleted") and since is not None:
            seconds, since = seconds + time - since, None
        is_empty |= event == "depleted"
        if event == "repaired":
            assert not is_empty, "a repair revived an empty battery"
            since = time
    return seconds


def load(fog, folder):
    (folder / "fog.toml").write_text(tomli_w.dumps(fog))
    return watsapi.load(folder / "fog.toml")


def check_energy_and_charge_add_up(fog, groups, results):
    run, power = results.runs.loc[0], results.power
    joules = (
        power.filter(like="watts").mul(power.duration_s, axis="index").groupby(power.node).sum()
    )
    assert joules.watts.sum() == pytest.approx(run.energy_j)
    assert run.get("carbon_g", 0) == pytest.approx(
        joules.grid_watts.sum() / 1000 * ("carbon_g" in run)
    )
    for name, own in power.dropna(subset="charge").groupby("node"):
        capacity = groups.get(name.split("-")[0], fog["cloud"])["battery"]
        left = capacity + joules.solar_watts[name] - joules.watts[name]
        assert left == pytest.approx(own.charge.iloc[-1] * capacity, abs=1e-6)


def check(fog, results):
    run, end, events = results.runs.loc[0], fog["duration"], results.table("events.parquet")
    assert run.messages == run.messages_delivered + run.messages_lost + run.messages_under_way
    assert not run.messages_lost or fog["failures"] or "battery" in str(fog)
    assert 0 <= run.app_unfinished_loops <= run.messages_under_way
    assert not results.runs.app_success_rate.between(1, 99, "right").any()
    groups = {g["name"]: g for key in ("gateways", "cloudlets", "users") for g in fog[key]}
    check_energy_and_charge_add_up(fog, groups, results)
    is_plain = fog["cloud"].keys().isdisjoint(["min_speed", "sleep_after", "solar"])
    for node in results.nodes.itertuples() if is_plain else ():
        on_s, busy_s = seconds_on(events, node.node, end), node.utilization * end
        assert 0 <= busy_s <= on_s + 1e-6 <= end + 2e-6
        battery = groups.get(node.node.split("-")[0], fog["cloud"]).get("battery", BUSY_W * end)
        joules = IDLE_W * on_s + (BUSY_W - IDLE_W) * busy_s
        assert node.energy_j == pytest.approx(joules)
        assert joules <= battery + 1e-6
        if ((events.subject == node.node) & (events.event == "depleted")).any():
            assert joules == pytest.approx(battery, abs=0.004)
    assert run.energy_j == pytest.approx(results.nodes.energy_j.sum())


def test_the_mixtures_cover_every_pair_of_features():
    covered = {pair for seed in SEEDS for pair in combinations(sorted(features(seed)), 2)}
    assert covered == set(combinations(sorted(FEATURES), 2))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mixture_keeps_its_messages_and_its_energy_on_either_backend(seed, tmp_path, plainly):
    fog, policy = mixture(seed)
    results = watsapi.simulate(scenario := load(fog, tmp_path), policy=policy)
    check(fog, results)
    assert_frame_equal(plainly(scenario, policy=policy).loops, results.loops, rtol=0, atol=1e-7)


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_a_bundled_policy_places_as_it_would_if_asked_about_every_instance(seed, tmp_path):
    """A subclass is always asked about all, and the bundled class only about what may move."""
    name = ["nearest-fit", "fcfs", "nearest-fit", "concurrent"][seed // 4 % 4]
    policies = [name, type("Thorough", (PLACEMENTS[name],), {})]
    rows = watsapi.simulate(load(mixture(seed)[0], tmp_path), policy=policies).placement.round(9)
    first, second = (own.to_numpy()[:, 1:].tolist() for _, own in rows.groupby("run_id"))
    assert first == second


def fates(results):
    unfinished = results.table("unfinished.parquet").status
    return Counter(unfinished.tolist()) + Counter(finished=len(results.loops))


@pytest.mark.parametrize("seed", REAL_SEEDS)
def test_real_nodes_place_alike_and_give_passes_the_same_fates(seed, tmp_path):
    """Batteries and chance are left out, as real nodes measure the one and each draw the other."""
    fog = mixture(seed, without={"batteries", "noise", "share", "roaming"})[0] | {"duration": 4}
    [application] = fog["applications"]
    application["sensors"][0]["every"] = 0.25
    for edge in application["edges"][:2]:
        edge["instructions"] /= 20
    for group in (g for key in ("gateways", "cloudlets", "users") for g in fog[key]):
        group["bandwidth"] = "100Mbps"
    for part in (*fog.get("sites", []), *fog.get("links", [])):
        part["bandwidth"] = "100Mbps"
    scenario = load(fog, tmp_path)
    simulated, real = watsapi.simulate(scenario), watsapi.validate(scenario)
    check(fog, real)
    assert real.placement.equals(simulated.placement)
    expected, found = fates(simulated), fates(real)
    assert max((expected - found).total(), (found - expected).total()) <= expected.total() / 4, (
        expected,
        found,
    )
