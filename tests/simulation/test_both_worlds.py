"""Short random mixtures end alike in simulation and on the local testbed."""

import os
import random

import pytest

import watsapi

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
# Only a simulation has the first three. Several real schedulers cannot share a battery, and
# whether a worker is full when a task comes is a race by its nature.
WITHOUT = {"background", "noise", "sees-workers", "battery", "refusal"}
BY_ID = """
from watsapi import Policy

class ById(Policy):
    def choose(self, task, workers):
        return workers[task.id % len(workers)]
"""


def endings(results):
    return results.tasks.groupby(["task", "run_id"]).status.last().unstack()


@pytest.mark.parametrize("seed", range(int(os.environ.get("MIXTURES", 3))))
def test_a_task_ends_on_nodes_as_in_simulation_unless_it_is_in_a_race(
    scenario, mixture, write, seed
):
    """A task is in a race if a busy machine's delays can change its end. Most must not be."""
    rng, safe, by_id = random.Random(seed), {}, f"{write('by_id.py', BY_ID)}:ById"
    while len(safe) < 12:
        drawn = mixture(rng, WITHOUT, count=20, span=1.5)
        keys = drawn.keys() | {"schedulers.policy": "heft" if "planner" in drawn else by_id}
        keys |= {"sites.bandwidth": 1e7, "links.bandwidth": 1e7}
        delays = {"sweep": {"nodes.overhead": [0, 0.02, 0.05, 0.1], "noise.task": [0, 0.3]}}
        ends = endings(watsapi.simulate(scenario(**keys, **delays), jobs=1))
        safe = ends[ends.nunique(axis="columns") == 1][0].to_dict()
    real = endings(watsapi.validate(scenario(**keys)))[0]
    assert len(real) == drawn.count
    assert real[list(safe)].to_dict() == safe
