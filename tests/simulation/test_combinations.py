"""Features that meet in one scenario, with values from arithmetic."""

import pytest

import watsapi

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
BOTH = pytest.mark.parametrize("make", [watsapi.simulate, watsapi.validate])
EDGE = {"name": "edge", "speed": 100}
CHAIN = [{"name": "x", "output": 1}, {"name": "y", "parents": ["x"]}]


def test_a_repair_does_not_revive_an_empty_battery(scenario):
    """At 1 W, 2.5 J last for the tasks of seconds 0, 1 and 2."""
    phone = {"name": "phone", "battery": 2.5, "idle_power": 1, "busy_power": 1}
    ticks = {"origin": "phone", "arrival": "periodic", "rate": 1, "count": 9, "flops": 1}
    failure = {"node": "phone", "at": 3, "until": 4}
    mixed = scenario(
        nodes=[phone, EDGE], failures=[failure], workload=ticks, scheduler__at="origin"
    )
    assert watsapi.simulate(mixed).tasks.status.tolist() == ["completed"] * 3 + ["origin_down"] * 6


def test_an_empty_battery_and_a_repair_among_moving_origins_end(scenario):
    weak = {"name": "weak", "battery": 2.5, "idle_power": 1, "busy_power": 1}
    town = scenario(
        sites=[{"name": "ap", "positions": [[0, 0], [40, 0]], "latency": 0, "bandwidth": 1e9}],
        links=[{"between": ["ap", "ap"], "bandwidth": 1e9}],
        radio={"access_points": "ap"},
        mobility={"model": "random-waypoint"},
        nodes=[weak, {"name": "other"}, EDGE | {"site": "ap"}],
        failures=[{"node": "weak", "at": 3, "until": 4}],
        scheduler__at="site",
        workload={"origin": ["weak", "other"], "arrival": "periodic", "rate": 1, "count": 20},
        workload__flops=1,
    )
    tasks = watsapi.simulate(town, timeout=60).tasks
    own = tasks[tasks.origin == "weak"]
    assert (own.status == "origin_down").tolist() == (own.arrival_s > 2.5).tolist()


@pytest.mark.parametrize("battery", [{}, {"battery": 1000}])
@pytest.mark.parametrize(("repair", "joules"), [({}, 1), ({"until": 500}, 1), ({"until": 91}, 10)])
def test_a_node_that_is_down_is_off(scenario, battery, repair, joules):
    dead = {"name": "dead", "speed": 1, "idle_power": 1, "busy_power": 2, **battery}
    mixed = scenario(
        nodes=[{"name": "ok", "speed": 1}, dead],
        failures=[{"node": "dead", "at": 1, **repair}],
        workload={"count": 1, "flops": 100},
    )
    assert watsapi.simulate(mixed).runs.energy_j[0] == pytest.approx(joules)


@pytest.mark.parametrize("battery", [None, 1000])
def test_a_battery_does_not_change_what_one_of_four_cores_draws(scenario, battery):
    power = {"nodes.idle_power": 1, "nodes.busy_power": 5, "nodes.battery": battery}
    one = scenario(nodes__count=1, nodes__cores=4, workload__count=1, **power)
    assert watsapi.simulate(one).runs.energy_j[0] == pytest.approx(1 + (5 - 1) / 4)


@pytest.mark.parametrize(("fails_at", "busy_s"), [(1, 1), (3.5, 3.5)])
def test_a_task_that_is_lost_during_its_overhead_pays_only_the_part_spent(
    scenario, fails_at, busy_s
):
    node = {"name": "n", "speed": 1, "overhead": 2, "idle_power": 1, "busy_power": 11}
    lost = scenario(nodes=[node], failures=[{"node": "n", "at": fails_at}], workload__count=2)
    run = watsapi.simulate(lost).runs.iloc[0]
    assert [run.utilization, run.energy_j] == pytest.approx([1, 11 * busy_s])


@BOTH
def test_a_scheduler_sends_nothing_from_a_node_that_is_down(scenario, make):
    headless = scenario(
        scheduler={"node": "n-1", "works": True},
        failures=[{"node": "n-1", "at": 0.5}],
        workload={"count": 3, "arrival": "periodic", "rate": 1, "flops": 0.05},
    )
    assert make(headless).tasks.status.tolist() == ["completed", "origin_down", "origin_down"]


def test_a_site_that_gave_its_workflow_up_lets_the_others_go_on(scenario):
    sites = [{"name": name, "latency": 0, "bandwidth": 1e9} for name in "ab"]
    split = scenario(
        sites=sites,
        links=[{"between": ["a", "b"], "latency": 0, "bandwidth": 1e9}],
        nodes=[{"name": f"at-{s}", "site": s} for s in "ab"] + [EDGE | {"site": "b"}],
        failures=[{"link": ["a", "b"], "at": 0}, {"node": "at-a", "at": 5}],
        scheduler__at="site",
        workload={"flops": 1000, "count": 1},
        workloads=[
            {"name": "cut-off", "origin": "at-a", "workflow": CHAIN},
            {"name": "near", "origin": "at-b"},
        ],
    )
    results = watsapi.simulate(split)
    assert len(results.tasks) == 3
    assert results.runs.completed[0] == 1
    assert results.runs.makespan_s[0] == pytest.approx(10)


@pytest.mark.parametrize("extra", [{"origin": "phone"}, {"workflow": CHAIN[:1]}])
def test_late_detection_holds_with_origins_and_workflows(scenario, extra):
    """The first worker dies at 0.5 s, which is noticed 3 s later. The second then takes 1 s."""
    nodes = [{"name": "n", "count": 2, "speed": 1}, *[{"name": "phone"}] * ("origin" in extra)]
    late = scenario(
        nodes=nodes,
        failures=[{"node": "n-1", "at": 0.5}],
        scheduler={"notice_after": 3, "resubmit": 1},
        workload={"count": 1, "flops": 1, **extra},
    )
    assert watsapi.simulate(late).runs.makespan_s[0] == pytest.approx(0.5 + 3 + 1)


def test_a_round_that_waits_for_a_dead_workers_file_ends_once_that_is_noticed(scenario):
    """x ends at 1 s, and its worker dies while the 100 s file is on its way to y."""
    chain = [{"name": "x", "output": 100}, CHAIN[1]]
    late = scenario(
        sites__bandwidth=1,
        failures=[{"node": "n-1", "at": 2}],
        scheduler={"notice_after": 3, "dispatch": "rounds"},
        workload={"count": 1, "flops": 1, "workflow": chain},
    )
    tasks = watsapi.simulate(late, timeout=20).tasks
    assert tasks.status.tolist() == ["completed", "input_lost"]
    assert tasks.end_s.tolist() == pytest.approx([1, 2 + 3])


@pytest.mark.parametrize("origin", [None, "phone"])
@pytest.mark.parametrize(("sees_workers", "second_start"), [(True, 2), (False, 4)])
def test_seeing_workers_is_an_option_of_its_own(scenario, origin, sees_workers, second_start):
    """A task holds all the RAM. It computes for 2 s, and its result takes 2 s more."""
    node = {"name": "n", "speed": 1, "resources": {"ram": 1}}
    held = scenario(
        sites__bandwidth=1,
        nodes=[node, *[{"name": "phone"}] * bool(origin)],
        scheduler={"load_reports": "instant", "sees_workers": sees_workers},
        workload={"count": 2, "flops": 2, "output": 2, "needs": {"ram": 1}, "origin": origin},
    )
    assert watsapi.simulate(held).tasks.start_s[1] == pytest.approx(second_start)


@pytest.mark.parametrize("policy", ["round-robin", "heft"])
def test_a_worker_that_is_away_keeps_a_workflows_task_and_files(scenario, write, policy):
    write("away.csv", "LEAVE_NETWORK;500\nENTER_NETWORK;5000\n")
    node = {"name": "n", "speed": 1, "connections": "away.csv", "works_offline": True}
    away = scenario(nodes=[node], workload__count=1, workload__workflow=CHAIN)
    done = watsapi.simulate(away, policy=policy).tasks.query("status == 'completed'")
    assert done.start_s.tolist() == pytest.approx([0, 5], abs=0.01)


@pytest.mark.parametrize(("ram", "makespan"), [(1, 1), (2, 2), (4, 4)])
def test_a_planner_counts_on_as_many_tasks_at_once_as_their_needs_allow(scenario, ram, makespan):
    node = {"name": "n", "speed": 1, "cores": 4, "resources": {"ram": 4}}
    four = {"count": 1, "flops": 1, "workflow": [{"name": name} for name in "abcd"]}
    mixed = scenario(nodes=[node], workload=four | {"needs": {"ram": ram}})
    run = watsapi.simulate(mixed, policy="heft").runs.iloc[0]
    assert [run.planned_makespan_s, run.makespan_s] == pytest.approx([makespan, makespan])


@BOTH
def test_tasks_with_and_without_origins_share_the_workers(scenario, make):
    mixed = scenario(
        nodes=[{"name": "phone"}, {"name": "edge", "speed": 5}],
        workload={"count": 2, "flops": 1},
        workloads=[{"name": "own", "origin": "phone"}, {"name": "central"}],
    )
    results = make(mixed)
    assert results.tasks.status.tolist() == ["completed"] * 4
    assert results.tasks.groupby("application").origin.nunique().own == 1
    assert results.runs.makespan_s[0] >= 4 / 5 - 1e-9
    if make is watsapi.simulate:
        assert results.runs.makespan_s[0] == pytest.approx(4 / 5)


@pytest.mark.parametrize("policy", ["heft", "earliest-finish"])
def test_a_task_that_is_sent_ahead_holds_nothing_before_its_parents_are_done(scenario, policy):
    chain = {"count": 1, "flops": 1, "workflow": {"shape": "chain", "layers": 4}}
    node = {"name": "n", "speed": 1, "resources": {"ram": 4}}
    held = scenario(nodes=[node], workload=chain | {"needs": {"ram": 1}})
    run = watsapi.simulate(held, policy=policy).runs.iloc[0]
    assert run.resource_utilization == pytest.approx(1 / 4)
