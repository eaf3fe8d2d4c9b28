"""Fit the idle and busy power of nodes that have a meter."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from watsapi.errors import warn
from watsapi.platforms.nodes import Node
from watsapi.results.layout import POWER
from watsapi.results.reading import Results
from watsapi.scenario.base import AnyScenario
from watsapi.validation.fleet import Fleet
from watsapi.workloads.kernels.loading import Job

METERED_S = 2.0
# Idle and busy power can be told apart if the load of a meter's readings varies by this much.
LEAST_SPREAD = 0.05
COLUMNS = ["node", "seconds", "busy_s", "joules"]


def measure_power(fleet: Fleet, nodes: Iterable[Node], job: Job, data: bytes = b"") -> pd.DataFrame:
    """Meter each node at rest and with all cores busy, in turn, as several may share a machine."""
    rows = []
    for node in nodes:
        if command := (agent := fleet.agent(node.name)).login.meter:
            settings = {"command": command, "job": job, "cores": node.cores, "seconds": METERED_S}
            for seconds, busy, joules in agent.ask("measure_power", data, **settings):
                rows.append((node.name, seconds, busy / node.cores, joules))
    return pd.DataFrame(rows, columns=COLUMNS)


def readings_in(folders: Sequence[Results]) -> pd.DataFrame:
    """Return what meters read in some runs, in which no node was slowed or switched off."""
    found = [pd.DataFrame(columns=COLUMNS)]
    for results in (results for results in folders if "metered_j" in results.runs):
        runs = results.runs.reindex(columns=["run_id", "power"])
        rows = results.table(POWER, runs["run_id"][runs["power"].isna()].tolist())
        rows = rows[rows["reading"].notna()].assign(
            seconds=rows["duration_s"],
            busy_s=rows["duration_s"] * rows["load"],
            joules=rows["duration_s"] * rows["watts"],
        )
        sums = rows.groupby(["run_id", "node", "reading"])[COLUMNS[1:]].sum()
        # The first and last readings of a run also cover time outside it.
        inner = sums.groupby(["run_id", "node"], group_keys=False).apply(lambda own: own[1:-1])
        found.append(inner.reset_index()[COLUMNS])
    return pd.concat([table for table in found if len(table)] or found)


def fitted_powers(scenario: AnyScenario, readings: pd.DataFrame) -> dict[str, Any]:
    """Fit a line in the load to each group of nodes."""
    figures: dict[str, float] = {}
    for key, machine in scenario.machines.items():
        own = readings[readings["node"].isin(machine.names)]
        seconds, busy, joules = own[COLUMNS[1:]].to_numpy(float).T
        if len(own) and np.std(busy / seconds) < LEAST_SPREAD:
            warn(
                f"{key}: its load hardly varied while it was metered, so idle and busy power "
                "cannot be told apart, and stay as stated. Calibrate on the testbed instead."
            )
        elif len(own):
            (idle, more), *_ = np.linalg.lstsq(np.transpose([seconds, busy]), joules, rcond=None)
            watts = {"idle_power": max(idle, 0), "busy_power": max(idle + more, idle, 0)}
            figures |= {f"{key}.{name}": float(value) for name, value in watts.items()}
    return figures
