"""Containers and their policies, with values from arithmetic and from Erlang's formulas."""

from math import exp

import pandas as pd
import pytest

import watsapi
from watsapi import Policy

approx = pytest.approx
pytestmark = pytest.mark.filterwarnings("error::watsapi.errors.WatsapiWarning")

NODE = {"name": "n", "speed": 1, "cores": 8}
SLOW = [{"name": "here", "latency": 0, "bandwidth": 100}]


@pytest.fixture
def calls(scenario, write):
    """Run calls of a second's work at some times, which may be (time, function) pairs."""

    def calls(times, container=None, table=None, node=None, policy="round-robin", **changes):
        rows = (f"{t[0]},{t[1]}" if isinstance(t, tuple) else f"{t},f" for t in times)
        write("calls.csv", "\n".join(["arrival_s,function", *rows]))
        workload = {"trace": "calls.csv", "flops": 1, "container": container or {"start": 2}}
        if table:
            workload["functions"] = write("functions.csv", table).name
        changes = {"nodes": [NODE | (node or {})], "workload": workload, **changes}
        return watsapi.simulate(scenario(**changes), policy=policy)

    return calls


def steering(*script):
    class Steering(Policy):
        def __init__(self):
            self.left, self.workers = list(script), []
            for time, _ in script:
                self.wake_at(time)

        def on_timer(self):
            self.set_containers("f", self.workers[0], self.left.pop(0)[1])

        def on_join(self, worker):
            self.workers.append(worker)

        def choose(self, task, workers):
            self.record(warm=workers[0].warm(task), wait=workers[0].expected_wait)
            return workers[0]

    return Steering


def test_a_container_is_pulled_once_started_kept_and_ended(calls):
    container = {"image": 300, "start": 2, "ram": 50, "keep_alive": 10}
    results = calls([0, 8, 30], container, sites=SLOW)
    tasks, lives, run = results.tasks, results.containers, results.runs.iloc[0]
    assert list(tasks.cold) == [True, False, True]
    assert list(tasks.finish_s) == approx([6, 9, 33])
    assert (list(tasks.pull_s), list(tasks.cold_start_s)) == (approx([3, 0, 0]), approx([2, 0, 2]))
    assert (list(lives.created_s), list(lives.end_s)) == (approx([0, 30]), approx([19, 33]))
    assert list(lives.ended_by) == ["keep_alive", "end_of_run"]
    assert (run.cold_start_rate, run.mean_containers) == approx((2 / 3, 22 / 33))
    assert run.idle_memory_bytes == approx(50 * 12 / 33)
    assert results.by("application").mean_containers[0] == approx(22 / 33)


def test_a_pull_shares_the_link_with_a_task_s_input(scenario):
    plain = {"name": "plain", "count": 1, "flops": 1, "input": 100}
    function = {"name": "f", "count": 1, "flops": 1, "container": {"image": 100}}
    both = scenario(sites=SLOW, nodes=[NODE], workload=None, workloads=[function, plain])
    assert list(watsapi.simulate(both).tasks.finish_s) == approx([3, 3])


@pytest.mark.parametrize(("places", "containers"), [(1, 4), (2, 2), (4, 1)])
def test_a_container_serves_up_to_its_concurrency(calls, places, containers):
    results = calls([0] * 4, {"start": 2, "concurrency": places})
    assert len(results.containers) == containers
    assert list(results.tasks.finish_s) == approx([3] * 4)


def test_a_start_holds_no_core(calls):
    results = calls([(0, "a"), (5, "b"), (5.5, "a")], node={"cores": 1})
    assert list(results.tasks.finish_s) == approx([3, 8, 6.5])


def test_a_call_takes_the_container_that_was_started_last(calls):
    lives = calls([0, 0.5, 5, 9, 13, 17], {"start": 1, "keep_alive": 10}).containers
    assert (list(lives.tasks), lives.end_s[0]) == ([1, 5], approx(12))


@pytest.mark.parametrize(("evict", "gone"), [("lru", "slow"), ("greedy-dual", "quick")])
def test_an_idle_container_makes_room(calls, evict, gone):
    table = "function,start,ram\nslow,5s,1MB\nquick,1s,1MB\nnew,1s,1MB"
    node = {"resources": {"ram": "2MB"}, "evict": evict}
    lives = calls([(0, "slow"), (10, "quick"), (20, "new")], table=table, node=node).containers
    assert list(lives.application[lives.ended_by == "evicted"]) == [gone]


def test_a_call_waits_while_busy_containers_fill_the_memory(calls):
    node, container = {"resources": {"ram": 10}}, {"start": 2, "ram": 10}
    results = calls([(0, "a"), (0, "b"), (0, "a")], container, node=node)
    assert sorted(results.tasks.finish_s) == approx([3, 6, 9])


def test_an_image_is_pulled_again_once_storage_has_dropped_it(calls):
    container, node = {"image": 100, "keep_alive": 1}, {"resources": {"storage": 250}}
    times = [(0, "a"), (10, "b"), (20, "a"), (30, "c"), (40, "a"), (50, "b")]
    tasks = calls(times, container, node=node, sites=SLOW).tasks
    assert list(tasks.pull_s) == approx([1, 1, 0, 1, 0, 1])


@pytest.mark.parametrize(
    "changes",
    [{"failures": [{"node": "n", "at": 5, "until": 6}]}, {"node": {"sleep_after": 2}}],
)
def test_containers_go_with_their_node_and_images_stay(calls, changes):
    results = calls([0, 10], {"image": 100, "start": 1}, sites=SLOW, **changes)
    assert (list(results.tasks.cold), results.containers.end_s[0]) == ([True, True], approx(5))
    assert list(results.tasks.pull_s) == approx([1, 0])


def test_a_policy_keeps_so_many_containers_and_tasks_wait_for_them(calls):
    results = calls([5, 5, 5, 20], policy=steering((0, 2), (10, 0), (15, None)))
    assert list(results.tasks.finish_s) == approx([6, 6, 7, 23])
    assert list(results.containers.end_s) == approx([10, 10, 23])
    assert list(results.recorded.warm) == [2, 1, 0, 0]
    assert list(results.recorded.wait) == approx([0, 0, 1, 2])


def test_a_task_that_a_policy_leaves_without_a_container_is_refused(calls):
    assert list(calls([5], policy=steering((0, 0))).tasks.status) == ["refused"]


@pytest.mark.parametrize("policy", ["earliest-finish", "warm-first", "warm-ahead"])
def test_estimates_include_the_cold_start(calls, policy):
    results = calls([0, 10, 20], node={"count": 3}, policy=policy)
    assert list(results.tasks.cold) == [True, False, False]


def test_short_calls_are_cold_as_often_as_a_gap_outlasts_the_keep_alive(scenario):
    container = {"keep_alive": 1.5, "start": 1e-6}
    workload = {"count": 10_000, "arrival": "poisson", "rate": 1, "flops": 1e-6}
    results = watsapi.simulate(scenario(nodes=[NODE], workload=workload | {"container": container}))
    run = results.runs.iloc[0]
    assert (run.cold_start_rate, run.mean_containers) == approx((exp(-1.5), 1 - exp(-1.5)), 0.06)


def replicas_at(results, *times):
    lives = results.containers
    return [((lives.created_s <= time) & (time < lives.end_s)).sum() for time in times]


def test_hpa_at_most_doubles_or_adds_four_and_comes_down_after_five_minutes(calls):
    """Six busy cores at a target of 0.5 want 12 replicas. Their last full period ends at 105 s."""
    times, container = [i / 6 for i in range(6 * 104)] + [500], {"concurrency": 50}
    policy = {"policy": "hpa", "params": {"target": 0.5, "max_replicas": 20}}
    results = calls(times, container, node={"count": 2}, policy=None, scheduler=policy)
    assert replicas_at(results, 1, 16, 31, 46, 404, 406) == [1, 5, 10, 12, 12, 1]
    assert set(results.containers.worker.value_counts()) == {6}


def test_knative_panics_holds_for_a_minute_and_ends_at_zero(calls):
    """Eight calls are under way until 20 s, and each container is to have two."""
    times, container = [i / 8 for i in range(8 * 19)] + [300], {"concurrency": 50}
    policy = {"policy": "knative", "params": {"target": 2}}
    results = calls(times, container, policy=None, scheduler=policy)
    assert replicas_at(results, 1, 9, 60, 79, 107, 111) == [1, 4, 4, 1, 1, 0]
    assert results.containers.created_s.iloc[-1] == approx(300)


def test_an_autoscaler_moves_the_replicas_of_a_node_that_fails(calls):
    failures = [{"node": "n-1", "at": 5}]
    results = calls([3, 10], node={"count": 2}, policy="hpa", failures=failures)
    assert list(results.tasks.worker) == ["n-1", "n-2"]
    assert list(results.tasks.finish_s) == approx([4, 11])


def test_warm_ahead_learns_a_period_that_outlasts_the_keep_alive(calls):
    results = calls(range(0, 800, 100), {"start": 2, "keep_alive": 30}, policy="warm-ahead")
    assert list(results.tasks.cold) == [True] * 4 + [False] * 4
    assert list(results.containers.idle_s[4:7]) == approx([10] * 3)


@pytest.mark.parametrize("separator", ",;\t")
def test_counts_for_each_minute_become_calls(scenario, write, separator):
    counts = "HashOwner,HashApp,HashFunction,Trigger,1,2,3\no,p,a,http,2,0,1\no,p,b,timer,0,3,0"
    write("counts.csv", counts.replace(",", separator))
    write("functions.csv", "Function,runtime_s,start\nA,1ns,500ms\nb,2ns,1".replace(",", separator))
    workload = {"calls": "counts.csv", "functions": "functions.csv", "arrival": "periodic"}
    tasks = watsapi.simulate(scenario(nodes=[NODE], workload=workload)).tasks
    expected = {"arrival_s": [0, 30, 60, 80, 100, 120], "flops": [1, 1, 2, 2, 2, 1]}
    assert pd.DataFrame(expected).values == approx(tasks[list(expected)].values)
    assert list(tasks.cold_start_s) == approx([0.5, 0, 1, 0, 0, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "function,start\ng,1"}, "its function 'f' is not in functions.csv"),
        ({"table": "function,start\nf,1\nf,2"}, "line 3.* f has a row already"),
        ({"table": "function,concurrency\nf,0"}, "concurrency should be a whole number"),
        ({"container": {"ram": 9}, "node": {"resources": {"ram": 8}}}, "fits no node"),
        ({"policy": steering((0, -1))}, "set_containers.* got -1"),
    ],
)
def test_a_mistake_gets_a_clear_message(calls, options, message):
    with pytest.raises(watsapi.WatsapiError, match=message):
        calls([1], **options)


@pytest.mark.parametrize("key", ["image", "ram"])
@pytest.mark.parametrize(
    ("first", "second", "is_doubted"),
    [("256", "", True), ("256", "1GB", True), ("10B", "", False), ("256", "256000000", False)],
)
def test_a_small_size_is_doubted_unless_it_has_a_unit(
    scenario, write, key, first, second, is_doubted
):
    table = write("functions.csv", f"function,{key}\nf,{first}\ng,{second}")
    trace = write("calls.csv", "arrival_s,flops,function\n0,1,f\n0,1,g")
    case = scenario(nodes=[NODE], workload={"trace": str(trace), "functions": str(table)})
    warnings = " ".join(watsapi.describe(case).warnings)
    assert (f"{key} without a unit is read as bytes" in warnings) == is_doubted


@pytest.mark.parametrize("policy", ["hpa", "knative"])
@pytest.mark.parametrize(("nodes", "start"), [(1, 22), (2, 20)])
def test_an_autoscaler_keeps_no_more_images_than_a_node_stores(calls, policy, nodes, start):
    """One node holds the image of a or of c. Only hpa has c warm before it is called."""
    table, node = "function,image\na,3MB\nb,0\nc,3MB", {"resources": {"storage": "4MB"}}
    times = [(10, "a"), (15, "b"), (20, "c")]
    tasks = calls(times, table=table, node=node | {"count": nodes}, policy=policy).tasks
    assert list(tasks.status) == ["completed"] * 3
    assert tasks.start_s[2] == approx(start if policy == "hpa" else 22)


@pytest.mark.parametrize("policy", ["hpa", "knative"])
def test_an_autoscaler_wakes_the_nodes_that_have_its_replicas(calls, policy):
    """Two cores' work arrives. One node alone would end the last call at 200 s."""
    node = {"count": 4, "cores": 1, "sleep_after": 2, "boot_time": 3, "busy_power": 2}
    tasks = calls([n / 2 for n in range(200)], node=node | {"idle_power": 1}, policy=policy).tasks
    assert tasks.worker.nunique() > 1
    assert tasks.finish_s.max() < 120


def test_a_called_function_takes_the_place_of_a_spare_replica_of_a_busy_one(calls):
    table = "function,ram,flops\na,1MB,100\nb,1MB,"
    scheduler = {"policy": "knative", "params": {"min_replicas": 0, "target": 0.5}}
    node = {"resources": {"ram": "2MB"}}
    results = calls([(0, "a"), (30, "b")], None, table, node, None, scheduler=scheduler)
    assert list(results.containers.application[:3]) == ["a", "a", "b"]
    assert results.tasks.start_s[1] == approx(32)


def test_a_pull_that_has_not_begun_is_dropped_with_its_container(scenario, write):
    """The image of a takes 10 s. The call of b expires meanwhile, so that of c is next."""
    trace = write("t.csv", "arrival_s,flops,deadline_s,function\n0,1,99,a\n1,1,3,b\n5,1,99,c\n")
    table = write("functions.csv", "function,image,keep_alive\na,1000B,0\nb,2000B,0\nc,100B,0")
    case = scenario(
        sites=SLOW,
        nodes=[NODE | {"drop_late": True}],
        workload={"trace": str(trace), "functions": str(table)},
    )
    results = watsapi.simulate(case, policy=steering())
    assert list(results.containers.pulled_bytes) == [1000, 0, 100]
    assert (results.recorded.wait[2], results.tasks.start_s[2]) == approx((6, 11))


def test_an_image_that_nobody_waits_for_makes_room_once_it_has_arrived(calls):
    """The replica of a begins its pull of 1 s at 0, and then gives way to b, whose takes 2 s."""
    table, node = "function,image\na,100B\nb,200B", {"resources": {"storage": 200}}
    tasks = calls([(0.5, "b"), (10, "a")], None, table, node, "hpa", sites=SLOW).tasks
    assert list(tasks.start_s) == approx([5, 13])


def test_a_pull_does_not_begin_while_its_device_is_away(calls, write):
    """The pull of a ends at 2 s, and the device is away from 1 to 9 s."""
    write("away.csv", "LEAVE_NETWORK;1000\nENTER_NETWORK;9000\n")
    table, node = (
        "function,image\na,200B\nb,100B",
        {"connections": "away.csv", "works_offline": True},
    )
    results = calls([(0, "a"), (0.5, "b")], None, table, node, sites=SLOW)
    assert list(results.tasks.status) == ["completed", "refused"]
    assert list(results.containers.pulled_bytes) == [200, 0]


@pytest.mark.parametrize("limit", ["ram", "storage"])
def test_an_origin_is_not_offered_a_call_whose_container_it_cannot_hold(calls, limit):
    nodes = [NODE, {"name": "phone", "speed": 10, "resources": {limit: 5}}]
    keys = {"nodes": nodes, "policy": "earliest-finish", "workload__origin": "phone"}
    tasks = calls([0], {"image": 6, "ram": 6}, **keys).tasks
    assert (tasks.worker[0], tasks.status[0]) == ("n", "completed")


def test_a_worker_can_host_a_container_only_beside_what_is_used(calls):
    class Asking(Policy):
        def choose(self, task, workers):
            function = self.functions()["f"]
            self.record(**{f"beside_{n}": workers[0].can_host(function, n) for n in (4, 5)})
            return workers[0]

    asked = calls([0], {"ram": 6}, node={"resources": {"ram": 10}}, policy=Asking).recorded
    assert (asked.beside_4[0], asked.beside_5[0]) == (True, False)


@pytest.mark.parametrize("policy", ["hpa", "knative"])
def test_a_called_function_takes_the_place_of_an_idle_replica(calls, policy):
    table, node = "function,ram\na,1MB\nb,1MB\nc,1MB", {"resources": {"ram": "2MB"}}
    tasks = calls([(0, "a"), (0, "b"), (5, "c")], table=table, node=node, policy=policy).tasks
    assert list(tasks.finish_s) == approx([3, 3, 8])


def test_a_kept_container_tries_a_failed_pull_again_after_ten_seconds(calls):
    network = {
        "sites": [*SLOW, SLOW[0] | {"name": "far"}],
        "links": [{"between": ["here", "far"], "latency": 0, "bandwidth": 100}],
        "failures": [{"link": ["here", "far"], "at": 1, "until": 5}],
        "registry": {"site": "far"},
        "scheduler": {"site": "here"},
    }
    results = calls([0, 20], {"image": 200}, node={"site": "here"}, policy="hpa", **network)
    lives = results.containers
    assert list(results.tasks.status) == ["refused", "completed"]
    assert (list(lives.ended_by), lives.ready_s[1]) == (["no_image", "end_of_run"], approx(13))


def test_calls_are_cut_only_at_whole_minutes_and_a_missing_minute_is_named(scenario, write):
    write("counts.csv", "function,,2\nf,2,1")
    workload = {"calls": "counts.csv", "flops": 1, "container": {}}
    with pytest.warns(watsapi.errors.WatsapiWarning, match="1 of its minutes, from 1 on"):
        watsapi.simulate(scenario(workload=workload))
    write("counts.csv", "function,1,2\nf,2,1")
    with pytest.raises(watsapi.InputError, match=r"duration: .* Give whole ones"):
        watsapi.simulate(scenario(workload=workload | {"duration": 90}))


def test_a_function_without_a_name_has_its_containers_in_the_breakdown(scenario):
    results = watsapi.simulate(scenario(workload__container={"start": 1}))
    assert results.by("application").mean_containers[0] == results.runs.mean_containers[0] > 0


def test_an_application_takes_the_figures_that_its_container_lacks_from_the_shared_one(scenario):
    shared = {"count": 1, "flops": 1, "container": {"start": 2, "ram": 3}}
    table = scenario().model_dump(exclude_unset=True)
    own = table | {"workload": shared, "workloads": [{"name": "f", "container": {"ram": 5}}]}
    results = watsapi.simulate(own)
    assert (results.tasks.finish_s[0], results.containers.ram_bytes[0]) == approx((3, 5))


@pytest.mark.parametrize("queue", ["fifo", "shortest"])
def test_the_wait_behind_a_cold_call_counts_from_its_real_start(calls, queue):
    """The first call computes from 3 to 4 s, so the one at 3.25 s has 0.75 s to wait."""
    container, node = {"start": 3, "concurrency": 2}, {"cores": 1, "queue": queue}
    results = calls([0, 3.25], container, node=node, policy=steering())
    assert list(results.recorded.wait) == approx([3, 0.75])


@pytest.mark.parametrize("queue", ["fifo", "shortest"])
@pytest.mark.parametrize(
    ("times", "cores", "waits"),
    [
        ([0] * 7, 1, [3, 4, 5, 6, 7, 8, 9]),
        ([0] * 5, 2, [3, 3, 4, 4, 5]),
        ([0, 0, 0, 0, 3.5], 1, [3, 4, 5, 6, 3.5]),
    ],
)
def test_cold_calls_queue_for_the_cores_once_they_have_started(calls, queue, times, cores, waits):
    results = calls(times, {"start": 3}, node={"cores": cores, "queue": queue}, policy=steering())
    assert list(results.recorded.wait) == approx(waits)
    assert list(results.tasks.start_s - results.tasks.arrival_s) == approx(waits)


@pytest.mark.parametrize(
    ("times", "container", "waits"),
    [
        ([0] * 3, {"start": 2, "ram": 10}, [2, 3, 4]),
        ([0, 5, 5, 5], {"start": 2, "ram": 10}, [2, 0, 1, 2]),
        ([0] * 3, {"start": 2, "ram": 10, "concurrency": 2}, [2, 2, 3]),
        ([0, 1.5], {"start": 2, "concurrency": 2}, [2, 0.5]),
        ([0, 9], {"start": 2, "image": 1000}, [12, 3]),
    ],
    ids=[
        "full memory",
        "full and warm",
        "full and shared",
        "a start under way",
        "a pull under way",
    ],
)
def test_the_wait_of_a_call_allows_for_the_calls_before_it(calls, times, container, waits):
    node = {"resources": {"ram": 10}}
    results = calls(times, container, node=node, sites=SLOW, policy=steering())
    assert list(results.recorded.wait) == approx(waits)
    assert list(results.tasks.start_s - results.tasks.arrival_s) == approx(waits)


@pytest.mark.parametrize(
    ("table", "waits"),
    [("function,image\ng,200B\nf,300B", [4, 7]), ("function,ram\ng,1GB\nf,1GB", [2, 5])],
    ids=["one pull at a time", "one container at a time"],
)
def test_the_wait_of_a_call_allows_for_another_function(calls, table, waits):
    keys = {"table": table, "node": {"resources": {"ram": "1GB"}}, "sites": SLOW}
    results = calls([(0, "g"), 0], policy=steering(), **keys)
    assert list(results.recorded.wait) == list(results.tasks.start_s.round(6)) == approx(waits)


@pytest.mark.parametrize("places", [1, 2])
def test_a_cold_call_waits_for_one_that_is_still_on_its_way(calls, places):
    """The first is there at 0.5 s and computes from 2.5 to 3.5 s."""
    keys = {"node": {"cores": 1}, "sites": [SLOW[0] | {"latency": 0.5}], "policy": steering()}
    results = calls([0, 0.25], {"start": 2, "concurrency": places}, **keys)
    assert (results.recorded.wait[1], results.tasks.start_s[1]) == approx((3.25, 3.5))


def test_the_wait_for_a_kept_container_counts_from_its_order(calls):
    results = calls([4], {"start": 2, "image": 300}, sites=SLOW, policy=steering((1, 1)))
    assert (results.recorded.wait[0], results.tasks.start_s[0]) == approx((2, 6))


@pytest.mark.parametrize("queue", ["edf", "priority", "shortest"])
def test_calls_that_wait_for_one_container_start_by_rank(scenario, write, queue):
    """The later call ranks higher in each of the three orders."""
    trace = write("t.csv", "arrival_s,flops,deadline_s,priority\n0,4,50,0\n0.5,1,9,1\n")
    container, columns = {"start": 2, "concurrency": 2}, {"priority": "priority"}
    case = scenario(
        nodes=[NODE | {"cores": 1, "queue": queue}],
        workload={"trace": str(trace), "columns": columns, "container": container},
    )
    results = watsapi.simulate(case, policy=steering())
    assert list(results.tasks.start_s) == approx([3, 2])
    assert list(results.recorded.wait) == approx([2, 1.5])


@pytest.mark.parametrize("queue", ["edf", "priority", "shortest"])
@pytest.mark.parametrize(("preempt", "start"), [(True, 2.5), (False, 12)])
@pytest.mark.parametrize("others", [3, 9])
def test_an_urgent_cold_call_does_not_wait_for_those_that_it_passes(
    scenario, write, queue, preempt, start, others
):
    """The first of the others has the core from 2 to 12 s."""
    rows = ["arrival_s,flops,deadline_s,priority", *["0,10,500,0"] * others, "0.5,1,20,1"]
    workload = {"trace": str(write("t.csv", "\n".join(rows))), "container": {"start": 2}}
    case = scenario(
        nodes=[NODE | {"cores": 1, "queue": queue, "preempt": preempt}],
        workload=workload | {"columns": {"priority": "priority"}},
    )
    results = watsapi.simulate(case, policy=steering())
    assert (results.recorded.wait[others] + 0.5, results.tasks.start_s[others]) == approx(
        (start, start)
    )


def test_a_cold_call_is_passed_by_an_urgent_one_that_is_ready_later(scenario, write):
    """The first computes from 2 to 12 s, and the urgent one is ready at 5 s."""
    trace = write("t.csv", "arrival_s,flops,priority,function\n0,10,0,f\n0,3,1,g\n1,1,0,f\n")
    table = write("functions.csv", "function,start_s\nf,2\ng,5")
    workload = {"trace": str(trace), "functions": str(table), "columns": {"priority": "priority"}}
    case = scenario(nodes=[NODE | {"cores": 1, "queue": "priority"}], workload=workload)
    results = watsapi.simulate(case, policy=steering())
    assert (results.recorded.wait[2], results.tasks.start_s[2]) == approx((14, 15))


def test_a_change_of_speed_leaves_the_work_that_a_cold_call_has_done(calls):
    """The first call computes from 1 s. At 1.5 s half of it is left, which then takes 1 s."""

    class Slowing(steering()):
        def on_join(self, worker):
            super().on_join(worker)
            self.wake_at(1.5)

        def on_timer(self):
            self.set_speed(self.workers[0], 0.5)

    node = {"cores": 1, "min_speed": 0.1, "idle_power": 1, "busy_power": 2}
    results = calls([0, 2], {"start": 1, "concurrency": 2}, node=node, policy=Slowing)
    assert (results.recorded.wait[1], results.tasks.start_s[1]) == approx((0.5, 2.5))


@pytest.mark.parametrize("second", [3.75, 20])
def test_an_image_is_paid_for_once_although_its_container_ends_during_the_pull(calls, second):
    """The pull takes 4 s, and the first call expires after 3.5 s."""
    sites = [{"name": name, "latency": 0, "bandwidth": 1e18} for name in ("here", "cloud")]
    link = {"between": ["here", "cloud"], "latency": 0, "bandwidth": 1e8, "price_per_gb": 1}
    results = calls(
        [0, second],
        {"image": "400MB", "start": 2, "keep_alive": 0},
        node={"site": "here", "drop_late": True},
        sites=sites,
        links=[link],
        registry={"site": "cloud"},
        scheduler={"site": "here"},
        workload__deadline=3.5,
        policy=steering(),
    )
    assert list(results.containers.pulled_bytes) == [4e8, 0]
    assert results.runs.traffic_cost[0] == approx(0.4)
    start = max(second, 4) + 2
    assert (second + results.recorded.wait[1], results.tasks.start_s[1]) == approx((start, start))


def test_the_slowest_speed_allows_for_a_cold_call_that_is_passed(scenario, write):
    """The second call has the core from 1 s, so 4 flops must be done in the 6 s after that."""
    trace = write("t.csv", "arrival_s,flops,deadline_s,function\n0,1,7,f\n0,3,20,g\n")
    table = write("functions.csv", "function,start_s\nf,5\ng,1")
    case = scenario(
        nodes=[NODE | {"min_speed": 0.1, "idle_power": 1, "busy_power": 2, "cores": 1}],
        workload={"trace": str(trace), "functions": str(table)},
    )
    assert list(watsapi.simulate(case, policy="slowest-in-time").tasks.finish_s) == approx([7, 5.5])


def test_a_call_does_not_wait_for_one_whose_container_takes_longer(calls):
    table = "function,start_s\nslow,30\nf,1"
    results = calls([(0, "slow"), 0], table=table, node={"cores": 1}, policy=steering())
    assert list(results.recorded.wait) == list(results.tasks.start_s.round(6)) == [30, 1]


def test_a_call_finds_a_node_that_was_switched_off_at_that_very_moment(calls):
    nodes = [{"name": "slow", "speed": 0.5}, {"name": "quick", "speed": 1}]
    results = calls([0], nodes=nodes, policy="pack", workload__deadline=3.5)
    assert results.tasks.finish_s[0] == approx(3)


def test_the_estimate_of_a_pull_goes_by_the_worker_s_radio(calls):
    radio = {"levels": [{"signal": -50, "bandwidth": 100}]}
    container, node = {"image": 300, "start": 2}, {"signal": -50}
    results = calls([0], container, node=node, radio=radio, policy=steering())
    assert (results.recorded.wait[0], results.tasks.start_s[0]) == approx((5, 5))


def test_the_slowest_speed_allows_for_a_cold_start(calls):
    """A second's work at the top speed has the 2 s between the start and the deadline."""
    node = {"min_speed": 0.1, "idle_power": 1, "busy_power": 2}
    results = calls([0], {"start": 3}, node=node, policy="slowest-in-time", workload__deadline=5)
    assert (results.tasks.start_s[0], results.tasks.finish_s[0]) == approx((3, 5))


def test_the_slowest_speed_allows_for_the_cold_start_of_the_calls_ahead(calls):
    node = {"min_speed": 0.1, "idle_power": 1, "busy_power": 2, "cores": 1}
    keys = {"policy": "slowest-in-time", "workload__deadline": 7}
    assert list(calls([0, 0], {"start": 3}, node=node, **keys).tasks.finish_s) == approx([5, 7])


def test_waiting_for_clean_power_leaves_time_for_a_cold_start(calls, write):
    write("grid.csv", "time_s,carbon\n0,300\n95,200\n99,100\n200,100")
    keys = {"sites__carbon": "grid.csv", "workload__deadline": 100, "policy": "clean-power"}
    results = calls([0], {"start": 3}, node={"idle_power": 1, "busy_power": 2}, **keys)
    assert 98 < results.tasks.finish_s[0] <= 100


def test_a_call_that_waits_for_its_container_is_no_load_for_the_governor(calls):
    """Half of the work is done at half speed from 3 to 4 s, and the rest at the top."""
    levels = [{"speed": 0.5, "busy_power": 1.5}]
    node = {"levels": levels, "idle_power": 1, "busy_power": 2, "governor": "ondemand"}
    results = calls([0], {"start": 3}, node=node | {"sample_every": 1})
    assert results.tasks.finish_s[0] == approx(4.5)


def test_an_order_about_containers_waits_for_a_cut_link(calls):
    sites = [{"name": name, "latency": 0, "bandwidth": 1e15} for name in "ab"]
    links = [{"between": ["a", "b"], "latency": 0, "bandwidth": 1e15}]
    keys = {"sites": sites, "links": links, "scheduler__site": "a", "workload__origin": "n"}
    failures = [{"link": ["a", "b"], "at": 4, "until": 6}]
    policy = steering((0, 0), (5, 1))
    with pytest.warns(UserWarning, match="messages between"):
        results = calls([5.5], node={"site": "b"}, failures=failures, policy=policy, **keys)
    assert results.tasks.finish_s[0] == approx(6 + 2 + 1)


def test_an_order_about_containers_waits_for_a_route_to_mend(calls):
    sites = [{"name": name, "latency": 0, "bandwidth": 1e15} for name in "abc"]
    links = [
        {"between": list(two), "latency": 0.1, "bandwidth": 1e15} for two in ("ab", "ac", "cb")
    ]
    keys = {"sites": sites, "links": links, "scheduler__site": "a", "platform__reroute_after": 5}
    failures = [{"link": ["a", "b"], "at": 0.5}]
    results = calls([6], node={"site": "b"}, failures=failures, policy=steering((1, 1)), **keys)
    assert list(results.containers.created_s) == approx([0.5 + 5 + 0.2])
