"""Tell when this machine was too busy to keep emulated nodes and their network on time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watsapi.platforms.topology import Route
from watsapi.scenario.base import AnyScenario

# A lag matters from this many seconds a task or a pass, if it is also this share of its time.
LEAST_LAG_S, LEAST_LAG_OF_A_PASS_S, LEAST_SHARE = 0.02, 0.005, 0.1
# So does this share of jobs that outlasted their node's pace.
BEHIND_WORTH_A_WARNING = 0.25


def is_overloaded(attempts: Mapping[str, NDArray[Any]], routes: Sequence[Route]) -> bool:
    """Tell whether tasks were delivered much later than even their slowest route explains."""
    done = {name: column[~np.isnan(attempts["return_s"])] for name, column in attempts.items()}
    if not len(sent := done["dispatch_s"]):
        return False
    latency = max(route.latency for route in routes)
    lag = _mean_lag(sent, done["delivered_s"], latency, done["input_bytes"], routes)
    return bool(lag > max(LEAST_LAG_S, LEAST_SHARE * (done["return_s"] - sent).mean()))


def is_fog_overloaded(
    deliveries: Sequence[Sequence[float]], routes: Sequence[Route], hops: int, delay: float
) -> bool:
    """Tell whether a fog's messages were delivered much later than their routes explain.

    A pass through a loop takes `delay` seconds and `hops` messages. Each delivery has when it was
    sent, when it came, its route's latency and its bytes.
    """
    if not deliveries:
        return False
    sent, came, latencies, sizes = np.array(deliveries).T
    lag = hops * _mean_lag(sent, came, latencies, sizes, routes)
    return bool(lag > max(LEAST_LAG_OF_A_PASS_S, LEAST_SHARE * delay))


def _mean_lag(
    sent: NDArray[Any], came: NDArray[Any], latency: Any, sizes: Any, routes: Sequence[Route]
) -> float:
    """Return by how much transfers outlasted their allowance, on average.

    Each is allowed the slowest route's rate, shared with all that were under way with it.
    """

    def bytes_by(times: NDArray[Any], until: NDArray[Any]) -> NDArray[Any]:
        order = np.argsort(times)
        return np.append(0, sizes[order].cumsum())[np.searchsorted(times[order], until, "right")]

    slowest = min((route.bandwidth for route in routes), default=np.inf)
    longest = latency + (bytes_by(sent, came) - bytes_by(came, sent)) / slowest
    return float(np.maximum(came - sent - longest, 0).mean())


def warn_of_load(scenario: AnyScenario, key: str, remedy: str) -> None:
    scenario.warn(
        key,
        "this machine was too loaded to hold the emulated nodes' pace, so their times are too "
        f"long. {remedy}, or stop other programs.",
    )


def warn_if_behind(scenario: AnyScenario, key: str, behind: int, jobs: int, remedy: str) -> None:
    if behind > BEHIND_WORTH_A_WARNING * jobs:
        scenario.warn(
            key,
            "the real work took longer than the nodes' stated speeds allow, so the emulated "
            f"nodes fell behind. {remedy}.",
        )
