"""Random sensors, failures, resources, shared modules and policies that watch the load."""

import random

import pytest

import watsapi

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
LOOP = 0.01 + 1 / 4 + 20 / 100 + 10 / 100 + 0.02 + 0.2 + 5 / 10
WATCHER = """
from watsapi import Placement

class Watcher(Placement):
    def choose(self, instance, nodes):
        node = instance.cloudlet
        self.record(load=node.utilization, rate=instance.rate, delay=instance.delay or 0)
        return node
"""


def nodes_of(results, module="far"):
    rows = results.placement[results.placement.module == module]
    return list(zip(rows.time_s, rows.node, strict=True))


def test_a_poisson_sensor_on_one_module_has_the_delay_of_m_d_1(fog):
    application = {
        "name": "app",
        "sensors": [{"name": "eye", "every": {"dist": "exponential", "mean": 1}}],
        "modules": [{"name": "only", "runs_on": "device"}],
        "edges": [{"source": "eye", "target": "only", "instructions": 0.6 * 4}],
        "loops": [{"name": "see", "path": ["eye", "only"]}],
    }
    run = watsapi.simulate(fog(applications=[application], duration=40_000)).runs.loc[0]
    assert run.app_delay_s == pytest.approx(0.6 + 0.6**2 / (2 * (1 - 0.6)), rel=0.03)
    assert run.messages_per_s == pytest.approx(1, rel=0.02)


def test_random_phases_part_users_who_would_collide(fog):
    together, apart = (
        watsapi.simulate(fog(users__count=2, applications__sensors__phase=phase), repetitions=5)
        for phase in ("zero", "random")
    )
    assert apart.runs.app_delay_s.min() < together.runs.app_delay_s.min()
    assert apart.loops.groupby(["run_id", "user"]).end_s.min().nunique() == 10


def test_an_instance_on_a_failed_node_is_placed_again_and_its_message_is_lost(fog):
    failure = {"node": "cloudlet-1", "at": 20.7, "until": 45}
    results = watsapi.simulate(fog(failures=[failure], applications__loops__deadline=5))
    assert nodes_of(results) == [(0, "cloudlet-1"), (20.7, "cloudlet-2"), (45, "cloudlet-1")]
    run = results.runs.loc[0]
    assert (run.messages_lost, run.app_success_rate, run.app_unfinished_loops) == (1, 0.9, 0)
    assert results.loops.delay_s[2] == pytest.approx(LOOP + 4 * 0.25)


def test_a_failed_link_loses_what_needs_it(fog):
    failure = {"link": ["user", "cloudlet-1"], "at": 15, "until": 45}
    run = watsapi.simulate(fog(failures=[failure])).runs.loc[0]
    assert (run.messages, run.messages_lost, run.loss_rate) == (27, 3, pytest.approx(3 / 27))


@pytest.mark.parametrize("policy", ["cloud-only", "fcfs", "delay-priority"])
@pytest.mark.parametrize(
    "failure",
    [
        {"link": ["gateway", "cloud"], "at": 48},
        {"node": "gateway", "at": 28, "until": 78},
        {"node": "cloud", "at": 0, "until": 48},
    ],
)
def test_a_baseline_stays_in_a_cloud_that_is_down_or_cut_off(fog, policy, failure):
    """The module fits on no cloudlet, and five of the ten readings fall into the failure."""
    scenario = fog(failures=[failure], applications__loops__deadline=5, cloudlets__speed=5)
    results = watsapi.simulate(scenario, policy=policy)
    assert nodes_of(results) == [(0, "cloud")]
    assert (results.runs.app_success_rate[0], results.runs.messages_lost[0]) == (0.5, 5)


def test_concurrent_stays_on_a_cloudlet_that_is_down(fog):
    scenario = fog(failures=[{"node": "cloudlet-1", "at": 48}], applications__loops__deadline=5)
    results = watsapi.simulate(scenario, policy="concurrent")
    assert nodes_of(results) == [(0, "cloudlet-1")]
    assert results.runs.app_success_rate[0] == 0.5


def test_memory_limits_where_instances_fit(fog):
    module = {"applications__modules__far__ram": "600MB", "applications__modules__reserves": 0}
    scenario = fog(cloudlets__resources={"ram": "1GB"}, users__count=3, **module)
    placed = [node for _, node in nodes_of(watsapi.simulate(scenario))]
    assert placed == ["cloudlet-1", "cloudlet-2", "cloud"]
    assert watsapi.simulate(scenario, policy="concurrent").runs.overcommitted_nodes[0] == 1


def test_a_battery_ends_its_node_when_its_energy_is_spent(fog):
    results = watsapi.simulate(fog(cloudlets__battery=48))
    # Five messages took 2 W more for half a second each.
    assert nodes_of(results)[1] == (pytest.approx(43, abs=0.01), "cloudlet-2")
    assert nodes_of(results)[2][1] == "cloud"


def test_a_device_that_can_host_keeps_its_own_module(fog):
    results = watsapi.simulate(fog(users__can_host=True, users__speed=10))
    assert nodes_of(results) == [(0, "user")]
    assert results.runs.app_delay_s[0] == pytest.approx(0.01 + 6 / 10 + 0.02)


@pytest.mark.parametrize(("routing", "further"), [("nearest", 0), ("round-robin", 0.5)])
def test_messages_are_routed_among_the_replicas_of_a_shared_module(fog, routing, further):
    shared = {"applications__modules__far__replicas": 2, "applications__modules__routing": routing}
    results = watsapi.simulate(fog(**shared))
    assert nodes_of(results) == [(0, "cloudlet-1"), (0, "cloudlet-2")]
    assert results.runs.app_delay_s[0] == pytest.approx(LOOP + further)


def test_a_periodic_policy_sees_the_load_since_it_last_placed(fog, write):
    policy = f"{write('watcher.py', WATCHER)}:Watcher"
    results = watsapi.simulate(fog(placement__every=25), policy=policy)
    seen = results.recorded.set_index("time_s")
    assert seen.load.to_dict() == pytest.approx({0: 0, 25: 0.06, 50: 0.04, 75: 0.06})
    assert (seen.rate[25], seen.delay[50]) == pytest.approx((3 / 25, LOOP))
    assert results.nodes.set_index("node").utilization["cloudlet-1"] == pytest.approx(0.05)


def test_the_reactive_policy_sheds_a_surge_and_then_holds_still():
    results = watsapi.simulate("fog-surge", repetitions=1)
    runs = results.runs.set_index("policy")
    assert runs.lens_success_rate["reactive"] > runs.lens_success_rate["nearest-fit"]
    own = results.placement[results.placement.run_id == runs.run_id["reactive"]]
    assert own.groupby(["user", "module"]).size().max() <= 6


@pytest.mark.parametrize("seed", range(12))
def test_every_message_is_delivered_lost_or_under_way(fog, seed):
    draw = random.Random(seed)
    subjects = [{"node": name} for name in ("cloudlet", "gateway", "cloud", "user")]
    subjects += [{"link": ["cloudlet-1", "gateway"]}, {"link": ["user-1", "cloudlet-1"]}]
    scenario = fog(
        users__count=draw.randint(2, 4),
        users__can_host=draw.random() < 0.3,
        cloudlets__cores=draw.randint(1, 2),
        applications__sensors__every={"dist": "exponential", "mean": draw.uniform(0.3, 3)},
        applications__modules__far__replicas=draw.choice([None, None, 1, 3]),
        applications__edges__1__share=draw.choice([1, 0.7]),
        moves=[{"user": "user-1", "at": draw.uniform(1, 90), "to": "cloudlet-2"}],
        failures=[
            subject | {"mtbf": draw.uniform(10, 40), "mttr": draw.uniform(1, 5)}
            for subject in draw.sample(subjects, draw.randint(0, 3))
        ],
    )
    runs = watsapi.simulate(scenario, policy=["reactive", "nearest-fit"], seed=seed).runs
    ends = runs[["messages_delivered", "messages_lost", "messages_under_way"]]
    assert ends.sum(axis="columns").tolist() == runs.messages.tolist()
    assert (runs.messages_delivered > 0).all()
    assert scenario.failures or not runs.messages_lost.any()
