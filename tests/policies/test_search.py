"""Scoring assignments, and the metaheuristics that search among them."""

import random
from itertools import product

import pytest

import watsapi

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
SCORING = """
from watsapi import Policy

class Scoring(Policy):
    def schedule(self, pending, workers):
        assignment = [task.id % 3 % 2 for task in pending]
        self.record(**self.scorer(pending, workers)(assignment)._asdict())
        return zip(pending, [workers[position] for position in assignment])
"""


def test_a_score_is_what_the_run_then_comes_to(scenario, write):
    nodes = {"name": "n", "count": 2, "speed": [1, 3], "cores": 2, "price": 2}
    stated = scenario(
        nodes=[nodes | {"idle_power": 0, "busy_power": 8}],
        workload={"count": 9, "flops": {"dist": "uniform", "min": 1, "max": 6}, "deadline": 5},
    )
    results = watsapi.simulate(stated, policy=f"{write('scoring.py', SCORING)}:Scoring")
    score, run = results.recorded.loc[0], results.runs.loc[0]
    assert 0 < score.missed < 9
    assert score[["makespan", "cost", "energy", "missed", "response"]].tolist() == pytest.approx(
        [run.makespan_s, run.cost, run.energy_j, 9 * (1 - run.success_rate), run.mean_response_s]
    )


@pytest.mark.parametrize("seed", range(12))
def test_both_come_within_five_percent_of_the_best_assignment(scenario, seed):
    draw = random.Random(seed)
    speeds = [draw.uniform(1, 4) for _ in range(3)]
    sizes = [draw.uniform(1, 20) for _ in range(draw.randint(5, 9))]
    best = min(
        max(
            sum(size for size, chosen in zip(sizes, choice, strict=True) if chosen == speed) / speed
            for speed in speeds
        )
        for choice in product(speeds, repeat=len(sizes))
    )
    stated = scenario(
        nodes__count=3,
        nodes__speed=speeds,
        workload={"count": len(sizes), "flops": {"dist": "sequence", "values": sizes}},
    )
    runs = watsapi.simulate(stated, policy=["genetic", "pso"], seed=seed).runs
    assert runs.makespan_s.between(best - 1e-6, 1.05 * best).all()


@pytest.mark.parametrize("policy", ["genetic", "pso"])
def test_a_window_collects_arrivals_and_the_objective_can_be_chosen(scenario, policy):
    stated = scenario(
        nodes=[
            {"name": "dear", "speed": 9, "price": 99},
            {"name": "cheap", "speed": 1, "price": 1},
        ],
        workload={"count": 4, "flops": 1, "arrival": "periodic", "rate": 1},
        scheduler={"policy": policy, "params": {"window": 1.5, "objective": "cost"}},
    )
    tasks = watsapi.simulate(stated).tasks
    assert set(tasks.worker) == {"cheap"}
    assert (tasks.dispatch_s - tasks.arrival_s).tolist() == pytest.approx([1.5, 0.5, 1.5, 0.5])


@pytest.mark.parametrize(
    ("window", "problem"), [("soon", ": 'soon' is not a time"), (-1, " is -1. Give a number")]
)
def test_a_window_that_is_no_time_is_named(scenario, window, problem):
    with pytest.raises(watsapi.RunError, match=f"window{problem}"):
        watsapi.simulate(scenario(), policy={"slow": ("genetic", {"window": window})})


@pytest.mark.parametrize("name", ["population", "iterations"])
def test_a_count_may_be_a_float_but_must_be_whole(scenario, name):
    """Four tasks of 1 s on two nodes take 2 s."""
    runs = watsapi.simulate(scenario(), policy={"g": ("genetic", {name: 10.0})}).runs
    assert runs.makespan_s[0] == pytest.approx(2)
    with pytest.raises(watsapi.RunError, match=rf"{name} is 2\.5\. Give a whole number"):
        watsapi.simulate(scenario(), policy={"g": ("genetic", {name: 2.5})})
