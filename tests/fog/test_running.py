import math
import re

import pytest

import watsapi
from watsapi import InputError
from watsapi.deployments.itineraries import itinerary
from watsapi.platforms.coverage import movement_of
from watsapi.platforms.devices.track import Track

AT_THE_ENDS = 0.01 + 1 / 4 + 20 / 100 + 10 / 100 + 0.02


def run(scenario, policy="concurrent"):
    return watsapi.simulate(scenario, policy=policy).runs.loc[0]


@pytest.mark.parametrize(
    ("policy", "latency", "speed", "hops"),
    [("concurrent", 0.1, 10, 1), ("cloud-only", 0.85, 100, 3)],
)
def test_an_unloaded_loop_takes_the_sum_of_its_parts(fog, policy, latency, speed, hops):
    found = run(fog(), policy)
    assert found.app_delay_s == pytest.approx(AT_THE_ENDS + 2 * latency + 5 / speed)
    assert (found.network_bytes, found.app_unfinished_loops) == (10 * 30 * hops, 0)
    assert found.ifogsim_network_usage == pytest.approx(latency * 10 * 30 * 8 / 100)


def test_energy_goes_from_idle_to_busy_power(fog):
    assert run(fog()).energy_j == pytest.approx(2 * 100 + (3 - 1) * 10 * 5 / 10)


def test_busy_instances_share_their_hosts_cpu(fog):
    assert run(fog(users__count=3)).app_delay_s == pytest.approx(AT_THE_ENDS + 0.2 + 3 * 5 / 10)


def test_users_share_the_link_to_the_cloud(fog):
    found = run(fog(users__count=2, cloud__speed=1e12), "cloud-only")
    assert found.app_delay_s == pytest.approx(AT_THE_ENDS + 1.7 + 30 / 100)


def test_messages_overlap_on_a_long_link(fog):
    found = run(fog(gateways__latency=30), "cloud-only")
    assert found.app_delay_s == pytest.approx(AT_THE_ENDS + 2 * 30.35 + 5 / 100)


def test_an_overloaded_instance_serves_in_order_and_leaves_loops_unfinished(fog):
    results = watsapi.simulate(fog(cloudlets__speed=0.25), policy="concurrent")
    expected = [AT_THE_ENDS + 0.2 + 20 + 10 * turn for turn in range(4)]
    assert results.loops.delay_s.tolist() == pytest.approx(expected)
    assert results.runs.app_unfinished_loops[0] == 6


def test_a_periodic_edge_adds_its_way_but_not_its_wait(fog):
    results = watsapi.simulate(fog(applications__edges__2__every=25), policy="concurrent")
    assert results.loops.end_s.tolist() == pytest.approx([25.22, 50.22, 75.22])
    assert results.loops.delay_s.tolist() == pytest.approx([AT_THE_ENDS + 0.7] * 3)


def test_a_selective_edge_passes_its_share(fog):
    results = watsapi.simulate(fog(applications__edges__1__share=0.3, duration=10_000))
    assert len(results.loops) == pytest.approx(300, abs=4 * math.sqrt(1000 * 0.3 * 0.7))


def test_a_hand_over_migrates_the_module_and_its_state_takes_time(fog):
    moves = [{"user": "user", "at": 49.5, "to": "cloudlet-2"}]
    results = watsapi.simulate(fog(moves=moves), policy="concurrent")
    assert results.placement.loc[2, ["time_s", "module", "node"]].tolist() == [
        49.5,
        "far",
        "cloudlet-2",
    ]
    # The state arrives at 49.5 + 0.5 + 2, and the reading of time 50 is there at 50.56.
    usual = AT_THE_ENDS + 0.7
    assert results.loops.delay_s[4:7].tolist() == pytest.approx([usual, usual + 52 - 50.56, usual])
    assert results.runs.network_bytes[0] == 10 * 30 + 2 * 200


def test_a_module_that_stays_behind_is_reached_through_the_gateway(fog):
    class Stay(watsapi.Placement):
        def choose(self, instance, nodes):
            return instance.node or instance.cloudlet

    moves = [{"user": "user", "at": 45, "to": "cloudlet-2"}]
    delays = watsapi.simulate(fog(moves=moves), policy=Stay).loops.delay_s
    assert delays.iloc[-1] - delays[0] == pytest.approx(4 * 0.25)


def test_a_roaming_user_is_always_at_the_nearest_cloudlet(fog):
    roaming = fog(
        mobility={"model": "random-waypoint", "speed": [5, 9], "pause": 1},
        cloudlets__positions=[[-10, 0], [10, 0]],
        users__cloudlet=None,
        users__roams=True,
    )
    arrivals, track = itinerary(roaming, 1), Track(movement_of(roaming), 1, "user")
    for time in range(100):
        cloudlet = [arrival for arrival in arrivals if arrival.time <= time][-1].cloudlet
        assert cloudlet == ("cloudlet-1" if track.place(time)[0] < 0 else "cloudlet-2")
    assert run(roaming).migrations == len(arrivals) - 1 > 3


@pytest.fixture(scope="module")
def study():
    changes = {"duration": "1s", "sweep.moved": [1, 2, 3, 11, 12]}
    return watsapi.simulate("fog-rush-hour", set=changes)


def test_the_study_has_the_papers_delays_and_network_use(study):
    runs = study.runs.set_index(["policy", "moved"])
    vsot, game, use = runs.vsot_delay_s, runs.eegtbg_delay_s, runs.network_bytes
    in_cloud = [
        *game["fcfs"].loc[2:],
        *vsot["delay-priority"].loc[2:11],
        game["delay-priority", 12],
    ]
    on_cloudlet = [*vsot["fcfs"], *game["delay-priority"].loc[:11], vsot["concurrent", 1]]
    assert 0.205 < min(in_cloud) < max(in_cloud) < 0.240
    assert max(on_cloudlet) < 0.035
    assert vsot["concurrent", 2] > 3 * vsot["concurrent", 1]
    assert max(*vsot["nearest-fit"], *game["nearest-fit"]) < 0.060
    assert use["fcfs"].is_monotonic_increasing
    assert (use["concurrent"] <= use["fcfs"]).all()
    assert use["delay-priority", 3] > 1.5 * use["delay-priority", 2]
    assert use["delay-priority", 12] < use["delay-priority", 11]


def test_the_report_has_the_papers_figures_and_the_topology(study, tmp_path):
    page = watsapi.compare(study).report(tmp_path / "report.html").read_text()
    for words in "vsot: loop delay (s)", "Network use", "object-tracker", "cloudlet-3", "100 ms":
        assert words in page
    referred = set(re.findall(r'(?:url\(|href=")#([\w-]+)', page))
    assert referred <= set(re.findall(r'id="([^"]+)"', page)), "a hatch or a clip would not show"


def test_policies_are_compared_for_each_application_apart(study, shown):
    text = shown(watsapi.compare(study))
    assert "Policy against policy: vsot" in text
    assert "Policy against policy: eegtbg" in text


def test_a_live_runs_report_shows_delay_over_time(fog, tmp_path):
    live = watsapi.simulate(fog(users__moves_to="cloudlet-2", move_every=30))
    assert "Delay over time" in watsapi.compare(live).report(tmp_path / "live.html").read_text()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"applications__edges__2__target": "near"},
            r"applications.0.edges.\d: .*near → far.* is a cycle without a delay",
        ),
        ({"applications__edges__1__target": "fra"}, "applications.0.edges.1.target: .* 'fra'"),
        ({"applications__loops__path": ["eye", "far"]}, "applications.0.loops.0.path: .* 'far'"),
        ({"users__cloudlet": None}, "users.0.cloudlet: 'user' has no cloudlet"),
        ({"users__application": "ap"}, "users.0.application: .* Did you mean 'app'"),
        ({"gateways__parent": "gateway"}, "gateways: 'gateway' is below itself"),
        ({"moved": 1}, "moved: only 0 users"),
        ({"duration": "1000w"}, "duration: .* past the limit"),
        ({"placement__policy": "round-robin"}, "placement.policy: there is no policy"),
    ],
)
def test_a_wrong_fog_is_refused_with_its_place(fog, changes, message):
    with pytest.raises(InputError, match=f"small.toml: {message}"):
        watsapi.simulate(fog(**changes))


def test_render_writes_an_actor_for_each_instance(command, tmp_path):
    assert command("render", "fog-rush-hour", "--out", "xml").returncode == 0
    assert (tmp_path / "xml/deployment.xml").read_text().count('"module"') == 4 * 4 + 12 * 3
