"""Name the columns of runs.csv in words, for a heading or for a sentence."""

import re
from typing import Any

import pandas as pd

from watsapi.analysis.quantities import key_unit
from watsapi.analysis.shares import is_share
from watsapi.analysis.text.numbers import number, percent
from watsapi.analysis.text.settings import key_words

_UNITS = {"s": "s", "j": "J", "bytes": "bytes", "flops": "flop", "rate": "0 to 1"}
_IN_A_SENTENCE = {"_per_s": " a second", "_s": " s", "_j": " J", "giga_ops": " Gflop"}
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
    "p99_delay_s": "99th percentile of delay (s)",
    "unfinished_loops": "unfinished loops",
    "success_rate": "success rate (0 to 1)",
    "completion_rate": "completion rate (0 to 1)",
}
_OF_APPLICATIONS = r"(.+)\.((?:workflow_)?(?:success|completion)_rate|\w+_(?:response|makespan)_s)"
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
    if match := re.fullmatch(_OF_APPLICATIONS, column):
        return f"{match[1]}: {heading(match[2]).lower()}"
    if match := re.fullmatch(rf"(.+?)_({'|'.join(_OF_LOOPS)})", column):
        return f"{match[1]}: {_OF_LOOPS[match[2]]}"
    if column.startswith("tier."):
        return f"Sent to {column.removeprefix('tier.')} (share of tasks)"
    stem, _, ending = column.rpartition("_")
    if stem and ending in _UNITS and "." not in column:
        words = f"{key_words(column if ending == 'rate' else stem)} ({_UNITS[ending]})"
    else:
        words = key_words(column)
    return words[:1].upper() + words[1:]


def heading_of(values: "pd.Series[Any]") -> str:
    """Name a column by its values too: a swept key has a unit only if they are bare numbers."""
    column = str(values.name)
    unit = key_unit(column) if values.dtype.kind in "iuf" else ""
    return f"{heading(column)} ({unit})" if unit else heading(column)


def words(metric: str) -> str:
    """Name a metric without its unit, as in "loop delay of lens"."""
    owner, _, title = heading(metric).partition(" (")[0].rpartition(": ")
    return title[:1].lower() + title[1:] + (f" of {owner}" if owner else "")


def amount(metric: str, value: float) -> str:
    """Write a metric's value with its unit, and a share as a percentage."""
    if is_share(metric):
        return percent(value, "")
    return number(value) + next(
        (u for end, u in _IN_A_SENTENCE.items() if metric.endswith(end)), ""
    )
