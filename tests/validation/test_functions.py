"""Containers as processes on real nodes."""

from pathlib import Path

import pytest

import watsapi

approx = pytest.approx
pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
NODE = {"name": "n", "speed": 10, "cores": 2}
KERNEL = """
import os

def setup():
    with open({tally!r}, "a") as file:
        print(os.getpid(), file=file)

def work(data):
    return str(os.getpid()).encode()
"""


@pytest.fixture
def calls(scenario, write):
    def calls(times, container, work=(), **changes):
        write("calls.csv", "\n".join(["arrival_s", *map(str, times)]))
        workload = {"name": "f", "trace": "calls.csv", "flops": 3, "container": container}
        return scenario(nodes=[NODE], workload=workload | dict(work), **changes)

    return calls


def test_the_same_tasks_are_cold_and_take_as_long(calls):
    """The image takes 0.5 s. The third call comes while the first container is busy."""
    site = {"name": "here", "latency": 0.002, "bandwidth": 1e6}
    container = {"image": 5e5, "start": 0.8, "keep_alive": 1}
    own = calls([0, 2, 2.1, 3.6, 5.6], container, sites=[site])
    model, real = watsapi.simulate(own), watsapi.validate(own)
    assert list(real.tasks.cold) == list(model.tasks.cold) == [True, False, True, False, True]
    assert list(real.containers.ended_by) == list(model.containers.ended_by)
    assert real.tasks.pull_s[0] == approx(0.5, abs=0.25)
    assert real.runs.mean_response_s[0] == approx(model.runs.mean_response_s[0], rel=0.25)


def test_each_container_is_a_fresh_process_and_none_stays(calls, write, lab, tmp_path):
    tally = tmp_path / "tally"
    work = {
        "kernel": f"{write('k.py', KERNEL.format(tally=str(tally)))}:work",
        "keep_outputs": True,
    }
    nodes = lab.inventory(lab.openssh().ssh, names=["boss", "n"])
    own = calls([0, 2, 5], {"image": 1e6, "keep_alive": 2.4}, work)
    real = watsapi.validate(own, testbed=nodes)
    first, second, third = (path.read_text() for path in sorted(real.folder.glob("outputs/*/*")))
    assert first == second != third
    assert {first, third} <= set(tally.read_text().split())
    lab.assert_nodes_are_clean()
    assert not any(Path("/proc", pid).exists() for pid in (first, third))


def test_an_autoscaler_runs_on_nodes_and_a_failure_takes_its_containers(calls):
    failures = [{"node": "n", "at": 1.8, "until": 2}]
    own = calls([1.2, 3.4], {"start": 0.6}, failures=failures, scheduler={"policy": "hpa"})
    model, real = watsapi.simulate(own), watsapi.validate(own)
    assert list(real.tasks.cold) == list(model.tasks.cold) == [False, False]
    assert list(real.containers.end_s) == approx(list(model.containers.end_s), abs=0.3)


@pytest.mark.parametrize(
    ("failure", "first"),
    [
        ({"link": ["edge", "cloud"], "at": 0.1}, "refused"),
        ({"link": ["edge", "cloud"], "at": 1}, "refused"),
        ({"node": "n", "at": 1}, "worker_died"),
    ],
    ids=["a link before it", "a link during it", "its node"],
)
def test_a_failure_cuts_a_pull_and_the_next_call_pulls_again(calls, failure, first):
    """The first call's pull would last from 0.5 to 1.5 s."""
    sites = [{"name": name, "latency": 0.001, "bandwidth": 1e8} for name in ("edge", "cloud")]
    own = calls(
        [0.5, 2.5],
        {"image": 1e6},
        sites=sites,
        links=[{"between": ["edge", "cloud"], "latency": 0.001, "bandwidth": 1e6}],
        nodes__site="edge",
        scheduler={"site": "edge"},
        registry={"site": "cloud"},
        failures=[failure | {"until": 2}],
    )
    for results in watsapi.simulate(own), watsapi.validate(own):
        assert list(results.tasks.status) == [first, "completed"]
        assert list(results.containers.pulled_bytes) == [0, 1e6]
        assert results.tasks.pull_s[1] == approx(1, abs=0.4)
