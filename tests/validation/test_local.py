"""Runs over real SSH on the embedded testbed. Only lower bounds are put on measured times."""

import ast
import socket
from pathlib import Path

import numpy as np
import paramiko
import pytest

import watsapi
from watsapi import InputError, RunError
from watsapi.platforms.topology import Route
from watsapi.validation.local.lag import is_overloaded
from watsapi.validation.local.relay import LinkBookings
from watsapi.validation.local.sshd import LoopbackServer
from watsapi.validation.remote import PUSHED
from watsapi.workloads.payloads import OtsuPayloads

QUICK = {"nodes__speed": 100}
TIMES = ["arrival_s", "dispatch_s", "delivered_s", "start_s", "finish_s", "return_s"]
BY_CHANCE = """\
from watsapi import Policy

class Chooses(Policy):
    def choose(self, task, workers):
        return workers[(task.id + self.rng.randrange(5)) % len(workers)]

class Plans(Policy):
    def schedule(self, pending, workers):
        self.rng.shuffle(pending)
        for task in pending:
            yield task, self.rng.choice(workers)

class Breaks(Policy):
    def choose(self, task, workers):
        return workers[99]
"""


def test_one_policy_file_makes_the_same_assignments_in_both_shells(scenario, write):
    write("p.py", BY_CHANCE)
    both = scenario(
        **QUICK,
        nodes__count=3,
        workload__count=15,
        scheduler__overhead=1000,
        sweep={
            "policy": ["p.py:Chooses", "p.py:Plans"],
            "scheduler.dispatch": ["eager", "rounds"],
            "repetitions": 2,
        },
    )
    simulated, real = watsapi.simulate(both), watsapi.validate(both)
    assert real.tasks.worker.tolist() == simulated.tasks.worker.tolist()
    assert real.tasks.dtypes.equals(simulated.tasks.dtypes)
    assert list(real.runs) == list(simulated.runs)
    assert set(real.runs.source) == {"emulated"}
    assert real.runs.makespan_s.max() < 1000, "overheads are measured, never slept"
    assert (real.tasks[TIMES].diff(axis="columns").iloc[:, 1:] >= 0).all(axis=None)


def test_nodes_and_links_are_held_to_their_stated_figures(scenario):
    slow = scenario(
        nodes=[{"name": "n", "speed": 10}],
        sites__latency="30ms",
        sites__bandwidth="1MBps",
        workload={"count": 2, "flops": 1, "input": "50kB", "arrival": "periodic", "rate": 2},
    )
    tasks = watsapi.validate(slow).tasks
    assert (tasks.dispatch_s >= [0, 0.5]).all()
    assert (tasks.finish_s - tasks.start_s >= 0.1).all()
    assert (tasks.return_s - tasks.dispatch_s >= 2 * 0.03 + 0.05 + 0.1).all()


def test_flows_that_meet_on_an_emulated_link_take_turns():
    traffic = LinkBookings()
    first, second = (Route(0, {"shared": 100, own: 1000}) for own in "ab")
    assert [traffic.book(first, 100, 5), traffic.book(second, 100, 5)] == [6, 7]
    assert traffic.book(first, 100, 20) == 21


def test_several_schedulers_and_one_that_works_run_for_real(scenario):
    both = [{"node": "n-1", "works": True}, {"name": "other", "workers": ["n-2"]}]
    shared = scenario(**QUICK, schedulers=both, nodes__cores=2, workload__count=8)
    columns = ["scheduler", "worker", "status"]
    assert watsapi.validate(shared).tasks[columns].equals(watsapi.simulate(shared).tasks[columns])


@pytest.mark.filterwarnings("ignore:The real work took longer")
def test_otsu_frames_come_back_as_masks_of_a_bit_per_pixel(scenario, tmp_path):
    otsu = scenario(**QUICK, nodes__count=1, workload__kernel="otsu", workload__keep_outputs=True)
    tasks = watsapi.validate(otsu, out=tmp_path / "out").tasks
    assert set(zip(tasks.input_bytes, tasks.output_bytes, strict=True)) == {(172_800, 21_600)}
    assert len({path.read_bytes() for path in tmp_path.glob("out/outputs/run-0/*")}) == 4


@pytest.mark.filterwarnings("ignore:The real work took longer")
def test_a_mask_that_differs_from_scikit_images_fails_the_run(scenario, monkeypatch):
    monkeypatch.setattr(OtsuPayloads, "expected", lambda self, task: bytes(21_600))
    with pytest.raises(RunError, match="n-1: its mask for task 0 differs"):
        watsapi.validate(scenario(**QUICK, nodes__count=1, workload__kernel="otsu"))


def test_a_policys_exception_on_a_node_shows_its_own_traceback(scenario, write):
    write("p.py", BY_CHANCE)
    with pytest.raises(RunError, match=r'p\.py", line 15, in choose\n +return workers\[99\]'):
        watsapi.validate(scenario(**QUICK, scheduler__policy="p.py:Breaks"))


def test_a_class_whose_source_is_lost_cannot_be_pushed(scenario):
    made = {"Policy": watsapi.Policy}
    exec("class Inner(Policy):\n def choose(self, task, workers): return workers[0]", made)
    with pytest.raises(InputError, match="Move it to a file of its own"):
        watsapi.validate(scenario(), policy=made["Inner"])


def test_a_seed_with_no_arrivals_is_a_run_on_nodes_too(scenario):
    never = scenario(workload={"arrival": "poisson", "rate": 1e-9, "duration": 1, "flops": 1})
    assert watsapi.validate(never).runs[["status", "tasks"]].to_numpy().tolist() == [
        ["completed", 0]
    ]


def test_the_embedded_server_refuses_any_other_key():
    server = LoopbackServer()
    stranger = paramiko.Transport(socket.create_connection(("127.0.0.1", server.port)))
    with stranger, pytest.raises(paramiko.AuthenticationException):
        stranger.connect(username="watsapi", pkey=paramiko.ECDSAKey.generate())
    server.close()


def test_pushed_code_parses_on_the_oldest_python_that_runs_it():
    package = Path(watsapi.__file__).parent
    for path in (path for pattern in PUSHED for path in package.glob(pattern)):
        schedules = path.parent.name in ("policies", "devices", "trained", "fog")
        schedules |= "core" in path.parts[-3:] and path.stem not in (
            "containers",
            "functions",
            "node_queue",
            "power",
            "staging",
        )
        schedules |= path.stem in (
            "scheduling",
            "connections",
            "carrying",
            "orders",
            "policies",
            "smoke_run",
        )
        assert ast.parse(path.read_text(), feature_version=(3, 7 if schedules else 5)).body


def test_a_policy_is_told_the_timed_flops_of_a_kernel_that_states_none(scenario, write):
    write("nap.py", "import time\ndef run(data):\n    time.sleep(len(data) / 100)\n    return data")
    write("naps/a", "x" * 2)
    write("naps/b", "x" * 20)
    unknown = scenario(workload={"kernel": "nap.py:run", "inputs": "naps"})
    short, long = watsapi.validate(unknown, policy="earliest-finish").tasks.flops
    assert 0.02 <= short < 0.2 <= long < 10, "seconds on the first node, at 1 flop/s"


@pytest.mark.parametrize(("size", "is_late"), [(0, True), (500, False)])
def test_deliveries_that_their_bytes_do_not_explain_mean_an_overloaded_machine(size, is_late):
    times = {"dispatch_s": [0, 0], "delivered_s": [0.5, 1], "return_s": [2, 2]}
    attempts = {k: np.array(v) for k, v in (times | {"input_bytes": [size] * 2}).items()}
    assert is_overloaded(attempts, [Route(0, {"wire": 1000})]) == is_late
