"""Modules in containers, and policies that change their replicas."""

import pytest

import watsapi
from watsapi.errors import WatsapiWarning

approx = pytest.approx
FAR = "applications__modules__far__"
CONTAINER = {"image": 100, "start": 2, "ram": 5}
SCALER = """
from watsapi import Placement

class Scaler(Placement):
    def __init__(self, steps):
        self.steps = list(steps)
        for time, *_ in steps:
            self.wake_at(time)

    def on_timer(self):
        self.set_replicas("app", *self.steps.pop(0)[1:])

    def choose(self, instance, nodes):
        return instance.node or instance.cloudlet
"""


@pytest.fixture
def scaled(fog, write):
    def scaled(*steps, **changes):
        placement = {"policy": f"{write('s.py', SCALER)}:Scaler", "params": {"steps": list(steps)}}
        shared = {f"{FAR}replicas": 1, f"{FAR}routing": "round-robin"}
        return fog(placement=placement, **shared, **changes)

    return scaled


def test_a_migration_waits_for_the_image_and_the_start(fog):
    """The state takes 2.5 s, the image 1.75 s from the cloud, and the start 2 s."""
    moves = [{"user": "user", "at": 19, "to": "cloudlet-2"}]
    plain, boxed = (
        watsapi.simulate(fog(moves=moves, **more)) for more in ({}, {f"{FAR}container": CONTAINER})
    )
    lives = boxed.containers.set_index("worker")
    assert lives.ready_s["cloudlet-2"] - lives.created_s["cloudlet-2"] == approx(3.75)
    assert list(lives.pulled_bytes) == [0, 100]
    assert boxed.runs.network_bytes[0] - plain.runs.network_bytes[0] == approx(2 * 100)
    later = (boxed.loops.delay_s - plain.loops.delay_s).round(6)
    assert later[later != 0].tolist() == approx([lives.ready_s["cloudlet-2"] - 21.5])


def test_a_new_replica_gets_messages_once_it_has_started_and_an_old_one_ends(scaled):
    scenario = scaled([25, "far", 2], [65, "far", 1], **{f"{FAR}container": CONTAINER})
    results = watsapi.simulate(scenario)
    lives, run = results.containers, results.runs.iloc[0]
    assert lives[["created_s", "ready_s", "end_s"]].values.ravel() == approx(
        [0, 0, 100, 25, 27, 65]
    )
    assert (run.mean_containers, run.messages_lost) == approx((1.4, 0))
    assert results.loops.delay_s.std() == approx(0)
    events = results.table("events.parquet")
    assert list(zip(events.time_s, events.event, strict=True)) == [(25, "added"), (65, "removed")]


def test_more_replicas_work_a_backlog_off(scaled):
    """Each message takes 15 s on one of four cores, and one comes every 10 s."""
    slow = {"applications__edges__1__instructions": 150, "cloudlets__cores": 4}
    one, two = (watsapi.simulate(scaled([1, "far", n], **slow)).loops.delay_s for n in (1, 2))
    assert (one.diff()[1:].tolist(), two[2:].std()) == (approx([5] * (len(one) - 1)), approx(0))


@pytest.mark.parametrize(
    ("step", "message"), [(["near", 2], "no module with replicas"), (["far", 0], "got 0")]
)
def test_a_wrong_order_is_named(scaled, step, message):
    with pytest.raises(watsapi.WatsapiError, match=message):
        watsapi.simulate(scaled([1, *step]))


@pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
def test_real_nodes_start_and_end_the_same_containers(scaled):
    quick = {"duration": 3, "applications__sensors__every": 0.2, "cloudlets__speed": 1000}
    quick |= {f"{FAR}container": {"image": 1e4, "start": 0.8}, "users__speed": 1000}
    for part in "gateways", "cloudlets", "users":
        quick |= {f"{part}__latency": 0.002, f"{part}__bandwidth": 1e7}
    scenario = scaled([0.5, "far", 2], [2.3, "far", 1], **quick)
    model, real = watsapi.simulate(scenario), watsapi.validate(scenario)
    times = ["created_s", "ready_s", "end_s"]
    assert real.containers[times].values == approx(model.containers[times].values, abs=0.4)
    assert real.placement.equals(model.placement)
    assert real.runs.messages_lost[0] == 0


def test_replicas_of_an_application_without_users_are_placed_nowhere(fog):
    """The other application's sensor still sends once in each 10 s of the 100."""

    class Eager(watsapi.Placement):
        def choose(self, instance, nodes):
            self.set_replicas("idle", "far", 3)
            return instance.cloudlet

    [used] = fog().model_dump(exclude_unset=True)["applications"]
    shared = [
        module | {"replicas": 1} if module["name"] == "far" else module
        for module in used["modules"]
    ]
    both = fog(applications=[used, used | {"name": "idle", "modules": shared}])
    with pytest.warns(WatsapiWarning, match="no user runs the application"):
        results = watsapi.simulate(both, policy=Eager)
    assert set(results.placement.user) == {"user"}
    assert len(results.loops) == 10


@pytest.mark.filterwarnings("ignore:.*looks at reservations")
@pytest.mark.parametrize(
    ("failure", "ready"),
    [
        ({"link": ["gateway", "cloud"], "at": 22, "until": 23}, 23 + 1.75 + 2),
        ({"node": "cloudlet-2", "at": 24, "until": 25}, 25 + 2),
    ],
)
def test_a_pull_or_a_start_that_a_failure_cuts_begins_again(fog, write, failure, ready):
    """Undisturbed, the pull would be from 21.5 to 23.25 s, and the start until 25.25 s."""
    moves = [{"user": "user", "at": 19, "to": "cloudlet-2"}]
    own = fog(moves=moves, failures=[failure], **{f"{FAR}container": CONTAINER})
    lives = watsapi.simulate(own, policy="concurrent").containers
    assert lives.query("worker == 'cloudlet-2'").ready_s.dropna().tolist() == approx([ready])
