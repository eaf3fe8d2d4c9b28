"""A node's own queue, and wide tasks, against arithmetic and queueing theory."""

import pytest

import watsapi

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
BOTH = pytest.mark.parametrize(("run", "unit"), [(watsapi.simulate, 1), (watsapi.validate, 0.1)])
WAIT = """
from watsapi import Policy

class Wait(Policy):
    def choose(self, task, workers):
        self.record(wait=workers[0].expected_wait)
        return workers[0]
"""
XML = """<?xml version="1.0"?><!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1"><zone id="z" routing="Full">
<host id="s" speed="1f"/><host id="n" speed="1f" core="2" speed_file="p.txt"/>
<link id="l" bandwidth="1TBps" latency="0"/><route src="s" dst="n"><link_ctn id="l"/></route>
</zone></platform>"""


@pytest.fixture
def queued(scenario, write):
    """One node, and tasks of (arrival, seconds, priority, deadline, cores) in some unit of time."""

    def queued(rows, unit=1, **node):
        lines = [f"{a * unit},{s * unit},{p},{d * unit},{c}" for a, s, p, d, c in rows]
        trace = write("t.csv", "\n".join(["arrival_s,flops,priority,deadline_s,cores", *lines]))
        columns = {"priority": "priority", "cores": "cores"}
        nodes = [{"name": "n", "speed": 1, **node}]
        return scenario(nodes=nodes, workload={"trace": str(trace), "columns": columns})

    return queued


THREE = [(0, 6, 0, 90, 1), (1, 3, 1, 70, 1), (2, 1, 2, 80, 1)]


@pytest.mark.parametrize(
    ("queue", "preempt", "finishes"),
    [
        ("fifo", False, [6, 9, 10]),
        ("priority", False, [6, 10, 7]),
        ("priority", True, [10, 5, 3]),
        ("edf", False, [6, 9, 10]),
        ("edf", True, [10, 4, 5]),
        ("shortest", False, [6, 10, 7]),
        ("shortest", True, [10, 5, 3]),
    ],
)
def test_tasks_run_in_their_queues_order(queued, queue, preempt, finishes):
    results = watsapi.simulate(queued(THREE, queue=queue, preempt=preempt))
    tasks = results.tasks
    assert tasks.finish_s.tolist() == pytest.approx(finishes)
    assert (tasks.finish_s - tasks.start_s - tasks.paused_s).tolist() == pytest.approx([6, 3, 1])
    assert results.runs.utilization[0] == pytest.approx(1)


def test_a_real_node_pauses_as_a_simulated_one_does(queued):
    results = watsapi.validate(queued(THREE, 0.2, queue="priority", preempt=True))
    assert (results.tasks.finish_s / 0.2).tolist() == pytest.approx([10, 5, 3], abs=0.5)
    assert (results.tasks.paused_s / 0.2).tolist() == pytest.approx([4, 1, 0], abs=0.5)


def test_least_work_left_counts_what_has_been_done(queued):
    rows = [(0, 6, 0, 99, 1), (4, 3, 0, 99, 1)]
    tasks = watsapi.simulate(queued(rows, queue="shortest", preempt=True)).tasks
    assert tasks.finish_s.tolist() == pytest.approx([6, 9])


def test_a_pause_does_not_count_towards_a_timeout(queued):
    stated = queued(THREE, queue="priority", preempt=True)
    assert watsapi.simulate(stated, set={"workload.timeout": 7}).runs.completed[0] == 3


@BOTH
def test_late_tasks_are_dropped_whether_they_wait_or_run(queued, run, unit):
    results = run(queued([(0, 9, 0, 4, 1), (1, 1, 0, 3, 1), (2, 2, 0, 9, 1)], unit, drop_late=True))
    tasks = results.tasks
    assert tasks.status.tolist() == ["expired", "expired", "completed"]
    assert (tasks.end_s / unit).tolist() == pytest.approx([4, 3, 6], abs=0.9 * (unit < 1) + 1e-6)
    assert tasks.start_s.isna().tolist() == [False, True, False]
    assert results.runs.wasted_flops[0] / unit == pytest.approx(4, abs=0.9 * (unit < 1) + 1e-6)


def test_a_task_that_starts_as_another_expires_can_still_end_at_its_deadline(queued):
    rows = [(0, 2, 0, 1, 1), *((n, 1, 0, n + 1, 1) for n in range(1, 6))]
    assert watsapi.simulate(queued(rows, drop_late=True)).runs.completed[0] == 5


def test_paused_tasks_are_part_of_a_growing_queue(queued):
    rows = [(n, 2, n, 999, 1) for n in range(60)]
    assert watsapi.simulate(queued(rows, queue="priority", preempt=True)).runs.queue_growing[0]


def test_no_more_tasks_are_paused_than_a_wide_one_needs(queued):
    rows = [(0, 3, 0, 99, 1), (0, 3, 1, 99, 3), (1, 1, 5, 99, 3)]
    results = watsapi.simulate(queued(rows, cores=4, queue="priority", preempt=True))
    assert results.tasks.finish_s.tolist() == pytest.approx([3, 4, 2])
    assert results.runs.giga_ops[0] == pytest.approx((3 + 9 + 3) / 1e9)


@pytest.mark.parametrize(
    ("node", "waits"),
    [
        ({}, [0, 5, 7]),
        ({"queue": "priority"}, [0, 5, 4]),
        ({"queue": "edf", "preempt": True}, [0, 0, 2]),
    ],
)
def test_the_expected_wait_is_that_of_the_task_on_offer(queued, write, node, waits):
    results = watsapi.simulate(queued(THREE, **node), policy=f"{write('w.py', WAIT)}:Wait")
    assert results.recorded.wait.tolist() == pytest.approx(waits)


@pytest.mark.parametrize(
    ("preempt", "high", "low"), [(False, 1 + 0.6 / 0.7, 1 + 0.6 / 0.28), (True, 1 / 0.7, 1 / 0.28)]
)
def test_two_priorities_on_one_core_have_the_responses_of_cobhams_formulas(
    scenario, preempt, high, low
):
    stream = {"count": 12_000, "arrival": "poisson", "rate": 0.3}
    stream["flops"] = {"dist": "exponential", "mean": 1}
    classes = [{"name": "high", "priority": 1}, {"name": "low"}]
    nodes = [{"name": "n", "speed": 1, "queue": "priority", "preempt": preempt}]
    runs = watsapi.simulate(scenario(nodes=nodes, workload=stream, workloads=classes)).runs
    assert runs["high.mean_response_s"][0] == pytest.approx(high, rel=0.05)
    assert runs["low.mean_response_s"][0] == pytest.approx(low, rel=0.08)


def test_least_work_left_has_the_response_of_schrage_and_millers_formula(scenario):
    """Sizes are uniform from 0 to 2, and come at a rate of 0.7."""
    from scipy.integrate import quad

    def response(size):
        def spare(x):
            return 1 - 0.7 * x**2 / 4

        wait = 0.7 * (size**3 / 6 + size**2 * (1 - size / 2)) / (2 * spare(size) ** 2)
        return wait + quad(lambda x: 1 / spare(x), 0, size)[0]

    stream = {"count": 20_000, "arrival": "poisson", "rate": 0.7}
    stream["flops"] = {"dist": "uniform", "min": 1e-9, "max": 2}
    nodes = [{"name": "n", "speed": 1, "queue": "shortest", "preempt": True}]
    runs = watsapi.simulate(scenario(nodes=nodes, workload=stream)).runs
    assert runs.mean_response_s[0] == pytest.approx(quad(response, 0, 2)[0] / 2, rel=0.04)


@BOTH
def test_a_wide_task_holds_its_cores_and_nothing_passes_it(queued, run, unit):
    rows = [(0, 4, 0, 99, 1), (1, 2, 0, 99, 3), (2, 2, 0, 99, 1)]
    results = run(queued(rows, unit, cores=3, idle_power=0, busy_power=3))
    slack = 0.9 * (unit < 1) + 1e-6
    assert (results.tasks.finish_s / unit).tolist() == pytest.approx([4, 6, 8], abs=slack)
    assert results.runs.energy_j[0] / unit == pytest.approx(4 + 6 + 2, abs=3 * slack)


@pytest.mark.parametrize("at", ["centre", "origin"])
def test_a_wide_task_is_the_same_backlog_whichever_scheduler_sent_it(scenario, write, at):
    class Looking(watsapi.Policy):
        def choose(self, task, workers):
            edge = next(worker for worker in workers if worker.name == "edge")
            self.record(backlog=edge.backlog_flops)
            return edge

    trace = write("t.csv", "arrival_s,origin,flops,cores\n0,car-1,5,3\n1,car-2,5,1\n9,car-2,5,1\n")
    case = scenario(
        nodes=[{"name": "edge", "speed": 1, "cores": 4}, {"name": "car", "count": 2}],
        workload={"origin": "car", "trace": str(trace), "columns": {"cores": "cores"}},
        scheduler={"at": at, "load_reports": 0.25},
    )
    seen = watsapi.simulate(case, policy=Looking).recorded.sort_values("time_s")
    assert seen.backlog.tolist() == [0, 15, 0]


@pytest.mark.parametrize(("cores", "wait"), [(1, 0), (2, 10)])
def test_another_schedulers_wide_task_takes_as_many_cores_in_the_estimate(
    scenario, write, cores, wait
):
    trace = write("t.csv", f"arrival_s,flops,cores\n0,10,3\n1,1,{cores}\n")
    case = scenario(
        nodes=[{"name": "n", "speed": 1, "cores": 4}],
        workload={"trace": str(trace), "columns": {"cores": "cores"}},
        schedulers=[{"name": name, "load_reports": "instant"} for name in "xy"],
    )
    results = watsapi.simulate(case, policy=f"{write('w.py', WAIT)}:Wait")
    assert sorted(results.recorded.wait) == [0, wait]


@pytest.mark.parametrize("seed", range(4))
def test_results_correct_the_wait_in_a_ranked_queue_as_in_a_plain_one(scenario, write, seed):
    """The tasks rank alike, and take longer or less long than the scheduler expects."""
    work = {"count": 60, "arrival": "poisson", "rate": 0.8}
    work["flops"] = {"dist": "exponential", "mean": 1}
    node = {"name": "n", "speed": 1, "advertised_speed": [3, 1.2, 0.9, 0.5][seed]}
    keys = {"workload": work, "sites__latency": 0.05 * (seed % 2), "nodes": [node]}
    policy = f"{write('w.py', WAIT)}:Wait"
    plain, ranked = (
        watsapi.simulate(scenario(**keys, nodes__queue=queue), policy=policy, seed=seed).recorded
        for queue in ("fifo", "priority")
    )
    assert plain.wait.max() > 1
    assert ranked.wait.tolist() == pytest.approx(plain.wait.tolist(), abs=0.11 * (seed % 2) + 1e-6)


def test_a_wide_task_takes_the_cores_of_several_lower_ones(queued):
    rows = [(0, 4, 1, 99, 1), (0, 4, 0, 99, 1), (0, 4, 2, 99, 1), (1, 2, 3, 99, 2)]
    tasks = watsapi.simulate(queued(rows, cores=3, queue="priority", preempt=True)).tasks
    assert tasks.finish_s.tolist() == pytest.approx([6, 6, 4, 3])


def test_wide_tasks_share_time_by_their_width(queued):
    tasks = watsapi.simulate(
        queued([(0, 1, 0, 9, 2), (0, 2, 0, 9, 1)], cores=2, sharing="time")
    ).tasks
    assert tasks.finish_s.tolist() == pytest.approx([1.5, 2.5])


def test_a_task_wider_than_every_node_holds_one_core_with_a_warning(scenario):
    results = watsapi.simulate(scenario(workload__cores=2))
    assert results.runs.makespan_s[0] == pytest.approx(2)
    assert "4 of the tasks ask for more cores" in " ".join(results.manifest["notes"])


@pytest.mark.parametrize("policy", ["round-robin", "heft", "cpop", "peft", "contention-aware"])
def test_wide_tasks_of_a_workflow_go_where_they_fit_and_are_planned_so(scenario, write, policy):
    jobs = "".join(f'<job id="{n}" name="s" runtime="10" cores="{c}"/>' for n, c in ("a8", "b8"))
    nodes = [{"name": "quick", "speed": "9Gf"}, {"name": "box", "speed": "1Gf", "cores": 8}]
    flow = {"workflow": str(write("w.dax", f"<adag>{jobs}</adag>"))}
    [run] = watsapi.simulate(scenario(nodes=nodes, workload=flow), policy=policy).runs.itertuples()
    assert run.makespan_s == pytest.approx(20)
    assert policy == "round-robin" or run.planned_makespan_s == pytest.approx(20)


def test_a_job_on_eight_processors_draws_the_power_of_eight(scenario, write):
    log = write("one.swf", "1 0 -1 10 8 -1 -1 8 -1 -1 1 1 1 -1 -1 -1 -1 -1\n")
    nodes = [{"name": "n", "speed": "1Gf", "cores": 8, "idle_power": 100, "busy_power": 900}]
    runs = watsapi.simulate(scenario(nodes=nodes, workload={"trace": str(log)})).runs
    assert runs.energy_j[0] == pytest.approx(9000)


def test_a_traces_priority_counts_only_if_it_is_mapped(scenario, write):
    trace = {"trace": str(write("t.csv", "arrival_s,flops,priority\n0,1,urgent\n"))}
    notes = watsapi.simulate(scenario(workload=trace)).manifest["notes"]
    assert "the column priority is ignored" in " ".join(notes)


def test_a_host_of_a_users_xml_keeps_the_work_of_a_paused_task(queued, write, plainly):
    """Its speed halves at 2 s. By 3 s the first task has done 2.5 of its 4 flops."""
    write("p.txt", "2 0.5\n")
    stated = queued([(0, 4, 0, 99, 2), (3, 1, 1, 99, 1)])
    changes = {"platform.file": write("p.xml", XML), "sites": [], "scheduler.node": "s"}
    changes["nodes"] = [{"name": "n", "queue": "priority", "preempt": True}]
    for simulate in watsapi.simulate, plainly:
        assert simulate(stated, set=changes).tasks.finish_s.tolist() == pytest.approx([8, 5])
