"""Tasks that devices make, against arithmetic and queueing theory."""

import numpy as np
import pytest

import watsapi

CITY = """
[[sites]]
name = "ap"
positions = [[0, 0], [100, 0]]
latency = 0
bandwidth = 1e18

[[links]]
between = ["ap", "ap"]
latency = 0.5
bandwidth = 1e18

[radio]
access_points = "ap"
range = 60
levels = [{ signal = -50, bandwidth = 1000, joules_per_kib = 1024 }]

[[nodes]]
name = "phone"
site = "ap-1"
count = 1
speed = 1

[[nodes]]
name = "edge"
site = "ap"
tier = "edge"
speed = 10

[scheduler]
at = "origin"
policy = "nearest-edge"

[workload]
origin = "phone"
count = 1
flops = 10
"""
# It leaves the first access point for the second at 5 s.
WALK = "time_s,x,y\n0,0,0\n10,100,0\n"
MOVING = {"mobility": {"model": "tracks", "file": "walk.csv"}, "nodes.phone.site": None}
SPY = """
from watsapi import Policy

class Spy(Policy):
    def choose(self, task, workers):
        far = next(w for w in workers if w.name == "edge-2")
        self.record(origin=task.origin, queued=far.queued, offered=len(workers))
        return far
"""
pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")


@pytest.fixture
def city(write):
    write("walk.csv", WALK)
    write("spy.py", SPY)

    def city(changes):
        return watsapi.simulate(write("city.toml", CITY), set=changes)

    return city


def stream(rate, duration):
    return {"workload.count": None, "workload.rate": rate, "workload.duration": duration}


def test_each_origins_own_queue_is_m_d_1(city):
    changes = {"scheduler.policy": "local-only", "nodes.phone.count": 4, "workload.flops": 1}
    runs = city(changes | stream(0.5, 10_000)).runs
    assert runs.mean_response_s[0] == pytest.approx(1 + 0.5 / (2 * (1 - 0.5)), rel=0.03)


def test_a_shared_edge_server_is_processor_sharing(city):
    changes = {"nodes.edge.sharing": "time", "nodes.phone.count": 5}
    runs = city(changes | stream(0.1, 30_000)).runs
    assert runs.mean_response_s[0] == pytest.approx(1 / (1 - 0.5), rel=0.05)


def test_an_origin_pays_for_sending_and_receiving(city):
    power = {"nodes.phone.battery": 1e6, "nodes.phone.idle_power": 2, "nodes.phone.busy_power": 9}
    runs = city(power | {"workload.input": 2000, "workload.output": 1000}).runs
    assert runs.makespan_s[0] == pytest.approx(2 + 1 + 1)
    assert runs.origin_energy_j[0] == pytest.approx(3000 + 2 * 4)


def test_the_radio_energy_of_an_origin_on_mains_counts_and_gets_no_warning(city):
    power = {"nodes.phone.idle_power": 0, "nodes.phone.busy_power": 9, "workload.input": 2000}
    results = city(power | {"nodes.phone.serves_others": True})
    assert results.runs.energy_j[0] == pytest.approx(2000)
    assert "joules_per_kib" not in " ".join(results.manifest["notes"])


def test_an_origin_pays_for_computing_and_then_sends_nothing(city):
    power = {"nodes.phone.idle_power": 2, "nodes.phone.busy_power": 9}
    runs = city(power | {"workload.input": 2000, "scheduler.policy": "local-only"}).runs
    assert (runs.makespan_s[0], runs.origin_energy_j[0]) == pytest.approx((10, 90))


@pytest.mark.parametrize(("sites", "seconds"), [("ap-1", 2), ("ap", 1)])
def test_devices_share_the_airtime_of_their_own_access_point(city, sites, seconds):
    phones = {"nodes.phone.site": sites, "nodes.phone.count": 2 if sites == "ap-1" else 1}
    tasks = city(phones | {"workload.count": 2, "workload.input": 1000}).tasks
    assert tasks.delivered_s.tolist() == pytest.approx([seconds] * 2)


def test_a_scheduler_with_a_weak_signal_pays_its_radios_time_and_energy(scenario):
    levels = [
        {"signal": -50, "bandwidth": 1000, "joules_per_kib": 1024},
        {"signal": -90, "bandwidth": 100, "joules_per_kib": 4096},
    ]
    nodes = [{"name": "phone", "speed": 1, "signal": -50}, {"name": "n", "speed": 1, "wired": True}]
    uplink = scenario(
        nodes=nodes,
        radio={"levels": levels},
        scheduler={"node": "phone"},
        workload={"count": 1, "flops": 1, "input": 1000},
        sweep={"nodes.phone.signal": [-50, -90]},
    )
    runs = watsapi.simulate(uplink).runs
    assert runs.makespan_s.tolist() == pytest.approx([2, 11])
    assert runs.energy_j.tolist() == pytest.approx([1000, 4000])


def test_a_result_follows_its_device_to_the_next_access_point(city):
    results = city(MOVING | {"workload.flops": 80})
    assert (results.tasks.worker[0], results.runs.hand_overs[0]) == ("edge-1", 1)
    assert results.tasks.return_s[0] == pytest.approx(8.5)


def test_a_result_is_lost_at_a_hand_over_if_the_scenario_says_so(city):
    results = city(MOVING | {"workload.flops": 80, "radio.hand_over": "lose"})
    assert results.tasks.status.tolist() == ["handed_over"]
    assert results.runs["missed.moved"][0] == 1


def test_a_central_scheduler_only_hears_of_a_task_and_answers(city):
    changes = {"scheduler": {"site": "ap-2", "policy": "nearest-edge"}, "workload.input": 1000}
    [task] = city(changes).tasks.itertuples()
    assert (task.worker, task.dispatch_s, task.delivered_s) == ("edge-1", 0.5, pytest.approx(2))
    assert task.return_s == pytest.approx(3)


def test_each_site_decides_for_the_devices_that_are_there(city):
    changes = {"scheduler.at": "site", "workload.count": 2, "workload.arrival": "periodic"}
    tasks = city(MOVING | changes | {"workload.rate": 0.125}).tasks
    assert tasks.scheduler.tolist() == ["ap-1", "ap-2"]


@pytest.mark.parametrize(
    ("reports", "seen"), [(2, [0, 0, 1]), ("instant", [1, 1, 1]), ("none", [0, 0, 0])]
)
def test_a_decider_sees_others_load_only_once_a_report_has_come(city, write, reports, seen):
    """The first task is on the far server from 0.5 s. The report made at 2 s comes at 2.5 s."""
    write("tasks.csv", "arrival_s,flops,origin\n0,99,1\n1,0,2\n2.4,0,3\n2.6,0,4\n")
    changes = {"scheduler.policy": "spy.py:Spy", "scheduler.load_reports": reports}
    trace = {"workload.trace": "tasks.csv", "workload.count": None, "nodes.phone.count": 4}
    recorded = city(changes | trace | {"nodes.edge.cores": 4}).recorded.sort_values("time_s")
    assert recorded.queued.tolist() == [0, *seen]


@pytest.mark.parametrize(("serves", "offered"), [(False, 3), (True, 5)])
def test_other_devices_are_offered_only_if_they_serve_others(city, serves, offered):
    changes = {"nodes.phone.count": 3, "nodes.phone.serves_others": serves}
    assert city(changes | {"scheduler.policy": "spy.py:Spy"}).recorded.offered[0] == offered


@pytest.mark.parametrize(
    ("policy", "reports", "status"),
    [("nearest-edge", "none", "refused"), ("ecs-single-tier", "instant", "rejected")],
)
def test_a_full_worker_refuses_what_a_policy_that_knows_would_reject(city, policy, reports, status):
    full = {"nodes.edge.when_full": "refuse", "nodes.edge.resources.cpu": 1, "nodes.phone.count": 2}
    tasks = {"workload.needs.cpu": 1, "workload.count": 2, "workload.arrival": "periodic"}
    scheduler = {"scheduler.policy": policy, "scheduler.load_reports": reports}
    results = city(full | tasks | scheduler | {"workload.rate": 1, "nodes.phone.speed": None})
    assert results.tasks.status.tolist() == ["completed", status]
    assert results.runs.completion_rate[0] == 0.5


def test_applications_split_the_origins_and_have_their_own_figures(city):
    applications = [
        {"name": "quick", "share": 0.75, "count": 3, "deadline": 11},
        {"name": "slow", "share": 0.25, "count": 1, "flops": 20, "deadline": 11},
    ]
    changes = {"nodes.phone.count": 4, "scheduler.policy": "local-only", "workloads": applications}
    results = city(changes)
    assert results.tasks.origin.is_unique
    assert results.runs[["quick.success_rate", "slow.success_rate"]].values.tolist() == [[1, 0]]
    by_application = results.by("application").set_index("application")
    assert by_application.mean_response_s.to_dict() == pytest.approx({"quick": 10, "slow": 20})


def test_arrivals_pause_and_follow_their_profile(city):
    changes = {"workload.arrival": "periodic", "workload.start": 0, "workload.flops": 1e-3}
    changes |= {"workload.active": 2, "workload.idle": 2}
    profile = {"workload.rate_profile": [{"at": 4, "factor": 2}]}
    arrivals = city(changes | profile | stream(1, 8)).tasks.arrival_s
    np.testing.assert_allclose(arrivals, [0, 1, 4, 4.5, 5, 5.5])


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("walk.csv", "A walk\nID;T;X;Y\nann;0;0;0\nann;10;100,0;0\n"),
        (
            "walk.xml",
            '<fcd-export><timestep time="0"><vehicle id="a" x="0" y="0"/></timestep>'
            '<timestep time="00:00:10"><vehicle id="a" x="100" y="0"/></timestep></fcd-export>',
        ),
    ],
)
def test_tracks_come_from_tables_and_from_sumo(city, write, file, text):
    write(file, text)
    results = city(MOVING | {"mobility.file": file, "workload.flops": 80})
    assert results.tasks.return_s[0] == pytest.approx(8.5)


def test_a_gpx_track_moves_among_sites_in_degrees(city, write):
    points = "".join(
        f'<trkpt lat="0" lon="{lon}"><time>2026-01-01T00:00:{second}Z</time></trkpt>'
        for lon, second in [(0, "10"), (0.001, "20")]
    )
    write("a.gpx", f'<gpx xmlns="urn:gpx"><trk><trkseg>{points}</trkseg></trk></gpx>')
    write("sites.csv", "LATITUDE,LONGITUDE\n0,0\n0,0.001\n")
    changes = {"mobility.file": "a.gpx", "sites.ap.positions": "sites.csv", "workload.flops": 80}
    assert city(MOVING | changes).tasks.return_s[0] == pytest.approx(8.5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"radio.access_points": "ap-2"}, "'ap-1' has no access point for 'phone'"),
        ({"nodes.phone.site": None}, "'phone' has no access point"),
        (
            {"workload.name": "vision", "workload.trace": "apps.csv"},
            "line 2: no application that has this trace is 'visoin'. Did you mean 'vision'",
        ),
        ({"workload.origin": "phones"}, "no node or group is 'phones'"),
    ],
)
def test_a_mistake_gets_a_clear_message(city, write, changes, message):
    write("apps.csv", "arrival_s,flops,application\n0,1,visoin\n")
    with pytest.raises(watsapi.InputError, match=message):
        city(changes)


def test_deciders_with_stale_reports_do_not_all_choose_one_server(city):
    """Each report shows one server empty. Whoever trusts it sends everything there."""
    changes = {"nodes.phone.count": 20, "nodes.phone.speed": None, "links.latency": 0}
    changes |= {"scheduler.load_reports": 10, "sweep.policy": ["least-loaded", "time-and-energy"]}
    herd, ours = city(changes | stream(0.07, 2000)).runs.mean_response_s
    assert ours < 0.85 * herd


def test_the_tasks_of_an_origin_that_never_comes_back_are_given_up(city, write):
    write("walk.csv", "device,time_s,x,y\na,0,0,0\nb,0,0,0\nb,1,0,900\n")
    write("tasks.csv", "arrival_s,flops,origin\n2,1,2\n3,9000,1\n")
    changes = {"nodes.phone.count": 2, "workload.trace": "tasks.csv", "workload.count": None}
    assert city(MOVING | changes).tasks.status.tolist() == ["unscheduled", "completed"]


def test_a_weak_signal_does_not_slow_a_transfer_that_a_wire_holds_back(city):
    levels = [{"signal": -50, "bandwidth": 4000}, {"signal": -90, "bandwidth": 1000}]
    changes = {"radio.levels": levels, "nodes.phone.signal": -90, "links.bandwidth": 500}
    tasks = city(changes | {"nodes.edge.site": "ap-2", "workload.input": 1000}).tasks
    assert tasks.delivered_s[0] == pytest.approx(0.5 + 2)
