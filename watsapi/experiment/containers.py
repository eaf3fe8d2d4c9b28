"""The table of a run's containers and the metrics that follow from it, for tasks and fog alike."""

from collections.abc import Mapping, Sequence
from math import nan

from watsapi.core.functions import Life
from watsapi.results.layout import CONTAINERS
from watsapi.results.metrics import of_containers
from watsapi.results.rows import Finished, Rows


def add_containers(finished: Finished, lives: Mapping[str, Sequence[Life]], window: float) -> None:
    """Add the table and the metrics, which are means over a `window`. Lives end with that."""
    rows = []
    for node, life in ((node, life) for node, own in lives.items() for life in own):
        end, ready = min(life.end, window), life.ready if life.ready <= window else nan
        names = node, life.function, life.ended_by if life.end <= window else "end_of_run"
        idle = life.idle_s + max(end - life.idle_since, 0.0)
        if life.created <= window:
            rows.append(
                (*names, life.created, ready, end, idle, life.ram, life.tasks, life.pulled_bytes)
            )
    finished.metrics.update(mean_containers=0.0, idle_memory_bytes=0.0)
    if rows:
        table = finished.tables[CONTAINERS] = Rows.of(
            CONTAINERS, sorted(rows, key=lambda row: row[3])
        )
        finished.metrics.update(of_containers(table.columns, window))
