"""Name the columns of runs.csv in words, for a heading or for a sentence."""

from typing import Any

import pandas as pd

from watsapi.analysis.quantities import key_unit
from watsapi.analysis.shares import is_share
from watsapi.analysis.text.numbers import number, percent
from watsapi.analysis.text.settings import key_words
from watsapi.results.applications import ApplicationMetric, application_metric

_UNITS = {"s": "s", "j": "J", "bytes": "bytes", "flops": "flop", "rate": "0 to 1"}
_IN_A_SENTENCE = {"_per_s": " a second", "_s": " s", "_j": " J", "giga_ops": " Gflop"}
_IN_A_SENTENCE |= {"carbon_g": " g", "gips": " Gflop/s", "_flops": " flop"}
_IN_A_SENTENCE |= {"_bytes": " bytes", "bytes_moved": " bytes"}
_TITLES = {
    "p95_response_s": "95th percentile of response (s)",
    "p99_response_s": "99th percentile of response (s)",
    "offered_load": "Offered load (share of capacity)",
    "speedup": "Speed-up (×)",
    "moved": "Users moved",
    "network_bytes": "Network use (bytes, summed over links)",
    "ifogsim_network_usage": "iFogSim's usage (bit)",
    "messages_per_s": "Throughput (messages/s)",
    "cold_start_rate": "Cold starts (share of calls)",
    "mean_containers": "Containers, on average",
    "idle_memory_bytes": "Memory of idle containers (bytes)",
    "wasted_flops": "Wasted work (flop)",
    "giga_ops": "Completed work (Gflop)",
    "gips": "Work rate (Gflop/s)",
    "miss_rate": "Late or lost (share of tasks)",
    "origin_energy_j": "Energy of an origin (J)",
    "carbon_g": "Carbon (g CO₂)",
    "solar_j": "Energy from the sun (J)",
    "metered_j": "Metered energy (J)",
    "window_s": "Time over which use was measured (s)",
    "utilization": "Utilisation (0 to 1)",
    "resource_utilization": "Utilisation of resources (0 to 1)",
    "lost_to_departure": "Lost to departure (tasks)",
    "lost_to_battery": "Lost to battery (tasks)",
    "workflow_success_rate": "Workflow success rate (0 to 1)",
    "workflow_completion_rate": "Workflow completion rate (0 to 1)",
    "queue_growing": "Queue still growing (share of runs)",
}
_OF_LOOPS = {
    "delay_s": "loop delay (s)",
    "p95_delay_s": "95th percentile of delay (s)",
}
MISSES = {
    "missed.late": "late",
    "missed.rejected": "no room",
    "missed.moved": "origin moved",
    "missed.origin_down": "origin down",
    "missed.lost": "lost with a worker",
    "missed.unscheduled": "never sent",
}


def heading(column: str) -> str:
    """Name a column of runs.csv in words, with its unit."""
    if column in _TITLES:
        return _TITLES[column]
    if column in MISSES:
        return f"Missed: {MISSES[column]} (share of tasks)"
    if own := _of_application(column):
        return f"{own.application}: {_OF_LOOPS.get(own.metric) or inner_heading(own.metric)}"
    if column.startswith("tier."):
        return f"Sent to {column.removeprefix('tier.')} (share of tasks)"
    stem, _, ending = column.rpartition("_")
    if stem and ending in _UNITS and "." not in column:
        words = f"{key_words(column if ending == 'rate' else stem)} ({_UNITS[ending]})"
    else:
        words = key_words(column)
    return words[:1].upper() + words[1:]


def heading_of(values: "pd.Series[Any]", *, is_inner: bool = False) -> str:
    """Name the column that holds these values. A swept key gets its unit if they lack one."""
    column = str(values.name)
    unit = key_unit(column) if values.dtype.kind in "iuf" else ""
    title = inner_heading(column) if is_inner else heading(column)
    return f"{title} ({unit})" if unit else title


def inner_heading(column: str) -> str:
    """Name a column within a sentence. Its unit and any application's name keep their capitals."""
    title = heading(column)
    return title if _of_application(column) else title[:1].lower() + title[1:]


def words(metric: str) -> str:
    """Name a metric without its unit, as in "loop delay of lens"."""
    if own := _of_application(metric):
        title = _OF_LOOPS.get(own.metric) or inner_heading(own.metric)
        return f"{title.partition(' (')[0]} of {own.application}"
    if metric in MISSES:
        return f"share of tasks that missed ({MISSES[metric]})"
    return inner_heading(metric).partition(" (")[0]


def amount(metric: str, value: float) -> str:
    """Write a metric's value with its unit, and a share as a percentage."""
    if is_share(metric):
        return percent(value, "")
    units = (unit for ending, unit in _IN_A_SENTENCE.items() if metric.endswith(ending))
    return number(value) + next(units, "")


def _of_application(column: str) -> ApplicationMetric | None:
    """A policy's parameter is about no application, even if it is called `max_delay_s`."""
    return None if ".params." in column else application_metric(column)
