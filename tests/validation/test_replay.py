import pytest

import watsapi
from watsapi.platforms.connections import spell_connections


@pytest.fixture
def phone(scenario, write):
    """Three tasks of 0.4 s on a device that is away from 0.6 s to 1.5 s."""
    write("trace.csv", spell_connections([(0, True), (0.6, False), (1.5, True)]))

    def phone(**changes):
        nodes = [{"name": "n", "speed": 2.5, "connections": "trace.csv"}]
        return scenario(nodes=nodes, sites__bandwidth="1GBps", workload__count=3, **changes)

    return phone


def test_a_replayed_departure_loses_what_a_simulated_one_does(phone):
    real = watsapi.validate(phone(scheduler__resubmit=1))
    statuses = ["completed", "left_running", "completed", "left_queued", "completed"]
    assert real.tasks.status.tolist() == statuses
    assert watsapi.simulate(phone(scheduler__resubmit=1)).tasks.status.tolist() == statuses
    assert real.runs.loc[0, ["status", "devices"]].tolist() == ["completed", "replayed"]
    assert any(note.startswith("Replayed") for note in real.manifest["notes"])


def test_a_device_that_works_offline_returns_its_results_when_it_is_back(phone):
    tasks = watsapi.validate(phone(nodes__works_offline=True)).tasks
    assert (tasks.return_s >= 1.5).tolist() == [False, True, True]
    assert (tasks.finish_s < 1.5).all()


def test_a_modelled_battery_runs_empty_on_real_work(phone):
    weak = phone(
        nodes__connections=None, nodes__battery=6, nodes__idle_power=0, nodes__busy_power=10
    )
    real = watsapi.validate(weak)
    assert real.tasks.status.tolist() == ["completed", "depleted_running", "depleted_queued"]
    assert real.runs.energy_j[0] == pytest.approx(6)


def test_moving_devices_take_the_same_tracks_on_real_nodes():
    quick = {"workload.count": 40, "workload.flops": "5Mf", "mobility.speed": [30, 50]}
    options = {"policy": "stay-aware", "workers": 4, "repetitions": 1, "set": quick}
    simulated, real = (
        run("dew-walk", **options).devices.query("event == 'left'").head(3)
        for run in (watsapi.simulate, watsapi.validate)
    )
    assert real.worker.tolist() == simulated.worker.tolist() != []
    assert (real.time_s.to_numpy() >= simulated.time_s.to_numpy()).all()
