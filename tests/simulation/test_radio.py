"""Rates that follow devices, against arithmetic and theory."""

import random
from math import e, log, log2

import numpy as np
import pytest
from scipy.special import exp1

import watsapi
from watsapi.errors import InputError, RunError, WatsapiWarning

approx = pytest.approx
pytestmark = pytest.mark.filterwarnings("ignore:.*(has|have) no effect")
# At 10 m the signal is -70 dBm, and 15 times the noise. That carries 4 bits for each Hz, or 1 MB/s.
ROAD = f"""
sites = [{{ name = "rsu", positions = [[0, 0], [300, 0]], latency = 0, bandwidth = 1e15 }}]
links = [{{ between = ["rsu", "rsu"], latency = 0, bandwidth = 1e15 }}]
mobility = {{ model = "tracks", file = "tracks.csv" }}
nodes = [{{ name = "car", count = 1 }}, {{ name = "edge", site = "rsu-1", speed = 1e15 }}]
scheduler = {{ at = "origin" }}
workload = {{ origin = "car", count = 1, flops = 1, input = "1MB" }}

[radio]
access_points = "rsu"
range = 100
model = "shannon"
channel = "2MHz"
noise_floor = {-70 - 10 * np.log10(15)}
transmit_power = 2
"""
LEVELS = [{"signal": -40, "bandwidth": 1e7}, {"signal": -98, "bandwidth": 1e6}]
STEADY = {"radio__model": "levels", "radio__levels": LEVELS[1:], "radio__update_every": 0.1}


@pytest.fixture
def road(write):
    """Each track is some (time, x) pairs."""

    def road(*tracks, **changes):
        tracks = tracks or [[(0, 10)]]
        rows = [f"car-{n},{t},{x},0\n" for n, track in enumerate(tracks, 1) for t, x in track]
        write("tracks.csv", "device,time_s,x,y\n" + "".join(rows))
        keys = {"nodes.car.count": len(tracks), "workload.count": len(tracks)}
        keys |= {key.replace("__", "."): value for key, value in changes.items()}
        return watsapi.load(write("road.toml", ROAD), keys)

    return road


def jump(*stays):
    """Stand at each x from its time on."""
    ends = [time - 1e-7 for time, _ in stays[1:]] + [1e4]
    return [row for (t, x), end in zip(stays, ends, strict=True) for row in [(t, x), (end, x)]]


def test_the_rate_is_shannons_and_the_radio_draws_its_power_meanwhile(road):
    far = 2e6 * log2(1 + 15 / 8) / 8
    changes = {"workload__output": "2MB", "radio__receive_power": 0.5}
    for distance, seconds in (10, 1), (20, 1e6 / far):
        results = watsapi.simulate(road([(0, distance)], **changes))
        assert results.tasks.delivered_s[0] == approx(seconds)
        assert results.runs.makespan_s[0] == approx(3 * seconds)
        assert results.runs.origin_energy_j[0] == approx(2 * seconds + 0.5 * 2 * seconds)


@pytest.mark.parametrize("model", ["CM02", "pipelined", "uncontended"])
def test_devices_share_airtime_evenly_however_far_their_data_goes(road, write, model):
    """Both have half a channel until the smaller is through, at 2 s. Latency is paid once."""
    write("t.csv", "arrival_s,flops,input_bytes,origin\n0,1,1e6,car-1\n0,1,3e6,car-2\n")

    class Apart(watsapi.Policy):
        def choose(self, task, workers):
            return workers[task.id]

    keys = {"nodes__edge__site": "rsu", "sites__latency": 0.01, "links__latency": 0.5}
    keys |= {"workload__trace": "t.csv", "platform__network_model": model}
    results = watsapi.simulate(road([(0, 10)], [(0, 10)], **keys), policy=Apart)
    assert results.tasks.delivered_s.tolist() == approx([2.01, 4.51])
    assert results.runs.origin_energy_j[0] == approx(2 * (2 + 4) / 2)


def test_a_slower_wire_sets_the_time_and_leaves_the_air_to_others(road):
    results = watsapi.simulate(road(sites__bandwidth=1e5))
    assert (results.tasks.delivered_s[0], results.runs.origin_energy_j[0]) == approx((10, 2))


def test_rayleigh_fading_has_its_textbook_mean_rate(road):
    keys = {"radio__fading": "rayleigh", "radio__update_every": 0.01, "workload__input": "50MB"}
    seconds = watsapi.simulate(road(**keys)).tasks.delivered_s[0]
    assert 50e6 / seconds == approx(2e6 / 8 * e ** (1 / 15) * exp1(1 / 15) / log(2), rel=0.02)


def test_a_rate_that_rises_is_followed_or_else_warned_of(road):
    keys = {"radio__model": "levels", "radio__levels": LEVELS, "radio__transmit_power": None}
    keys |= {"workload__input": "10MB", "sites__latency": 0.05}
    with pytest.warns(WatsapiWarning, match="kept their first rate"):
        assert watsapi.simulate(road([(0, 90), (0.1, 1)], **keys)).tasks.delivered_s[0] == approx(
            10.05
        )
    results = watsapi.simulate(road([(0, 90), (0.1, 1)], radio__update_every=0.1, **keys))
    assert results.tasks.delivered_s[0] == approx(0.05 + 0.1 + 0.99)


def test_a_transfer_stalls_out_of_range_and_goes_on_at_the_next_access_point(road):
    track = jump((0, 10), (0.25, 150), (2, 290))
    results = watsapi.simulate(road(track, links__latency=0.1, **STEADY))
    assert results.tasks.delivered_s[0] == approx(2 + 0.75 + 0.1, abs=1e-5)
    assert results.runs.origin_energy_j[0] == approx(2, abs=1e-5)


@pytest.mark.parametrize(
    ("hand_over", "to", "status"),
    [("lose", 150, "origin_left"), ("follow", 150, "origin_left"), ("lose", 290, "origin_left")],
)
def test_a_transfer_is_lost_when_it_cannot_follow(road, hand_over, to, status):
    results = watsapi.simulate(
        road(jump((0, 10), (0.25, to)), radio__hand_over=hand_over, **STEADY)
    )
    assert (results.tasks.status[0], results.tasks.end_s[0]) == (status, approx(0.25))


def test_a_hand_over_loses_a_transfer_if_asked_to(road):
    keys = {"radio__hand_over": "lose", "radio__range": 200, **STEADY}
    assert watsapi.simulate(road([(0, 140), (1, 160)], **keys)).tasks.status[0] == "handed_over"


@pytest.mark.parametrize("seed", range(4))
def test_a_traces_bytes_are_its_integral(road, write, plainly, seed):
    rng = random.Random(seed)
    times = np.cumsum([0, *(rng.uniform(0.01, 0.4) for _ in range(30))])
    rates = [*(rng.choice([0, 1e4, 2e5, 1e6]) for _ in range(30)), 1e5]
    write(
        "r.csv",
        "time_s,bandwidth\n" + "".join(f"{t},{r}\n" for t, r in zip(times, rates, strict=True)),
    )
    for simulate in watsapi.simulate, plainly:
        end = simulate(road(nodes__car__rate_trace="r.csv")).tasks.delivered_s[0]
        assert np.diff(np.minimum([*times, np.inf], end)) @ rates == approx(1e6)


def test_a_mahimahi_trace_repeats(road, write):
    """Each 200 ms carry 100 packets, all in their first half."""
    write("lte.up", "".join(f"{ms}\n" for ms in [*range(1, 100), 200]))
    results = watsapi.simulate(road(nodes__car__rate_trace="lte.up", workload__input=1500 * 333))
    assert results.tasks.delivered_s[0] == approx(0.6 + 0.1 / 3)


def test_a_users_function_sees_the_distance_the_direction_and_the_others(road, write):
    own = (
        "return 1e7 / link.distance / (1 + len(link.others)) * (1 if link.direction == 'up' else 4)"
    )
    write("own.py", f"def rate(link):\n    {own}\n")
    keys = {"radio__model": "own.py:rate", "workload__output": "1MB"}
    tasks = watsapi.simulate(road([(0, 10)], [(0, 20)], **keys)).tasks
    assert tasks.delivered_s.tolist() == approx([2, 3])
    assert tasks.return_s.tolist() == approx([2.25, 3.5])


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("1 / 0", "raised ZeroDivisionError"),
        ("-1", "returned -1"),
        ("float('nan')", "returned nan"),
    ],
)
def test_a_function_that_fails_is_named_with_its_inputs(road, write, body, said):
    write("own.py", f"def rate(link):\n    return {body}\n")
    with pytest.raises(RunError, match=rf"own.py:rate, given .*car-1.*distance=10.*{said}"):
        watsapi.simulate(road(radio__model="own.py:rate"))


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"radio__model": "own.py:rat"}, "no function 'rat'"),
        ({"radio__model": "shanon"}, "should be"),
        ({"nodes__car__rate_trace": "dead.csv"}, "holds for ever"),
        ({"nodes__car__rate_trace": "back.up"}, "line 2"),
    ],
)
def test_bad_rates_are_refused(road, write, keys, said):
    write("own.py", "def rate(link): return 1")
    write("dead.csv", "time_s,bandwidth\n0,5Mbps\n1,0\n")
    write("back.up", "5\n4\n")
    with pytest.raises(InputError, match=said):
        watsapi.simulate(road(**keys))


@pytest.mark.parametrize("at", ["origin", "site"])
def test_a_decider_sees_its_origins_link_as_it_is_now(road, at):
    class Looking(watsapi.Policy):
        def choose(self, task, workers):
            own, edge = workers
            seen = {"rate": own.last_report.bandwidth, "seconds": edge.transfer_time(task)}
            self.record(signal=own.signal, joules=edge.energy(task), **seen)
            return own

    keys = {"workload__arrival": "periodic", "workload__rate": 0.1, "workload__count": 2}
    one = road([(0, 1), (10, 10)], nodes__car__speed=1, scheduler__at=at, **keys)
    seen = watsapi.simulate(one, policy=Looking).recorded
    assert seen.signal.tolist() == approx([-40, -70])
    assert (seen.rate[1], seen.seconds[1], seen.joules[1]) == approx((1e6, 1, 2))


def test_a_device_that_is_absent_makes_no_tasks_and_draws_nothing(road):
    keys = {"workload__arrival": "periodic", "workload__rate": 1, "workload__duration": 100}
    keys |= {"workload__count": None, "workload__input": 0, "horizon": 100}
    keys |= {"nodes__car__idle_power": 1, "nodes__car__busy_power": 1}
    with pytest.warns(WatsapiWarning, match="spend 90% of the run before or after"):
        assert watsapi.simulate(road([(40, 0), (50, 20)], **keys)).runs.tasks[0] == 100
    results = watsapi.simulate(road([(40, 0), (50, 20)], mobility__outside_track="absent", **keys))
    assert results.tasks.arrival_s.tolist() == approx(range(40, 50))
    assert (results.runs.completed[0], results.runs.energy_j[0]) == approx((10, 10))


def test_a_device_that_is_never_covered_misses_its_tasks(road):
    with pytest.warns(WatsapiWarning, match="car-2 never comes within 100 m"):
        assert watsapi.simulate(road([(0, 10)], [(0, 150)])).runs.miss_rate[0] == 0.5


def test_a_rise_in_a_platform_files_bandwidth_acts_on_a_transfer(write, plainly):
    write("rate.txt", "1 10\n")
    hosts = '<host id="a" speed="1f"/><host id="b" speed="1e9f"/>'
    link = '<link id="w" bandwidth="1Bps" latency="0.5s" bandwidth_file="rate.txt"/>'
    route = '<route src="a" dst="b"><link_ctn id="w"/></route>'
    head = '<?xml version="1.0"?><!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">'
    zone = f'<zone id="z" routing="Full">{hosts}{link}{route}</zone>'
    write("p.xml", f'{head}<platform version="4.1">{zone}</platform>')
    tables = "platform.file = 'p.xml'\nscheduler.node = 'a'\n"
    file = write("s.toml", tables + "workload = { count = 2, flops = 1, input = 20 }")
    for simulate in watsapi.simulate, plainly:
        assert simulate(file).tasks.delivered_s.tolist() == approx([2.95, 5.45])


CUT = [{"link": ["rsu-1", "rsu-2"], "at": 0.1}]
PEERS = [
    {"name": "car-1"},
    {"name": "car-2", "speed": 1e15, "battery": "1MJ", "idle_power": 0, "busy_power": 0},
]


@pytest.mark.parametrize("reroute_after", [None, 0.1])
@pytest.mark.parametrize("gap", [[], [(0.25, 150)]])
@pytest.mark.parametrize("data", [{}, {"workload__input": 0, "workload__output": "1MB"}])
def test_data_is_lost_at_a_hand_over_to_a_site_that_is_cut_off(road, reroute_after, gap, data):
    keys = {"failures": CUT, "platform__reroute_after": reroute_after, **data, **STEADY}
    track = jump((0, 10), *gap, (0.5, 290))
    task = watsapi.simulate(road(track, radio__range=100 if gap else 200, **keys)).tasks.iloc[0]
    assert (task.status, task.end_s) == ("worker_silent", approx(0.5))


class ToThePeer(watsapi.Policy):
    def choose(self, task, workers):
        for peer in (worker for worker in workers if worker.name == "car-2"):
            self.record(seconds=peer.transfer_time(task), joules=peer.energy(task))
            return peer
        return None


def with_a_peer(road, own, other, **keys):
    one = road(own, other, workload__count=1, **keys)
    return watsapi.simulate(one, policy=ToThePeer, set={"nodes": PEERS, "workload.origin": "car-1"})


@pytest.mark.parametrize("reroute_after", [None, 0.1])
def test_data_is_lost_when_its_worker_moves_to_a_site_that_is_cut_off(road, reroute_after):
    keys = {"failures": CUT, "platform__reroute_after": reroute_after, "radio__range": 200}
    task = with_a_peer(road, [(0, 10)], jump((0, 10), (0.5, 290)), **keys).tasks.iloc[0]
    assert (task.status, task.end_s) == ("worker_silent", approx(0.5))


@pytest.mark.parametrize("reroute_after", [None, 0.1])
def test_a_file_does_not_follow_its_holder_to_a_site_that_is_cut_off(road, reroute_after):
    class Apart(watsapi.Planner):
        def plan(self, workflow, workers):
            named = {worker.name: worker for worker in workers}
            return zip(workflow, [named["car-2"], named["edge"]], strict=True)

    chain = [{"name": "a", "input": 0, "output": "1MB"}, {"name": "b", "parents": ["a"]}]
    keys = {"failures": CUT, "platform__reroute_after": reroute_after, "radio__range": 200}
    one = road([(0, 10)], jump((0, 10), (0.5, 290)), workload__count=1, **keys)
    nodes = [*PEERS, {"name": "edge", "site": "rsu-1", "speed": 1e15}]
    work = {"origin": "car-1", "count": 1, "flops": 1, "workflow": chain}
    tasks = watsapi.simulate(one, policy=Apart, set={"nodes": nodes, "workload": work}).tasks
    assert (tasks.status[1], tasks.end_s[1]) == ("input_lost", approx(0.5))


SLOW = 8e6 / (2e6 * log2(1 + 15 / 8))


@pytest.mark.parametrize(
    ("own", "other", "seconds", "sending"),
    [(10, 10, 2, 2), (10, 20, 1 + SLOW, 2), (20, 10, 1 + SLOW, 1 + SLOW), (10, 290, 1, 1)],
)
def test_the_estimate_for_a_peer_counts_both_hops_on_one_channel(
    road, own, other, seconds, sending
):
    results = with_a_peer(road, [(0, own)], [(0, other)])
    seen = results.recorded
    assert (seen.seconds[0], seen.joules[0]) == approx((seconds, 2 * sending))
    assert (results.tasks.delivered_s[0], results.runs.origin_energy_j[0]) == approx(
        (seconds, 2 * sending)
    )


BY_THE_BYTE = {
    "radio__transmit_power": None,
    "radio__levels": [LEVELS[1] | {"joules_per_kib": 2 * 1024 / 1e6}],
}


@pytest.mark.parametrize(
    ("keys", "seconds"),
    [
        ({}, 1.51 / 2),
        ({"radio__update_every": 10}, 1.51 / 2),
        (STEADY | {"radio__update_every": None}, 1.51 / 2),
        ({"nodes__car__rate_trace": "r.csv"}, 1.51 / 2),
        ({"nodes__car__idle_power": 1, "nodes__car__busy_power": 1}, 1.51 / 3),
        ({"workload__input": 0, "workload__output": "1MB", "radio__receive_power": 4}, 1.51 / 4),
        (STEADY | BY_THE_BYTE | {"radio__update_every": 10}, 1.51 / 2),
    ],
)
def test_a_radio_stops_at_the_moment_that_its_battery_is_empty(road, write, keys, seconds):
    write("r.csv", "time_s,bandwidth\n0,1e5\n")
    battery = {"nodes__car__battery": 1.51, "nodes__car__idle_power": 0}
    results = watsapi.simulate(road(**battery | {"nodes__car__busy_power": 0} | keys))
    task = results.tasks.iloc[0]
    assert (task.status, task.end_s) == ("origin_down", approx(seconds, abs=1e-5))
    assert results.runs.origin_energy_j[0] == approx(1.51)


def test_a_parked_devices_rate_follows_from_the_first_update_after_it_drives_off(road):
    results = watsapi.simulate(road([(0, 10), (20.05, 10), (30, 20)], workload__input="21MB"))
    steps = [
        2e6 * log2(1 + 15 * (10 / (10 + 10 * (n / 10 - 0.05) / 9.95)) ** 3) / 8
        for n in range(1, 20)
    ]
    sent = np.cumsum([20.1e6, *np.divide(steps, 10)])
    assert results.tasks.delivered_s[0] == approx(np.interp(21e6, sent, 20.1 + np.arange(20) / 10))


def test_a_users_function_gets_only_the_true_signal(road, write):
    write("own.py", "def rate(link):\n    assert link.signal == -70\n    return 1e6\n")
    assert watsapi.simulate(road(radio__model="own.py:rate")).tasks.delivered_s[0] == approx(1)


def test_a_column_of_rates_that_is_taken_for_mahimahis_times_is_warned_of(road, write):
    write("r.csv", "1000000\n2000000\n3000000\n")
    with pytest.warns(WatsapiWarning, match=r"Mahimahi.* 1\.5 bytes a second"):
        watsapi.simulate(road(nodes__car__rate_trace="r.csv", workload__input=0))


def test_a_missing_column_and_a_missing_track_are_named(road, write):
    write("r.csv", "time_s,bandwidth (Mbps)\n0,8\n")
    with pytest.raises(InputError, match=r"but reads 'time_s, bandwidth \(Mbps\)'"):
        watsapi.simulate(road(nodes__car__rate_trace="r.csv"))
    write("r.csv", "time_s,bandwidth\n0,8Mbps\n")
    with pytest.raises(InputError, match=r"none is left for edge.*unless it has a signal"):
        watsapi.simulate(road(nodes__edge__rate_trace="r.csv"))


def test_a_signal_may_be_written_with_its_unit(scenario):
    assert scenario(nodes__signal="-60dBm").nodes[0].signal == -60
