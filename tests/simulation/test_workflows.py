"""Dependent tasks, against arithmetic and the HEFT paper's example."""

import json
from functools import partial

import networkx
import pytest

import watsapi
from watsapi.experiment.planning.options import RunOptions, planned
from watsapi.platforms import platform
from watsapi.validation.node.wire import _plain, _typed

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
# Topcuoglu, Hariri and Wu (2002), Figure 3: seconds on three processors, and each edge's size.
SECONDS = "14 16 9,13 19 18,11 13 19,13 8 17,12 13 10,13 16 9,7 15 11,5 11 14,18 12 20,21 7 16"
EDGES = "1 2 18,1 3 12,1 4 9,1 5 11,1 6 14,2 8 19,2 9 16,3 7 23,4 8 27,4 9 23,5 9 13,6 8 15"
EDGES += ",7 10 17,8 10 11,9 10 13"
AHEAD = """
from watsapi import Planner

class Alternate(Planner):
    def plan(self, workflow, workers):
        for task in workflow:
            yield task, workers[task.id % 2]

class Backwards(Planner):
    def plan(self, workflow, workers):
        return [(task, workers[0]) for task in reversed(workflow.tasks)]
"""


@pytest.fixture
def run(scenario, write):
    """Tasks of 1 s on two workers, with files that take 2 s."""
    write("ahead.py", AHEAD)

    def run(workflow, policy="round-robin", **changes):
        figures = {"workflow": workflow, "flops": 1, "input": 200, "output": 200}
        keys = {"sites__bandwidth": 100, "workload": figures, "scheduler__policy": policy}
        return watsapi.simulate(scenario(**keys | changes))

    return run


CHAIN, FORK = {"shape": "chain", "layers": 3}, {"shape": "fork-join", "width": 2}


@pytest.mark.parametrize(
    ("workflow", "workers", "data", "seconds", "transfers"),
    [
        (CHAIN, 1, "direct", 3 + 2 * 2, 2),
        (CHAIN, 2, "direct", 3 + 4 * 2, 4),
        (CHAIN, 1, "relayed", 3 + 6 * 2, 6),
        (CHAIN, 2, "relayed", 3 + 6 * 2, 6),
        (FORK, 1, "direct", 4 + 2 * 2, 2),
        # The fork and the second branch are on one worker, the first and the join on the other.
        (FORK, 2, "direct", 2 + 1 + 2 + 1 + 2 + 1 + 2, 4),
        # The fork's file goes to the worker once, and the branches' files go one after the other.
        (FORK, 1, "relayed", (2 + 1 + 2) + (2 + 1 + 2 + 2) + (2 + 2 + 1 + 2), 8),
    ],
)
def test_makespans_and_bytes_are_those_of_arithmetic(
    run, workflow, workers, data, seconds, transfers
):
    runs = run(workflow, nodes__count=workers, scheduler__data=data).runs
    assert runs.workflow_makespan_s[0] == pytest.approx(seconds)
    assert runs.bytes_moved[0] == 200 * transfers
    assert runs.critical_path_ratio[0] == pytest.approx(seconds / 3)


def test_a_planned_file_leaves_as_soon_as_it_is_written(run):
    tasks = [{"name": "a"}, {"name": "slow", "flops": 9}, {"name": "c", "parents": ["a", "slow"]}]
    tasks = [task | {"input": 0} for task in [*tasks, {"name": "d", "parents": ["a", "slow"]}]]
    tasks[1]["output"] = tasks[2]["output"] = 0
    ready, planned = (run(tasks, policy).tasks for policy in ("round-robin", "ahead.py:Alternate"))
    assert (ready.start_s[3], planned.start_s[3]) == pytest.approx((9 + 2, 9))


def test_a_policy_sees_where_inputs_lie(run):
    assert run(CHAIN, "earliest-finish").tasks.worker.nunique() == 1


@pytest.mark.parametrize(("policy", "seconds"), [("heft", 80), ("cpop", 86)])
def test_the_heft_papers_example_is_planned_and_run_as_there(scenario, write, policy, seconds):
    rows = [f"{n},{row.replace(' ', ',')}" for n, row in enumerate(SECONDS.split(","), 1)]
    write("seconds.csv", "\n".join(["Task,N-1,N-2,N-3", *rows]))
    graph = networkx.DiGraph()
    graph.add_nodes_from(range(1, 11))
    graph.add_weighted_edges_from([tuple(map(int, e.split())) for e in EDGES.split(",")], "size")
    example = scenario(
        nodes__count=3,
        sites__bandwidth=1,
        platform__network_model="uncontended",
        workload={"workflow": graph, "runtimes": "seconds.csv"},
    )
    runs = watsapi.simulate(example, policy=policy).runs
    assert [runs.planned_makespan_s[0], runs.makespan_s[0]] == pytest.approx([seconds] * 2)


def test_peft_looks_past_the_first_tasks_quickest_worker(run):
    runtimes = {"task-1": {"n-1": 1, "n-2": 2}, "task-2": {"n-1": 9, "n-2": 1}}
    keys = {"workload__runtimes": runtimes, "workload__input": 0, "workload__flops": None}
    found = [run(CHAIN | {"layers": 2}, p, **keys).runs.makespan_s[0] for p in ("heft", "peft")]
    assert found == pytest.approx([1 + 2 + 1 + 2, 2 + 1 + 2])


def test_the_plan_that_allows_for_contention_knows_that_files_queue(run):
    tasks = [{"name": "a", "input": 0}]
    tasks += [{"name": n, "flops": 3, "parents": {"a": 200}, "output": 0} for n in "bcdefg"]
    heft, ours = (run(tasks, p, nodes__count=6).runs.loc[0] for p in ("heft", "contention-aware"))
    assert (heft.planned_makespan_s, heft.makespan_s) == pytest.approx((1 + 2 + 3, 1 + 5 * 2 + 3))
    assert ours.makespan_s < heft.makespan_s


@pytest.mark.parametrize("policy", ["round-robin", "ahead.py:Alternate"])
def test_a_lost_file_is_made_again_or_else_ends_the_descendants(run, policy):
    """The first task's file is on its way to the second worker when the first dies."""
    failure = {"failures": [{"node": "n-1", "at": 4}]}
    lost = run(CHAIN, policy, **failure)
    assert lost.tasks.status.tolist()[:2] == ["completed", "input_lost"]
    assert lost.tasks.status[2] in ("parent_failed", "worker_died")
    assert lost.runs.workflow_success_rate[0] == 0
    again = run(CHAIN, policy, **failure, scheduler__resubmit=1)
    assert again.tasks.query("task == 0").worker.tolist() == ["n-1", "n-2"]
    assert (again.runs.completed[0], again.runs.makespan_s[0]) == (3, pytest.approx(4 + 2 + 3 + 2))


def test_instances_arrive_over_time_with_a_deadline_for_the_whole(run):
    stream = {"workload__arrival": "periodic", "workload__rate": 0.4, "workload__count": 2}
    keys = {"workload__input": 0, "workload__output": 0, "workload__deadline": 3.2}
    results = run(CHAIN, "heft", nodes__count=1, **stream, **keys)
    assert results.tasks.workflow.tolist() == [0, 0, 0, 1, 1, 1]
    assert results.workflows.makespan_s.tolist() == pytest.approx([3, 3.5])
    assert results.runs.workflow_success_rate[0] == 0.5


def test_a_plan_with_a_child_before_its_parent_is_refused(run):
    with pytest.raises(watsapi.RunError, match="task-3 before its parent task-2"):
        run(CHAIN, "ahead.py:Backwards")


def test_the_report_has_a_chart_for_each_policy(tmp_path):
    results = watsapi.simulate("video-pipeline", policy=["heft", "random"])
    page = watsapi.compare(results).report(tmp_path / "report.html").read_text()
    assert page.count("on the critical path") == page.count("data between workers") == 2


def on_a_graph(scenario, tmp_path, graph, workflow, **changes):
    """A worker of 1 flop/s on each site, with links of 100 B/s."""
    networkx.write_graphml(networkx.relabel_nodes(graph, "v{}".format), tmp_path / "g.graphml")
    keys = {
        "sites": [],
        "topology": {"file": "g.graphml", "bandwidth": 100, "latency": 0.5},
        "nodes": [{"name": "n", "site": "*", "speed": 1}],
        "scheduler__site": "v0",
        "workload": {"workflow": workflow, "flops": 1, "output": 200},
    }
    return scenario(**keys | changes)


@pytest.mark.parametrize("model", ["CM02", "uncontended", "LV08"])
def test_routes_added_on_first_use_give_the_same_results(scenario, tmp_path, monkeypatch, model):
    mesh, layers = networkx.barabasi_albert_graph(12, 2, 1), {"layers": 4, "width": 6}
    keys = {"platform__network_model": model, "sweep__policy": ["round-robin", "heft"]}
    study = partial(on_a_graph, scenario, tmp_path, mesh, {"shape": "layered", **layers}, **keys)
    written = watsapi.simulate(study(), jobs=1)
    monkeypatch.setattr(platform, "FEW_SITES", 0)
    assert watsapi.simulate(study(), jobs=1).tasks.equals(written.tasks)


def test_a_chain_on_many_sites_needs_only_a_route_for_each(scenario, tmp_path):
    study = on_a_graph(scenario, tmp_path, networkx.star_graph(299), CHAIN)
    with planned(study, RunOptions()) as plan:
        assert plan.cases[0].xml(0)[0].count("<zoneRoute") == 299
    # The tasks run on the hub and two leaves. Files cross one link, two, and one back to the hub.
    # The hub hears of the second task's end, and then orders its file: one link each way.
    tasks = watsapi.simulate(study).tasks
    assert tasks.end_s.max() == pytest.approx(3 * 1 + 3 * 200 / 100 + (1 + 2 + 1 + 2) * 0.5)


def test_a_real_node_gets_the_whole_chart(scenario, tmp_path):
    study = on_a_graph(scenario, tmp_path, networkx.path_graph(3), CHAIN)
    with planned(study, RunOptions()) as plan:
        _, legs, *_ = _typed(json.loads(json.dumps(_plain(plan.cases[0].deployment.chart))))
    assert {site: len(row) for site, row in legs.items()} == {"v0": 3, "v1": 3, "v2": 3}
