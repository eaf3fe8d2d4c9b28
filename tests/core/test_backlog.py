import random

import pytest

from watsapi import Task
from watsapi.core.contracts.worker import Ledger, Viewpoint, WorkerSpec
from watsapi.core.scheduling.backlog import NeedsBacklog


@pytest.mark.parametrize("seed", range(20))
def test_the_trees_give_what_a_scan_of_a_sorted_list_would(seed):
    rng, backlog, waiting, after = random.Random(seed), NeedsBacklog(), [], (-1, -1)

    def amounts():
        return tuple(rng.randrange(5) for _ in range(1 + seed % 4))

    for number in range(400):
        if rng.random() < 0.5:
            waiting.append((rng.randrange(9), number, Task(number, 1, needs=amounts())))
            backlog.passed.append(waiting[-1])
            backlog.rewind()
            after = (-1, -1)
            continue
        rooms = [amounts(), amounts()]
        fitting = [
            entry
            for entry in sorted(waiting)
            if entry[:2] > after
            and any(
                all(a <= b for a, b in zip(entry[2].needs, room, strict=True)) for room in rooms
            )
        ]
        assert (
            backlog.take(
                [
                    Ledger(WorkerSpec(0, "n", "s", 1, resources=room), Viewpoint("n", "s")).view
                    for room in rooms
                ]
            )
            == [*fitting, None][0]
        )
        if fitting:
            waiting.remove(fitting[0])
            after = fitting[0][:2]
    assert sorted(backlog) == sorted(waiting)
