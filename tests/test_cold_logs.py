"""Calibration finds a container's start and keep-alive, in logs and on a testbed."""

from math import inf, isnan

import pandas as pd
import pytest

import watsapi
from watsapi import InputError
from watsapi.analysis.cold_starts import fit_keep_alive, fit_start
from watsapi.core.functions import Function, Room

approx = pytest.approx
pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
F = Function("f", 0, 2.0, 0.0, 1, 600.0)
LAB = """
sites = [{ name = "lab", latency = 0, bandwidth = "1Gbps" }]
nodes = [{ name = "n", site = "lab", cores = 8, speed = "1Gf" }]
workload = { name = "f", trace = "calls.csv", flops = "1Gf", container = { start = 9 } }
"""
TRUE = {"workload.container": {"start": 2, "keep_alive": 10}}
# With a start of 2 s and a second's work, a container idles for 8, 12, 3, 27, 6, 30, 1 and 40 s.
ARRIVALS = [0, 11, 24, 30, 58, 67, 98, 102, 143]
COLD = [True, False, True, False, True, False, True, False, True]
SCALING = """
from watsapi import Policy
class Mine(Policy):
    def choose(self, task, workers):
        self.set_containers("f", workers[0], 1)
        return workers[0]
"""


def log_of(arrivals=ARRIVALS, cold=COLD):
    ends = [time + 1 + 2 * is_cold for time, is_cold in zip(arrivals, cold, strict=True)]
    return pd.DataFrame({"arrival_s": arrivals, "end_s": ends, "cold": cold})


@pytest.fixture
def lab(write):
    write("calls.csv", "\n".join(["arrival_s", *map(str, ARRIVALS)]))
    return write("lab.toml", LAB)


@pytest.fixture
def imported(lab, tmp_path):
    def imported(log, policy="round-robin", **columns):
        log.rename(columns={"end_s": "finish_s"}).to_csv(tmp_path / "log.csv", index=False)
        options = {"out": tmp_path / "real", "columns": columns, "overwrite": True}
        return watsapi.import_log(tmp_path / "log.csv", scenario=lab, policy=policy, **options)

    return imported


def calibrated(lab, results):
    found = watsapi.calibrate(lab, results=results, out=lab.with_name("found.toml"))
    return found, lab.with_name("found.toml").read_text()


def test_the_keep_alive_lies_between_the_longest_warm_and_the_shortest_cold_idle_time():
    found = fit_keep_alive(log_of(), [F])
    assert (found.least, found.seconds, found.most) == approx((8, 10, 12), rel=2e-3)
    assert (found.replayed, found.agreed, found.unexplained) == (5, 5, 0)
    assert fit_start(log_of(), F) == approx(2)


def test_a_log_that_bounds_one_side_moves_the_stated_keep_alive_into_its_range():
    warm, cold = log_of([0, 11], [True, False]), log_of([0, 11], [True, True])
    assert fit_keep_alive(warm, [F])[:3] == approx((600, 8, inf), rel=2e-3)
    assert fit_keep_alive(warm, [F._replace(keep_alive=1)]).seconds == approx(8, rel=2e-3)
    assert fit_keep_alive(cold, [F])[:3] == approx((8, 0, 8), rel=2e-3)
    assert isnan(fit_start(cold, F))


def test_a_container_from_before_the_log_is_no_cold_start():
    found = fit_keep_alive(log_of()[1:], [F._replace(start=0)])
    assert (found.least, found.most, found.unexplained) == approx((6, 12, 1), rel=2e-3)


def test_an_eviction_is_not_taken_for_a_short_keep_alive():
    calls = log_of([0, 4, 8, 20, 40], [True, True, True, False, True])
    calls = calls.assign(function=list("fgfff"), host="n")
    both = [F._replace(ram=1), F._replace(name="g", ram=1)]
    found = fit_keep_alive(calls, both, ["f"], {"n": Room(1, inf, "lru")})
    assert (found.least, found.most) == approx((9, 19), rel=2e-3)


def test_a_pull_and_the_rest_of_another_s_start_are_no_start():
    times = {"arrival_s": [0, 20, 21, 21.5, 30], "start_s": [7, 22, 22, 22, 30]}
    calls = pd.DataFrame(times).assign(end_s=lambda t: t.start_s + 1, cold=[1, 1, 1, 1, 0])
    assert fit_start(calls, F._replace(image=1, concurrency=4)) == approx(2)


@pytest.mark.parametrize("columns", ["arrival_s delivered_s start_s finish_s cold", None])
def test_a_simulated_run_gives_its_figures_back(lab, imported, columns):
    """An overhead of 0.25 s shortens each idle time by as much."""
    real = watsapi.simulate(lab, set=TRUE | {"nodes.overhead": 0.25})
    found, _ = calibrated(lab, imported(real.tasks[columns.split()]) if columns else real)
    assert found.workload.container.start == approx(2)
    assert found.workload.container.keep_alive == approx(9.75, rel=2e-3)
    assert (found.nodes[0].overhead, found.nodes[0].speed) == approx((0.25, 1e9))


def test_a_client_s_log_of_a_long_and_quiet_stream_gives_the_speed_too(lab, imported):
    times = [1.6e9 + 1000 * time for time in ARRIVALS]
    words = ["TRUE", "no", "Yes", "0", "1", "False", " true", "NO", "1.0"]
    took = [500 + 2000 * is_cold for is_cold in COLD]
    log = pd.DataFrame({"Sent": times, "Took": took, "Is Cold": words, "Function": "F"})
    real = imported(log, arrival_s="Sent", response_s="Took:ms")
    assert (list(real.tasks.cold), set(real.tasks.application)) == (COLD, {"f"})
    assert real.runs.cold_start_rate[0] == approx(5 / 9)
    assert real.runs.offered_load[0] == approx(8 / 143_000 / 8)
    found, _ = calibrated(lab, real)
    assert (found.workload.container.start, found.nodes[0].speed) == approx((2, 2e9), rel=0.01)
    assert found.workload.container.keep_alive == approx(12_000, rel=2e-3)


def test_each_function_gets_its_own_figures(write, imported):
    tables = (f'{{ name = "{name}", count = 9, flops = "1Gf", container = {{}} }}' for name in "fg")
    lab = write("lab.toml", LAB.partition("workload")[0] + f"workloads = [{', '.join(tables)}]")
    own = log_of().assign(application="f")
    other = own.assign(application="g", arrival_s=2 * own.arrival_s, end_s=2 * own.end_s)
    log = pd.concat([own, other]).assign(start_s=lambda calls: calls.end_s - 1)
    found, _ = calibrated(lab, imported(log))
    assert [table.container.start for table in found.workloads] == approx([2, 4])
    assert [table.container.keep_alive for table in found.workloads] == approx([10, 20], rel=2e-3)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ({"cold": "maybe"}, "log.csv, line 2: cold is 'maybe'. Write true or false"),
        ({"function": "g"}, "log.csv, line 2: the scenario has no function 'g'"),
    ],
)
def test_a_wrong_cell_is_named(imported, column, message):
    with pytest.raises(InputError, match=message):
        imported(log_of().assign(**column))


@pytest.mark.parametrize(
    ("log", "note"),
    [
        (log_of().drop(columns="cold"), "No run says which calls were cold"),
        (log_of(cold=[False] * 9), "no cold call, so workload.container.start stays"),
        (log_of(cold=[True] * 9), "no warm call. They show only that"),
    ],
)
def test_what_a_log_cannot_show_is_said(lab, imported, log, note):
    found, text = calibrated(lab, imported(log.assign(start_s=log.end_s - 1)))
    assert (found.workload.container.start, note in text) == (9, True)


@pytest.mark.parametrize("policy", ["hpa", "mine.py:Mine"])
def test_the_keep_alive_is_not_fitted_where_a_policy_sets_the_containers(lab, write, policy):
    policy = policy.replace("mine.py", str(write("mine.py", SCALING)))
    found, text = calibrated(lab, watsapi.simulate(lab, set=TRUE, policy=policy))
    assert (found.workload.container.start, found.workload.container.keep_alive) == approx((2, 600))
    assert "the policy sets the containers itself" in text


def test_a_table_s_own_figures_and_swept_ones_stay(lab, write):
    write("calls.csv", "\n".join(["arrival_s,function", *(f"{time},f" for time in ARRIVALS)]))
    write("functions.csv", "function,keep_alive_s\nf,10")
    more = 'functions = "functions.csv" }\nsweep = { "workload.container.start" = [2] }'
    write("lab.toml", LAB.replace("} }", "}, " + more))
    found, text = calibrated(lab, watsapi.simulate(lab))
    assert (found.workload.container.start, found.workload.container.keep_alive) == (9, 600)
    assert "start is swept" in text
    assert "gives 1 function a keep_alive_s" in text


def test_a_testbed_times_the_start_and_pacing_keeps_a_longer_one(scenario, write):
    code = "import time\ndef setup(): time.sleep(0.3)\ndef work(data): return b''"
    shared = {"kernel": f"{write('k.py', code)}:work", "count": 2, "flops": 1}
    tables = [{"name": f"f{start}", "container": {"start": start}} for start in (0, 5)]
    own = scenario(nodes=[{"name": "n", "speed": 100}], workload=shared, workloads=tables)
    quick, slow = watsapi.calibrate(own, hold_out=False, repetitions=1).workloads
    assert 0.3 < quick.container.start < 3
    assert slow.container.start == 5


def test_containers_that_end_with_their_node_s_sleep_say_nothing_of_the_keep_alive(lab):
    found, text = calibrated(lab, watsapi.simulate(lab, set=TRUE | {"nodes.sleep_after": 2}))
    assert found.workload.container.keep_alive == 600
    assert "containers ended with their nodes' sleep" in text
