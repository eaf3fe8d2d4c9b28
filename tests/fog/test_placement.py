from collections import Counter

import pytest

import watsapi
from watsapi import Placement, RunError
from watsapi.experiment.planning.options import planned

MODULES = ["object-detector", "object-tracker", "concentration-calculator", "coordinator"]


def placed(policy, moved, **changes):
    with planned("fog-rush-hour", {"policy": policy, "set": {"moved": moved} | changes}) as plan:
        placer, _ = plan.cases[0].start(1)
    return placer


def at_the_centre(placer):
    """Return (on the centre cloudlet, in the cloud) for each of the four placed modules."""
    counts = Counter((module, node) for (_, module), node in placer.nodes.items())
    return [(counts[module, "cloudlet-2"], counts[module, "cloud"]) for module in MODULES]


def the_papers(policy, n):
    here, cloud = (4, 0), (0, 4)
    if policy == "concurrent" or n < 2:
        return [here, here, (n, 0), (n, 0)]
    if policy == "fcfs" or n == 12:
        return [here, here, (0, n), (0, n)]
    if n == 2:
        return [here, cloud, (n, 0), (n, 0)]
    return [cloud, cloud, (n, 0), (n, 0) if n < 9 else (0, n)]


@pytest.mark.parametrize("policy", ["concurrent", "fcfs", "delay-priority"])
def test_the_39_placements_are_the_papers(policy):
    for moved in range(13):
        assert at_the_centre(placed(policy, moved)) == the_papers(policy, moved), moved


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        # 3,400 + 3 × 450 fit exactly.
        ({"cloudlets.speed": "4750MIPS"}, [(4, 0), (4, 0), (3, 0), (3, 0)]),
        # The third calculator fits at 4,650, and its coordinator does not.
        ({"cloudlets.speed": "4749MIPS"}, [(4, 0), (4, 0), (3, 0), (0, 3)]),
        # The third camera's detector does not fit at 2 × 1,600 + 1,300, which frees the cloudlet.
        (
            {"applications.vsot.modules.object-detector.reserves": "1300MIPS"},
            [(0, 4), (0, 4), (3, 0), (3, 0)],
        ),
    ],
)
def test_another_capacity_or_reservation_gives_what_the_rules_give(changes, expected):
    assert at_the_centre(placed("fcfs", 3, **changes)) == expected


@pytest.mark.parametrize("moved", range(13))
def test_nearest_fit_overfills_no_cloudlet_and_needs_no_cloud(moved):
    reserves = dict(zip(MODULES, [550, 300, 350, 100], strict=True))
    load = Counter()
    for (_, module), node in placed("nearest-fit", moved).nodes.items():
        load[node] += reserves.get(module, 0)
    assert load["cloud"] == 0
    assert max(load.values()) <= 4000


def test_players_move_from_the_two_sides_in_turn():
    centre = [user for user, at in placed("fcfs", 3).cloudlets.items() if at == "cloudlet-2"]
    assert centre[4:] == ["west-player-1", "east-player-1", "west-player-2"]


def test_a_users_file_chooses_among_nodes_from_the_nearest_on(fog, write, tmp_path):
    write(
        "mine.py",
        """
        from watsapi import Placement

        class Second(Placement):
            def choose(self, instance, nodes):
                assert [node.name for node in nodes] == ["cloudlet-1", "cloudlet-2", "cloud"]
                return nodes[1]
        """,
    )
    results = watsapi.simulate(fog(), policy="mine.py:Second", out=tmp_path / "out")
    lines = (results.folder / "placement.csv").read_text().splitlines()
    assert lines[0].startswith("run_id,time_s,user,module,node")
    assert lines[2].startswith("0,0.0,user,far,cloudlet-2")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"choose": lambda self, instance, nodes: "cloud"}, "answered 'cloud'"),
        ({"place": lambda self, instances, nodes: []}, "left out user's far"),
        ({"choose": lambda self, instance, nodes: 1 / 0}, "ZeroDivisionError"),
    ],
)
def test_a_placement_that_returns_nonsense_is_told_so(fog, body, message):
    with pytest.raises(RunError, match=message):
        watsapi.simulate(fog(), policy=type("Wrong", (Placement,), body))
