"""Each metric, worked out from the records by plain arithmetic, is the same wherever it stands."""

import random
from collections import defaultdict
from math import isnan, nan
from statistics import fmean, quantiles

import pytest

import watsapi

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
POLICIES = ["random", "earliest-finish"]


def mean(values):
    return fmean(values) if values else nan


def percentile(values, percent):
    if len(values) < 2:
        return mean(values)
    return quantiles(values, n=100, method="inclusive")[percent - 1]


def fates(attempts):
    """Give each task its first attempt that completed, or else its last."""
    found = {}
    for attempt in attempts.itertuples():
        if attempt.task not in found or found[attempt.task].status != "completed":
            found[attempt.task] = attempt
    return list(found.values())


def is_in_time(task):
    return task.status == "completed" and (isnan(task.deadline_s) or task.end_s <= task.deadline_s)


def of_tasks(tasks):
    times = [task.end_s - task.arrival_s for task in tasks if task.status == "completed"]
    return {
        "completion_rate": mean([task.status == "completed" for task in tasks]),
        "success_rate": mean(list(map(is_in_time, tasks))),
        "mean_response_s": mean(times),
        "p95_response_s": percentile(times, 95),
        "p99_response_s": percentile(times, 99),
    }


def of_workflows(tasks, warmup):
    grouped = defaultdict(list)
    for task in (task for task in tasks if not isnan(task.workflow)):
        grouped[task.workflow].append(task)
    if not grouped:
        return {}
    whole = [own for own in grouped.values() if own[0].task >= warmup]
    done = [own for own in whole if all(task.status == "completed" for task in own)]
    figures = {
        "workflow_success_rate": mean([all(map(is_in_time, own)) for own in whole]),
        "workflow_makespan_s": mean([max(t.end_s for t in own) - own[0].arrival_s for own in done]),
    }
    if not isnan(tasks[0].deadline_s):
        figures["workflow_completion_rate"] = len(done) / len(whole) if whole else nan
    return figures


def of_run(tasks, warmup, has_origins):
    done = [task for task in tasks if task.status == "completed"]
    measured = [task for task in tasks if task.task >= warmup]
    figures = of_tasks(measured) | of_workflows(tasks, warmup)
    figures |= {"tasks": len(tasks), "completed": len(done)}
    figures["makespan_s"] = max((task.end_s for task in done), default=nan)
    figures["giga_ops"] = sum(task.flops * task.cores for task in done) / 1e9
    if has_origins:
        late = [t.status in ("completed", "expired") and not is_in_time(t) for t in measured]
        figures |= {"miss_rate": 1 - figures["success_rate"], "missed.late": mean(late)}
    return figures


def check(found, expected):
    assert {name: found[name] for name in expected} == pytest.approx(
        expected, rel=1e-9, abs=1e-15, nan_ok=True
    )


def check_comparison(results, expected):
    """`expected` has the figures of each policy's runs, in the order of their seeds."""
    compared = watsapi.compare(results).to_dict()
    for case in compared["cases"]:
        runs = expected[case["policy"]]
        means = {name: mean([r[name] for r in runs if not isnan(r[name])]) for name in runs[0]}
        check({name: nan if case.get(name) is None else case[name] for name in means}, means)
    for row in compared["policies"] + compared["times"]:
        for name, kind in (row["metric"], "mean"), (row["share_done"], "done"):
            sides = zip(expected[row["subject"]], expected[row["baseline"]], strict=True)
            pairs = [(a[name], b[name]) for a, b in sides if name and not isnan(a[name] + b[name])]
            means = [fmean(side) for side in zip(*pairs, strict=True)] or [None, None]
            assert [row[f"subject_{kind}"], row[f"baseline_{kind}"]] == pytest.approx(means)


@pytest.mark.parametrize("seed", range(16))
def test_the_metrics_of_tasks_and_workflows_follow_from_the_records(scenario, mixture, seed):
    rng = random.Random(seed)
    keys, warmup = (
        mixture(rng, without={"workflows", "central-tasks-too"}).keys(),
        rng.choice([0, 5]),
    )
    shared = keys.pop("workload") | {"count": 8, "warmup": warmup}
    flow = {"workflow": {"shape": "layered", "layers": 2, "width": 2}, "count": 3}
    applications = [{"name": name, **(flow if rng.random() < 0.5 else {})} for name in "pq"]
    keys |= {"workload": {}, "workloads": [shared | own for own in applications]}
    results = watsapi.simulate(scenario(**keys), policy=POLICIES, repetitions=2)
    by_application, expected = results.by("application"), defaultdict(list)
    for run in results.runs.to_dict("records"):
        tasks = fates(results.tasks[results.tasks.run_id == run["run_id"]])
        figures = of_run(tasks, warmup, "origin" in shared)
        for row in by_application[by_application.run_id == run["run_id"]].to_dict("records"):
            own = [task for task in tasks if task.application == row["application"]]
            its = of_tasks([task for task in own if task.task >= warmup])
            its |= of_workflows(own, warmup)
            check(row, its)
            columns = {"success_rate", "mean_response_s", "workflow_success_rate"} & its.keys()
            check(run, {f"{row['application']}.{name}": its[name] for name in columns})
        check(run, figures)
        expected[run["policy"]].append(figures)
    check_comparison(results, expected)


@pytest.mark.parametrize("seed", range(8))
def test_the_metrics_of_a_fog_follow_from_its_readings_and_its_finished_passes(seed):
    rng = random.Random(seed)
    users, deadline, wire = rng.randint(1, 3), rng.uniform(0.3, 1), {"bandwidth": 1e3}
    battery = {"battery": rng.uniform(5, 50), "idle_power": 1, "busy_power": 2}
    subjects = [{"node": "k-1"}, {"node": "u"}, {"link": ["k-1", "cloud"]}]
    fog = {
        "kind": "fog",
        "duration": 30,
        "cloud": {"speed": 50},
        "cloudlets": [{"name": "k", "count": 2, "speed": rng.uniform(2, 9), "latency": 0.2} | wire],
        "users": [
            {"name": "u", "count": users, "application": "a", "cloudlet": "k-1", "speed": 5}
            | {"latency": 0.01, **wire, **rng.choice([{}, battery])}
        ],
        "failures": [s | {"mtbf": 9, "mttr": 2} for s in subjects if rng.random() < 0.5],
        "applications": [
            {
                "name": "a",
                "sensors": [{"name": "s", "every": 0.5}],
                "actuators": [{"name": "o"}],
                "modules": [{"name": "m", "state": 99}],
                "edges": [
                    {"source": "s", "target": "m", "instructions": 1, "size": 9},
                    {"source": "m", "target": "o"},
                ],
                "loops": [{"name": "l", "path": ["s", "m", "o"], "deadline": deadline}],
            }
        ],
    }
    results = watsapi.simulate(fog, policy=["cloud-only", "nearest-fit"], repetitions=2)
    unfinished, expected = results.table("unfinished.parquet"), defaultdict(list)
    for run, row in zip(
        *(t.to_dict("records") for t in (results.runs, results.by("loop"))), strict=True
    ):
        delays = results.loops.delay_s[results.loops.run_id == run["run_id"]].tolist()
        own = unfinished[(unfinished.run_id == run["run_id"]) & (unfinished.status == "under_way")]
        readings, fresh = 60 * users, sum(30 - start <= deadline for start in own.start_s)
        figures = {
            "delay_s": mean(delays),
            "p95_delay_s": percentile(delays, 95),
            "unfinished_loops": run["messages_under_way"],
            "completion_rate": len(delays) / (readings - run["messages_under_way"]),
            "success_rate": sum(delay <= deadline for delay in delays) / (readings - fresh),
        }
        check(row, figures)
        expected[run["policy"]].append({f"a_{name}": value for name, value in figures.items()})
        check(run, expected[run["policy"]][-1])
    check_comparison(results, expected)
