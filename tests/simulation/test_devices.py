import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import watsapi
from watsapi import InputError, Policy
from watsapi.core.contracts.task import DEVICE_LOSSES
from watsapi.platforms.connections import spell_connections

KIB = 1024
ON_BATTERY = {"battery": "100J", "idle_power": "1W", "busy_power": "10W"}


def node(**keys):
    return [{"name": "n", "speed": 1} | keys]


def trace(write, *times, name="trace.csv"):
    """Write a trace that joins at the first of the times, leaves at the next, and so on."""
    write(name, spell_connections((time, index % 2 == 0) for index, time in enumerate(times)))
    return name


def test_a_battery_drains_at_idle_and_busy_power_and_dies_on_time(scenario, write):
    write("tasks.csv", "arrival_s,flops\n20,5\n30,5\n30,5")
    results = watsapi.simulate(scenario(nodes=node(**ON_BATTERY), workload={"trace": "tasks.csv"}))
    # 20 J idle, 50 J busy, 5 J idle, and the last 25 J take 2.5 s.
    assert results.tasks.status.tolist() == ["completed", "depleted_running", "depleted_queued"]
    assert results.tasks.end_s.tolist() == pytest.approx([25, 32.5, 32.5])
    assert results.runs.loc[0, ["energy_j", "lost_to_battery"]].tolist() == pytest.approx([100, 2])


def test_a_measured_curve_is_entered_at_the_current_charge(scenario, write):
    write("idle.csv", "time_s,charge\n0,1\n100,0.5\n110,0")
    write("busy.csv", "time_s,charge\n0,1\n1,0.5\n51,0")
    write("tasks.csv", "arrival_s,flops\n50,100")
    curves = node(battery=1, idle_curve="idle.csv", busy_curve="busy.csv")
    results = watsapi.simulate(scenario(nodes=curves, workload={"trace": "tasks.csv"}))
    assert results.tasks.end_s[0] == pytest.approx(50 + 0.5 + 50)


def test_a_policy_sees_the_charge_of_the_last_whole_percent(scenario, write):
    class Reader(Policy):
        def choose(self, task, workers):
            return workers[0] if workers[0].battery == pytest.approx(0.98) else None

    write("tasks.csv", "arrival_s,flops\n2.5,1")
    idle = scenario(nodes=node(**ON_BATTERY), workload={"trace": "tasks.csv"})
    assert watsapi.simulate(idle, policy=Reader).tasks.dispatch_s[0] == 2.5


def test_energy_on_mains_goes_from_idle_to_busy_power(scenario):
    powered = scenario(nodes=node(count=2, idle_power=2, busy_power=10), workload__count=3)
    run = watsapi.simulate(powered).runs.loc[0]
    assert (run.energy_j, run.utilization) == pytest.approx((3 * 10 + 1 * 2, 3 / 4))
    assert (run.giga_ops, run.gips) == pytest.approx((3e-9, 1.5e-9), abs=0)


def test_background_load_slows_a_task_step_by_step(scenario, write):
    write("load.csv", "time_s,load\n1,0.5\n3,1\n10,0.75")
    loaded = scenario(nodes=node(background="load.csv"), workload={"count": 1, "flops": 3})
    assert watsapi.simulate(loaded).tasks.finish_s[0] == pytest.approx(14)


@pytest.mark.parametrize(
    ("signal", "kib", "seconds", "joules"),
    [(-50, 10, 0.125, 0.0999), (-85, 50, 1.125, 0.1665), (-90, 200, 7.8, 2.5308)],
)
def test_a_radio_takes_the_measured_time_and_energy(scenario, signal, kib, seconds, joules):
    phone = node(signal=signal, battery=100, idle_power=0, busy_power=0)
    results = watsapi.simulate(scenario(nodes=phone, workload__count=1, workload__input=kib * KIB))
    assert results.tasks.delivered_s[0] == pytest.approx(seconds, rel=1e-5)
    assert results.runs.energy_j[0] == pytest.approx(joules, rel=1e-5)


@pytest.mark.parametrize(("shared", "seconds"), [(False, 0.125), (True, 0.25)])
def test_devices_share_the_air_only_if_the_access_point_is_shared(scenario, shared, seconds):
    two = scenario(radio={"shared": shared}, workload__count=2, workload__input=10 * KIB)
    assert watsapi.simulate(two).tasks.delivered_s.tolist() == pytest.approx([seconds] * 2)


def test_opposite_transfers_share_a_radio(scenario):
    sizes = {"count": 2, "flops": 1e-6, "input": 10 * KIB, "output": 10 * KIB}
    tasks = watsapi.simulate(scenario(nodes=node(signal=-50), workload=sizes)).tasks
    assert tasks.return_s.tolist() == pytest.approx([0.375, 0.5], abs=1e-4)


@pytest.fixture
def leaving(scenario, write):
    """Inputs take 1 s, tasks 2 s and results 2 s, and the device is away from 3.5 s to 20 s."""

    def leaving(*times, **changes):
        phone = node(connections=trace(write, *times or (0, 3.5, 20)))
        work = {"count": 4, "flops": 2, "input": 1, "output": 2}
        return scenario(nodes=phone, sites__bandwidth=1, workload=work, **changes)

    return leaving


def test_leaving_loses_each_task_with_the_status_of_its_phase(leaving):
    results = watsapi.simulate(leaving())
    phases = ["in_flight", "running", "queued", "in_flight"]
    assert results.tasks.status.tolist() == [f"left_{phase}" for phase in phases]
    assert results.tasks.start_s.notna().tolist() == [True, True, False, False]
    assert results.tasks.finish_s.notna().tolist() == [True, False, False, False]
    assert results.runs.loc[0, ["lost_to_departure", "completion_rate"]].tolist() == [4, 0]


def test_resubmitted_tasks_wait_for_the_device_to_return(leaving):
    tasks = watsapi.simulate(leaving(scheduler__resubmit=1)).tasks
    assert tasks[tasks.attempt == 1].return_s.tolist() == pytest.approx([25, 27, 29, 31])


def test_a_device_that_works_offline_delivers_on_its_return(leaving):
    tasks = watsapi.simulate(leaving(nodes__works_offline=True)).tasks
    assert tasks.finish_s[:3].tolist() == pytest.approx([3, 5, 7])
    assert tasks.return_s[:3].tolist() == pytest.approx([22, 24, 26])
    assert tasks.status[3] == "left_in_flight"


def test_work_offline_is_lost_if_the_device_never_returns(leaving):
    tasks = watsapi.simulate(leaving(0, 3.5, nodes__works_offline=True)).tasks
    assert tasks.status.str.startswith("left").all()


def test_tasks_wait_for_the_first_device_and_are_unscheduled_after_the_last(scenario, write):
    write("tasks.csv", "arrival_s,flops\n0,1\n9000,1")
    late = scenario(
        nodes=node(connections=trace(write, 8000, 8500)), workload={"trace": "tasks.csv"}
    )
    tasks = watsapi.simulate(late).tasks
    assert (tasks.return_s[0], tasks.status[1]) == (8001, "unscheduled")


def test_a_policy_that_never_chooses_does_not_keep_moving_devices_going_for_ever(scenario):
    class Never(Policy):
        def choose(self, task, workers):
            return None

    walking = scenario(mobility={"model": "random-waypoint"})
    assert set(watsapi.simulate(walking, policy=Never).tasks.status) == {"unscheduled"}


def test_saved_traces_replay_the_same_connections_whatever_the_policy(tmp_path):
    options = {"repetitions": 1, "set": {"workload.count": 300, "mobility.speed": [3, 5]}}
    moved = watsapi.simulate("dew-walk", policy=["random", "bpa"], out=tmp_path, **options)
    options["set"]["nodes.connections"] = tmp_path / "connections/run-0"
    replayed = watsapi.simulate("dew-walk", policy="bpa", **options)

    def departures(results, run):
        rows = results.devices.query("run_id == @run and event == 'left' and time_s < 10")
        return rows.worker.tolist(), rows.time_s.tolist()

    workers, times = departures(moved, 0)
    assert len(workers) > 5
    assert departures(moved, 1) == (workers, times)
    assert departures(replayed, 0) == (workers, pytest.approx(times, abs=1e-3))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"nodes": node(device="lg-l8")}, "nodes.0.device: .* 'lg-l9'"),
        ({"nodes": node(battery="5Wh")}, "nodes.0.idle_power: a battery needs it"),
        ({"nodes": node(**ON_BATTERY, charge=80)}, "nodes.0.charge: .* equal to 1"),
        ({"mobility": {"model": "randomwalk"}}, "mobility.model: .* 'random-walk'"),
    ],
)
def test_a_wrong_device_is_refused_with_its_key(scenario, changes, message):
    with pytest.raises(InputError, match=message):
        watsapi.simulate(scenario(**changes))


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(
    gaps=st.lists(st.sampled_from([0, 0.125, 0.5, 1, 3]), min_size=1, max_size=12),
    joules=st.sampled_from([0.3, 5, 40, 1000]),
    policy=st.sampled_from(["random", "relbpa", "stay-aware", "min-min", "edf"]),
    dispatch=st.sampled_from(["eager", "rounds"]),
    model=st.sampled_from(["CM02", "pipelined"]),
    offline=st.booleans(),
    resubmit=st.integers(0, 2),
    latency=st.sampled_from([0, 0.125]),
    seed=st.integers(0, 99),
)
def test_under_any_churn_every_task_ends_once_and_charge_never_rises(
    scenario, write, gaps, joules, policy, dispatch, model, offline, resubmit, latency, seed
):
    phone = {"speed": 1, "battery": joules, "idle_power": 0.1, "busy_power": 2}
    phone["works_offline"] = offline
    churning = scenario(
        nodes=[
            phone | {"name": "traced", "cores": 2, "connections": trace(write, *np.cumsum(gaps))},
            phone | {"name": "walking", "count": 2},
        ],
        mobility={"model": "random-walk", "speed": [10, 40]},
        scheduler={"policy": policy, "dispatch": dispatch, "resubmit": resubmit},
        workload={"count": 25, "flops": 0.5, "input": 10 * KIB, "output": 10 * KIB},
        workload__arrival="periodic",
        workload__rate=8,
        sites__latency=latency,
        platform__network_model=model,
        failures=[{"node": "walking-2", "at": 2.0}],
    )
    results = watsapi.simulate(churning, seed=seed)
    tasks, devices = results.tasks, results.devices
    by_task = tasks.groupby("task")
    assert list(by_task.groups) == list(range(25))
    assert (tasks.attempt == by_task.cumcount()).all()
    retried = tasks.attempt < by_task.attempt.transform("max")
    assert (
        retried == tasks.status.isin([*DEVICE_LOSSES, "worker_died"]) & (tasks.attempt < resubmit)
    ).all()
    times = tasks[["dispatch_s", "delivered_s", "start_s", "finish_s", "end_s"]].ffill(axis=1)
    assert not (times.diff(axis=1) < -1e-9).any(axis=None)
    assert not (devices.groupby("worker").charge.diff() > 0).any()
    # A pipelined result has left its device a latency before it is back.
    flight = latency * (model == "pipelined") + 1e-9
    for done in tasks[tasks.status == "completed"].itertuples():
        before = devices[
            (devices.worker == done.worker) & (devices.time_s < done.return_s - flight)
        ]
        assert before[before.event != "charge"].event.iloc[-1] == "joined"


@pytest.mark.parametrize(("wire", "seconds"), [(1e9, 2.5), (1024 * 50, 20)])
def test_a_large_input_goes_at_the_bulk_rate_unless_the_wire_is_slower(scenario, wire, seconds):
    phone = {"name": "phone", "speed": 1, "signal": -50}
    stated = scenario(nodes=[phone], sites__bandwidth=wire, workload__input="1000KiB")
    assert watsapi.simulate(stated).tasks.delivered_s[0] == pytest.approx(seconds, rel=1e-4)
