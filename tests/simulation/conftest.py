"""Scenarios that mix features at random."""

import pytest

from watsapi.policies import BUNDLED

COUNT, RAM = 40, 4


@pytest.fixture
def mixture():
    """Draw the keys of a scenario with `COUNT` tasks, whose nodes each have `RAM`."""
    return draw_mixture


def draw_mixture(rng):
    def maybe(**keys):
        return keys if rng.random() < 0.4 else {}

    def uniform(least, most):
        return {"dist": "uniform", "min": least, "max": most}

    def span():
        at = rng.uniform(0, 8)
        return rng.choice([{"at": at}, {"at": at, "until": at + 3}, {"mtbf": 5, "mttr": 1}])

    def group(name):
        return {
            "name": name,
            "site": name,
            "count": 2,
            "speed": rng.uniform(1, 3),
            "cores": rng.randint(1, 3),
            "resources": {"ram": RAM},
            **maybe(sharing="time"),
            **maybe(background=0.3),
            **maybe(battery=rng.uniform(5, 50), idle_power=0.1, busy_power=2),
            **maybe(works_offline=True),
            **maybe(when_full="refuse"),
        }

    def scheduler(site):
        return {
            "site": site,
            "policy": rng.choice(sorted(BUNDLED)),
            **maybe(dispatch="rounds"),
            **maybe(overhead=0.01),
            **maybe(resubmit=2),
        }

    def offloading():
        phones = {"name": "phone", "count": 3, "speed": 1, "resources": {"ram": RAM}, "cores": 1}
        return {
            "nodes": [
                *(group | {"wired": True} for group in servers),
                phones | maybe(serves_others=True),
            ],
            "radio": {"access_points": ["a", "b"], **maybe(hand_over="lose")},
            "mobility": {"model": "dwell", "dwell": 3},
            "schedulers": [
                scheduler("b")
                | {"at": rng.choice(["centre", "origin", "site"])}
                | maybe(load_reports=rng.choice([0.5, "instant", "none"]))
            ],
            "workload.origin": "phone",
        }

    servers = [group("a"), group("c")]
    figures = {"latency": rng.choice([0, 0.02]), "bandwidth": 1e4}
    return {
        "seed": rng.randrange(1000),
        "sites": [{"name": name, **figures} for name in "abc"],
        "links": [
            {"between": list(ends), **figures, **maybe(overhead=0.01)} for ends in ("ab", "bc")
        ],
        "nodes": servers,
        "schedulers": [scheduler(site) for site in "ab"[: rng.randint(1, 2)]],
        "failures": [
            subject | span()
            for subject in ({"node": "a-1"}, {"node": "c"}, {"link": ["b", "c"]})
            if rng.random() < 0.4
        ],
        "workload": {
            "count": COUNT,
            "flops": uniform(0.1, 2),
            **maybe(input=uniform(1, 3000), output=uniform(1, 3000)),
            **maybe(arrival="poisson", rate=4),
            **maybe(needs={"ram": uniform(1, RAM + 0.2)}),
            **maybe(deadline=uniform(1, 9)),
            **maybe(timeout=1),
        },
        **maybe(mobility={"model": "random-waypoint", "speed": 9, "pause": 1}),
        **maybe(platform={"network_model": "pipelined"}),
        **maybe(noise={"task": 0.2}),
        **maybe(**offloading()),
    }
