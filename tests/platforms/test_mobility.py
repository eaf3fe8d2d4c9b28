import math
from itertools import islice, takewhile

import numpy as np
import pytest

from watsapi import InputError
from watsapi.platforms.connections import read_connections, spell_connections
from watsapi.platforms.devices.mobility import MODELS, Movement
from watsapi.platforms.devices.track import Track

RANDOM = [name for name in MODELS if name != "tracks"]
CENTRE = {"here": (0, 0)}


def track(model, seed=1, name="phone"):
    return Track(Movement(model, 60, 40, 0.5, 1.5, 30, 1, 0.75), seed, name)


def speeds(legs):
    return np.array(
        [math.dist(a[1:], b[1:]) / (b[0] - a[0]) for a, b in legs if b[0] - a[0] > 1e-6]
    )


@pytest.mark.parametrize("model", RANDOM)
def test_a_device_stays_in_the_area_and_its_time_goes_forward(model):
    legs = np.array(list(islice(track(model).legs(), 5000)))
    assert (np.abs(legs[..., 1:]) <= np.array([30, 20]) + 1e-9).all()
    assert (legs[:, 1, 0] >= legs[:, 0, 0]).all()


@pytest.mark.parametrize("model", RANDOM)
def test_a_track_depends_on_the_seed_and_the_name_alone(model):
    place = track(model).place(100)
    assert track(model).place(100) == place
    assert place not in (track(model, seed=2).place(100), track(model, name="b").place(100))


@pytest.mark.parametrize("model", RANDOM)
@pytest.mark.parametrize("seed", range(5))
def test_computed_crossings_agree_with_looking_every_tenth_of_a_second(model, seed):
    walker = track(model, seed)
    times, inside = zip(*takewhile(lambda e: e[0] < 700, walker.visits(CENTRE, 18)), strict=True)
    looks = np.arange(0.05, 600, 0.1)
    seen = [math.hypot(*walker.place(time)) <= 18 for time in looks]
    assert seen == [bool(inside[i]) for i in np.searchsorted(times, looks, side="right") - 1]


def test_a_device_that_never_leaves_still_yields_time():
    assert all(inside for _, inside in islice(track("random-walk").visits(CENTRE, 1000), 5))


def test_a_walk_keeps_within_its_speeds():
    found = speeds(islice(track("random-walk").legs(), 5000))
    assert 0.5 - 1e-6 < found.min() < found.max() < 1.5 + 1e-6


def test_waypoints_alternate_with_pauses_of_half_the_longest_on_average():
    pauses = list(islice(track("random-waypoint").legs(), 1, 4000, 2))
    assert not speeds(pauses).any()
    assert np.mean([b[0] - a[0] for a, b in pauses]) == pytest.approx(15, abs=0.8)


def test_gauss_markov_keeps_the_mean_speed_and_remembers_its_velocity():
    roomy = Track(Movement("gauss-markov", 1e7, 1e7, 0.5, 1.5, 0, 1, 0.75), 1, "phone")
    legs = list(islice(roomy.legs(), 20_000))
    east = np.array([b[1] - a[1] for a, b in legs])
    assert speeds(legs).mean() == pytest.approx(1, abs=0.03)
    assert np.corrcoef(east[1:], east[:-1])[0, 1] == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize(
    "text",
    [
        "ENTER_NETWORK;1000\nLEAVE_NETWORK;2500",
        "Connection Event; Event Time (ms)\r\nENTER_NETWORK; 1000\r\n\r\nLEAVE_NETWORK; 2500\r\n",
        "\ufeffMy phone\nenter_network\t1000\nleave_network\t2500\n",
        "ENTER_NETWORK,1000\nLEAVE_NETWORK,2500",
        spell_connections([(1, True), (2.5, False)]),
    ],
)
def test_a_connection_trace_reads_alike_however_it_was_saved(write, text):
    assert read_connections(write("trace.csv", text))[0] == [(1, True), (2.5, False)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ENTER_NETWORK;5\nENTER_NETWORK;6", "line 2: ENTER_NETWORK comes twice"),
        ("ENTER_NETWORK;5\nLEAVE_NETWORK;4", "line 2: the time goes back"),
        ("ENTER_NETWORK;1,000\nLEAVE_NETWORK;2,500", "line 1: '1,000' is ambiguous"),
        ("ENTER_NETWORK;900\nLEAVE_NETWORK;2.500", "line 2: '2.500' is ambiguous"),
        ("ENTER_NETWORK;\nLEAVE_NETWORK;2500", "line 1: event_time_ms is empty"),
        ("ENTER;5", "line 1: 'ENTER' is no event"),
        ("ENTER_NETWORK;soon\nLEAVE_NETWORK;4", "line 1: event_time_ms is 'soon'"),
    ],
)
def test_a_wrong_connection_trace_is_refused_with_its_line(write, text, message):
    with pytest.raises(InputError, match=message):
        read_connections(write("trace.csv", text))
