"""Origins that decide and send for themselves, over SSH."""

import pytest

import watsapi

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
TOWN = """
sites = [{ name = "ap", positions = [[0, 0], [100, 0]], latency = "2ms", bandwidth = "1Gbps" }]
links = [{ between = ["ap", "ap"], latency = "20ms", bandwidth = "1Gbps" }]
radio = { access_points = "ap", range = 60, levels = [{ signal = -50, bandwidth = "80Mbps" }] }
mobility = { model = "tracks", file = "walks.csv" }
nodes = [
  { name = "phone", count = 2, speed = 5, battery = 100, idle_power = 1, busy_power = 2 },
  { name = "edge", site = "ap", tier = "edge", speed = 10, cores = 2 },
]
scheduler = { at = "origin", policy = "nearest-edge" }
workload = { origin = "phone", trace = "tasks.csv", input = "10kB" }
"""


@pytest.fixture
def town(write):
    """The first phone changes access points at 0.75 s, while its second task is under way."""
    write("walks.csv", "device,time_s,x,y\na,0,0,0\na,1.5,100,0\nb,0,100,0\n")
    write("tasks.csv", "arrival_s,flops,origin\n0,1,1\n0.1,1,2\n0.3,9,1\n1.2,1,1\n")
    return write("town.toml", TOWN)


@pytest.mark.parametrize(
    "changes",
    [
        {"radio.hand_over": "lose"},
        {"scheduler.at": "site"},
        {"scheduler.at": "centre", "scheduler.site": "ap-2"},
        {"scheduler.policy": "local-only"},
    ],
    ids=str,
)
def test_nodes_make_the_decisions_and_hand_overs_of_the_simulation(town, changes):
    if changes.get("scheduler.at") == "site":
        changes = changes | {"nodes.phone.battery": None}
    simulated, real = (run(town, set=changes) for run in (watsapi.simulate, watsapi.validate))
    columns = ["origin", "scheduler", "worker", "status", "tier"]
    assert real.tasks[columns].equals(simulated.tasks[columns])
    assert (real.tasks.end_s > simulated.tasks.end_s - 0.03).all()
    assert real.runs.hand_overs[0] == 1


def test_calibration_keeps_the_origins_and_finds_their_speed(town):
    calibrated = watsapi.calibrate(town, repetitions=1, set={"workload.flops": 1})
    assert calibrated.scheduler.at == "origin"
    assert calibrated.nodes[0].speeds == pytest.approx([5, 5], rel=0.1)
    [run] = watsapi.simulate(calibrated).runs.itertuples()
    assert run.completed == 4
    assert "offloading" in calibrated.calibration.kinds
    assert run.makespan_s_low < run.makespan_s_high


def test_the_emulated_radio_follows_the_users_function_and_stalls_out_of_range(town, write):
    """Half of the input is sent by 0.5 s, and the rest from 1 s on, at half that rate."""
    write(
        "walks.csv",
        "device,time_s,x,y\na,0.5,1,0\na,0.501,1,99\na,0.999,1,99\na,1,2,0\nb,0,100,0\n",
    )
    write("tasks.csv", "arrival_s,flops,origin,input_bytes\n0,0.1,1,4e5\n")
    write("own.py", "def rate(link):\n    return 4e5 / min(link.distance, 2)\n")
    for run in watsapi.simulate, watsapi.validate:
        tasks = run(town, set={"radio.model": "own.py:rate"}).tasks
        assert tasks.delivered_s[0] == pytest.approx(2, abs=0.2)


def test_the_emulated_network_goes_round_a_failed_link(scenario):
    sites = [{"name": name, "latency": 0, "bandwidth": 1e8} for name in "abc"]
    links = [
        {"between": list(ends), "latency": latency, "bandwidth": 1e8}
        for ends, latency in [("ac", 0.01), ("ab", 0.1), ("bc", 0.1)]
    ]
    work = {"count": 3, "arrival": "periodic", "rate": 2, "flops": 0.01, "input": 5000}
    keys = {"nodes": [{"name": "n", "site": "c", "speed": 1}], "scheduler__site": "a"}
    keys |= {"failures": [{"link": ["a", "c"], "at": 0.3}], "platform__reroute_after": 0.5}
    tasks = watsapi.validate(scenario(sites=sites, links=links, workload=work, **keys)).tasks
    assert tasks.delivered_s.tolist() == pytest.approx([0.01, 1.0, 1.2], abs=0.1)
