"""A policy that loses work is never called the leader, and one that is better still is."""

from pathlib import Path

import pytest

import watsapi
from watsapi.analysis.report.conclusion import conclusion

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")

FAST, SLOW, DROPS, LAST, STARVES, DROPS_DATA, DEFERS = (
    f"{Path(__file__).with_name('rivals.py')}:{name}"
    for name in ("Fast", "Slow", "Drops", "Last", "Starves", "DropsData", "Defers")
)
SIZES = {"dist": "sequence", "values": [1, 1, 1, 9]}
SITE = {"name": "lab", "latency": 0, "bandwidth": 1e18}
TASKS = {
    "sites": [SITE],
    "nodes": [{"name": "n", "count": 2, "speed": [1, 2], "idle_power": 0, "busy_power": 1}],
    "workload": {"count": 8, "flops": SIZES},
}
STREAM = {"arrival": "periodic", "rate": 0.05}
PHONE = {"name": "phone", "site": "lab"}
CHAINS = [
    {"name": name, "count": 2, "flops": flops, "workflow": {"shape": "chain", "layers": 2}}
    for name, flops in (("light", 1), ("heavy", 9))
]
STUDIES = {
    "a batch": ({}, "completion_rate", "makespan_s"),
    "a stream": ({"workload": TASKS["workload"] | STREAM}, "completion_rate", "mean_response_s"),
    "offloading": (
        {
            "nodes": [*TASKS["nodes"], PHONE],
            "workload": TASKS["workload"] | STREAM | {"origin": "phone"},
            "scheduler": {"at": "origin"},
        },
        "completion_rate",
        "mean_response_s",
    ),
    "workflows": (
        {"workload": {}, "workloads": CHAINS},
        "workflow_success_rate",
        "workflow_makespan_s",
    ),
}
POLICIES = {"slow": SLOW, "drops": DROPS, "fast": FAST}

FOG = {
    "kind": "fog",
    "duration": 20,
    "cloud": {"speed": 4000},
    "cloudlets": [{"name": "edge", "speed": 1000, "latency": 0.02, "bandwidth": 1e18}],
    "users": [
        {"name": "u", "application": "@a", "cloudlet": "edge", "speed": 1000}
        | {"latency": 0.001, "bandwidth": 1e18}
    ],
    "applications": [
        {
            "name": "@a",
            "sensors": [{"name": "eye", "every": 0.1}],
            "actuators": [{"name": "hand"}],
            "modules": [{"name": "m"}],
            "edges": [
                {"source": "eye", "target": "m", "instructions": 10},
                {"source": "m", "target": "hand"},
            ],
            "loops": [{"name": "l", "path": ["eye", "m", "hand"]}],
        }
    ],
}


def compared(scenario, policies, changes=None, repetitions=2, **options):
    results = watsapi.simulate(scenario, policy=policies, repetitions=repetitions, set=changes)
    return watsapi.compare(results, **options)


def verdict(comparison):
    [found] = comparison.to_dict()["verdicts"]
    assert conclusion(comparison.experiments, []).startswith(found["statement"])
    return found


@pytest.mark.parametrize("study", STUDIES)
def test_dropping_the_hard_work_loses_and_being_quicker_wins(study):
    changes, share, time = STUDIES[study]
    comparison = compared(TASKS | changes, POLICIES)
    found = comparison.to_dict()
    assert [(row["subject"], row["metric"]) for row in found["policies"]] == [
        ("drops", share),
        ("fast", time),
    ]
    [replaced] = found["times"]
    assert (replaced["metric"], replaced["share_done"]) == (time, share)
    assert replaced["relative"] < found["policies"][1]["relative"] < 0
    assert replaced["subject_done"] == (0.5 if study == "workflows" else 0.75)
    assert (verdict(comparison)["leader"], verdict(comparison)["metric"]) == ("fast", time)
    assert "drops did less of the work" in verdict(comparison)["statement"]


@pytest.mark.parametrize("metric", [None, "p99_response_s", "energy_j"])
def test_a_slow_policy_that_does_all_the_work_leads_under_any_metric(metric, shown):
    comparison = compared(TASKS, {"drops": DROPS, "slow": SLOW}, metric=metric)
    [row] = comparison.to_dict()["policies"]
    assert row["metric"] == (metric or "completion_rate")
    assert verdict(comparison)["leader"] == "slow"
    assert "100.0 / 75.0 %" in shown(comparison)


def test_dropping_one_huge_task_in_a_hundred_wins_nothing():
    sizes = {"workload.count": 100, "workload.flops.values": [1] * 99 + [50]}
    comparison = compared(TASKS, {"drops": DROPS, "fast": FAST}, sizes)
    [row] = comparison.to_dict()["policies"]
    assert (row["metric"], row["baseline_done"]) == ("makespan_s", 0.99)
    assert (verdict(comparison)["leader"], verdict(comparison)["metric"]) == ("fast", "giga_ops")


def test_dropping_the_one_task_with_much_data_wins_nothing():
    sizes = {"dist": "sequence", "values": [1] * 99 + [999]}
    changes = {"workload": {"count": 100, "flops": 1, "input": sizes}, "sites.bandwidth": 1}
    found = verdict(compared(TASKS, {"drops": DROPS_DATA, "fast": FAST}, changes))
    assert (found["leader"], found["metric"]) == ("fast", "completed_bytes")


def test_a_scenario_that_lost_one_huge_task_gets_a_note(folder):
    whole = folder([{"makespan_s": 100, "completion_rate": 1, "giga_ops": 10}], "wide")
    cut = folder([{"makespan_s": 5, "completion_rate": 0.99, "giga_ops": 1}], "narrow")
    assert "narrow (simulated) lost few tasks, but large ones: it has 90.0 % less" in " ".join(
        watsapi.compare(whole, cut).notes
    )


def test_work_that_was_put_off_to_speed_a_workflow_up_is_named():
    mixed = TASKS | {
        "workload": {},
        "workloads": [{"name": "bag", "count": 2, "flops": 9}, CHAINS[0]],
    }
    found = verdict(compared(mixed, {"defers": DEFERS, "fast": FAST}))
    assert "But the makespan is 1009 s for defers and 11 s for fast." in found["statement"]


def test_a_policy_that_fails_a_whole_case_does_not_lead(folder):
    runs = [
        {"policy": policy, "workers": workers, "makespan_s": time}
        for workers in (1, 2)
        for policy, time in (("a", 1), ("b", 2), ("c", 3))
    ]
    runs[0] |= {"status": "failed"}
    found = verdict(watsapi.compare(folder(runs)))
    assert found["leader"] == "b"
    assert "a failed in more runs than a rival" in found["statement"]


@pytest.mark.parametrize(("source", "leader"), [("simulated", "b"), ("emulated", "a")])
def test_a_policy_that_fails_on_some_seeds_does_not_lead_in_simulation(folder, source, leader):
    runs = [
        {"policy": policy, "repetition": n, "makespan_s": time}
        for n in range(4)
        for policy, time in (("a", 1), ("b", 2), ("c", 3))
    ]
    runs[0] |= {"status": "failed"}
    assert verdict(watsapi.compare(folder(runs, source=source)))["leader"] == leader


@pytest.mark.parametrize(
    ("done", "leader", "words"),
    [(1.0, "b", "only b is left"), (0.5, None, "a failed in more runs than a rival")],
)
def test_a_rivals_crash_crowns_no_policy_that_does_less_work(folder, done, leader, words):
    runs = [
        {"policy": policy, "repetition": n, "makespan_s": 1.0, "completion_rate": share}
        for n in range(4)
        for policy, share in (("a", 1.0), ("b", done))
    ]
    runs[0] |= {"status": "failed"}
    found = verdict(watsapi.compare(folder(runs)))
    assert found["leader"] == leader
    assert words in found["statement"]


@pytest.mark.parametrize("order", ["xy", "yx"])
@pytest.mark.parametrize(("delay", "leader"), [(1.1, "a"), (2.0, None)])
def test_a_fogs_leader_does_not_depend_on_the_order_of_its_applications(
    folder, order, delay, leader
):
    runs = [
        {"policy": policy, "moved": 0, "queue_growing": 0, "x_delay_s": x, "y_delay_s": y}
        | {"x_unfinished_loops": stuck, "y_unfinished_loops": 0}
        for policy, x, y, stuck in (("a", 1.0, delay, 9), ("b", 4.0, 1.0, 1))
    ]
    path = folder(runs, scenario={"kind": "fog"}, judged_by=[f"{name}_delay_s" for name in order])
    found = verdict(watsapi.compare(path))
    assert found["leader"] == leader
    assert "which no delay counts: 9 for a and 1 for b" in found["statement"]


def test_a_verdict_names_the_application_that_its_leader_neglects_most(folder):
    runs = [
        {"policy": policy, "makespan_s": time, "bulk.success_rate": 1.0}
        | {"alarm.success_rate": alarm, "log.success_rate": log}
        for policy, time, alarm, log in (("a", 1, 0.0, 0.9), ("b", 2, 1.0, 1.0))
    ]
    statement = verdict(watsapi.compare(folder(runs)))["statement"]
    assert statement.endswith("But the success rate of alarm is 0.0 % for a and 100.0 % for b.")


def test_a_lead_in_work_done_comes_with_the_time_that_it_took(folder):
    runs = [
        {"policy": policy, "makespan_s": time, "mean_response_s": time, "completion_rate": done}
        for policy, time, done in (("a", 500, 1.0), ("b", 2, 0.8))
    ]
    found = verdict(watsapi.compare(folder(runs)))
    assert found["leader"] == "a"
    assert "But the mean response is 500 s for a and 2 s for b." in found["statement"]


def test_the_verdicts_means_are_of_the_runs_that_its_two_policies_share(folder):
    times = {"a": [1, 3], "b": [2, 6], "c": [9, None]}
    runs = [
        {"policy": policy, "repetition": n, "makespan_s": time}
        for policy, own in times.items()
        for n, time in enumerate(own)
    ]
    assert "2 s, against 4 s" in verdict(watsapi.compare(folder(runs)))["statement"]


def test_serving_one_loop_and_losing_another_is_no_lead(folder):
    runs = [
        {"policy": policy, "moved": 0, "queue_growing": 0}
        | {"a_success_rate": one, "a_completion_rate": 1, "a_b_completion_rate": 1 - one}
        for policy, one in (("this", 1), ("that", 0))
    ]
    path = folder(runs, scenario={"kind": "fog"}, judged_by=["a_success_rate"])
    found = verdict(watsapi.compare(path))
    assert found["leader"] is None
    assert "no policy leads" in found["statement"]


def test_rejected_tasks_are_not_a_queue():
    stream = TASKS["workload"] | STREAM | {"count": 80}
    assert not compared(TASKS | {"workload": stream}, {"drops": DROPS}).table.queue_growing.any()


def test_a_tie_in_deadlines_met_is_not_broken_by_dropping_the_late_tasks():
    changes = {"workload": TASKS["workload"] | STREAM | {"deadline": 2}}
    comparison = compared(TASKS | changes, POLICIES)
    assert {row["metric"] for row in comparison.to_dict()["policies"]} == {"success_rate"}
    assert comparison.table.success_rate.tolist() == [0.75] * 3
    assert verdict(comparison)["leader"] == "fast"


def test_a_policy_that_finishes_nothing_is_compared_all_the_same():
    comparison = compared(TASKS, {"drops": DROPS, "slow": SLOW}, {"workload.flops": 9})
    [row] = comparison.to_dict()["policies"]
    assert (row["metric"], row["subject_mean"], row["baseline_mean"]) == ("completion_rate", 1, 0)
    assert verdict(comparison)["leader"] == "slow"


def test_equal_policies_tie():
    found = verdict(compared(TASKS, {"one": FAST, "two": FAST}))
    assert found["leader"] is None
    assert "one and two tie" in found["statement"]


def test_work_lost_in_one_case_of_a_sweep_does_not_vanish_in_the_mean(folder):
    runs = [
        {"policy": policy, "workers": n, "makespan_s": 10.0, "completion_rate": 1.0}
        for policy in "ab"
        for n in range(1, 11)
    ]
    runs[0] |= {"makespan_s": 1.0, "completion_rate": 0.9}
    assert verdict(watsapi.compare(folder(runs)))["leader"] == "b"


@pytest.mark.parametrize(("done", "is_explained"), [(0.9, True), (0.5, False)])
def test_a_verdict_says_when_one_case_has_put_a_policy_out(folder, done, is_explained):
    """The mean over ten cases is 1 or 5 points behind, and 2 points are allowed."""
    runs = [
        {"policy": policy, "workers": n, "makespan_s": time, "completion_rate": 1.0}
        for policy, time in [("a", 1.0), ("b", 2.0), ("c", 3.0)]
        for n in range(1, 11)
    ]
    runs[0]["completion_rate"] = done
    found = verdict(watsapi.compare(folder(runs)))
    assert found["leader"] == "b"
    assert ("too large in at least one case" in found["statement"]) == is_explained


@pytest.mark.parametrize(
    ("loss", "losers", "leader", "words"),
    [
        ({}, "a", "a", "a has the highest success rate"),
        ({"completion_rate": 0.9}, "a", None, "too large in at least one case"),
        ({"completion_rate": 0.9}, "ab", None, "99.0 % for a and 100.0 % for c"),
        ({"completion_rate": 0.99, "completed": 99, "giga_ops": 5.0}, "a", None, "no policy leads"),
    ],
    ids=["nothing", "tasks", "tasks, like the next policy", "one huge task"],
)
def test_deadlines_buy_no_lead_for_work_lost_in_one_case(folder, loss, losers, leader, words):
    runs = [
        {"policy": policy, "workers": n, "success_rate": rate, "energy_j": 1 / rate}
        | {"completion_rate": 1.0, "giga_ops": 10.0, "makespan_s": 1.0}
        | (loss if n == 1 and policy in losers else {})
        for policy, rate in [("a", 0.8), ("b", 0.6), ("c", 0.4)]
        for n in range(1, 11)
    ]
    path = folder(runs, judged_by=["success_rate"])
    found = verdict(watsapi.compare(path, metric="energy_j"))
    assert found["leader"] == leader
    assert words in found["statement"]


def test_times_are_compared_on_the_seeds_where_both_policies_finish_their_workflow():
    keys = {
        "nodes.speed": 1,
        "failures": [{"node": "n-1", "mtbf": 3, "mttr": 1}],
        "workload": {
            "workflow": {"shape": "chain", "layers": 3},
            "flops": {"dist": "exponential", "mean": 1},
        },
    }
    comparison = compared(TASKS, {"safe": LAST, "heft": "heft"}, keys, repetitions=12)
    finished = comparison.experiments[0].runs.query("policy == 'heft'").workflow_success_rate.sum()
    [time] = comparison.to_dict()["times"]
    assert 0 < finished == time["subject_runs"] == time["baseline_runs"] < 12
    assert time["difference"] == pytest.approx(0, abs=1e-6)
    assert verdict(comparison)["leader"] == "safe"


def test_dropping_independent_tasks_does_not_buy_a_quicker_workflow():
    bag = {"name": "bag", "count": 2, "flops": 9}
    mixed = TASKS | {"workload": {}, "workloads": [bag, CHAINS[0]]}
    comparison = compared(mixed, {"drops": DROPS, "fast": FAST})
    assert comparison.to_dict()["policies"][0]["metric"] == "completion_rate"
    assert verdict(comparison)["leader"] == "fast"


@pytest.mark.parametrize(
    ("failures", "leader", "metric"),
    [
        ([], "concurrent", "@a_delay_s"),
        ([{"node": "edge", "at": 1}], "cloud-only", "@a_completion_rate"),
    ],
)
def test_a_placement_wins_on_delay_unless_it_loses_messages(failures, leader, metric):
    comparison = compared(FOG | {"failures": failures}, ["cloud-only", "concurrent"])
    assert comparison.to_dict()["policies"][0]["metric"] == metric
    assert verdict(comparison)["leader"] == leader


def test_passes_that_are_merely_under_way_count_neither_way():
    changes = {"duration": 1.01, "cloudlets.latency": 0.1}
    comparison = compared(FOG, ["cloud-only", "concurrent"], changes)
    assert comparison.table["@a_unfinished_loops"].tolist() == [2, 1]
    assert comparison.table["@a_completion_rate"].tolist() == [1, 1]
    assert verdict(comparison)["leader"] == "concurrent"


@pytest.mark.parametrize("speed", [4000, 180])
def test_a_placement_that_leaves_one_users_passes_stuck_does_not_lead(speed):
    changes = {"users.count": 2, "users.can_host": True, "users.speed": 1e-3, "cloud.speed": speed}
    comparison = compared(FOG, {"starves": STARVES, "cloud": "cloud-only"}, changes)
    assert comparison.table["@a_delay_s"].is_monotonic_increasing
    assert comparison.table.queue_growing.tolist() == [1, speed < 200]
    assert verdict(comparison)["leader"] == "cloud"


def test_a_metric_can_be_a_value_that_the_policy_recorded():
    results = watsapi.simulate(TASKS, policy={"fast": FAST, "slow": SLOW}, repetitions=2)
    comparison = watsapi.compare(results, metric="size")
    assert comparison.table["size"].tolist() == pytest.approx([3, float("nan")], nan_ok=True)
    assert any("size has no value in 2 of the 4 runs" in note for note in comparison.notes)
    with pytest.raises(watsapi.InputError, match="not all values recorded as 'word' are numbers"):
        watsapi.compare(results, metric="word")
    with pytest.raises(watsapi.InputError, match=r"no metric 'sizes'.*size"):
        watsapi.compare(results, metric="sizes")


@pytest.mark.parametrize("arrival", ["periodic", "poisson"])
def test_a_queue_that_is_still_growing_is_named_and_a_busy_stable_one_is_not(arrival):
    stream = {"count": 400, "flops": 2, "arrival": arrival, "rate": 1}
    scenario = TASKS | {"workload": stream, "sweep": {"workload.rate": [0.8, 1.25]}}
    comparison = compared(scenario, {"fast": FAST}, repetitions=3)
    assert comparison.table.queue_growing.round().tolist() == [0, 1]
    assert "still growing at the end of the run in 1 of 2 cases" in conclusion(
        comparison.experiments, []
    )


def test_the_conclusion_gives_a_time_that_is_much_further_off_and_each_true_count(folder):
    def runs(*figures):
        return [
            {"workers": n, "makespan_s": makespan, "p95_response_s": p95}
            for n, (makespan, p95) in enumerate(figures, 1)
        ]

    simulated = folder(runs((102, 13), (104, 10), (100, None)))
    real = folder(runs((100, 10), (100, 10), (100, None)), source="measured")
    comparison = watsapi.compare(simulated, real, replay=False)
    text = conclusion(comparison.experiments, comparison.accuracy)
    assert "makespan is off by 2.0 % at the median and 4.0 % at worst, over 3 cases" in text
    assert "is further off: 15.0 % at the median and 30.0 % at worst, over 2 cases" in text


def test_a_simulation_that_misses_a_loss_of_work_says_so(folder):
    simulated = folder([{"makespan_s": 10, "completion_rate": 1}])
    real = folder([{"makespan_s": 10, "completion_rate": 0.5}], source="measured")
    comparison = watsapi.compare(simulated, real, replay=False)
    assert "completion rate is further off: 100.0 %, in 1 case" in conclusion(
        comparison.experiments, comparison.accuracy
    )


def with_deadlines(folder, metric, **policies):
    """Each policy has its share done, its share in time, and its value of the metric."""
    columns = "completion_rate", "success_rate", metric
    runs = [dict(zip(columns, own, strict=True), policy=name) for name, own in policies.items()]
    path = folder(runs, judged_by=["success_rate"])
    return watsapi.compare(path, metric=metric)


@pytest.mark.parametrize(
    ("metric", "unit"), [("origin_energy_j", " J"), ("carbon_g", " g"), ("cost", "")]
)
def test_no_policy_leads_on_a_bill_by_being_late(folder, metric, unit):
    found = verdict(with_deadlines(folder, metric, lazy=(1, 0, 10), keen=(1, 1, 20)))
    assert (found["leader"], found["metric"]) == ("keen", "success_rate")
    assert f"is 20{unit} for keen and 10{unit} for lazy. But the success" in found["statement"]


def test_the_chosen_metric_decides_among_those_within_two_points_of_the_most_deadlines_met(folder):
    policies = {"lazy": (1, 0.97, 10), "near": (1, 0.98, 15), "keen": (1, 1, 20)}
    found = verdict(with_deadlines(folder, "energy_j", **policies))
    assert (found["leader"], found["metric"]) == ("near", "energy_j")
    assert "lazy met fewer deadlines, and so cannot lead" in found["statement"]


def test_a_leader_that_is_as_late_as_its_rival_is_said_to_be_late(folder):
    found = verdict(with_deadlines(folder, "energy_j", lazy=(1, 0, 10), keen=(1, 0.01, 20)))
    assert found["leader"] == "lazy"
    assert "The success rate is only 0.0 % for lazy and 1.0 % for keen." in found["statement"]


@pytest.mark.parametrize("in_time", [0, 0.4])
def test_neither_leads_if_one_is_late_and_the_other_drops_work(folder, in_time):
    comparison = with_deadlines(folder, "energy_j", lazy=(1, in_time, 10), drops=(0.5, 0.5, 20))
    assert verdict(comparison)["leader"] is None
