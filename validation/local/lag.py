"""Tell when this machine was too busy to keep the emulated network on time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watsapi.platforms.topology import Route

# A lag matters from this many seconds a task, if it is also this share of the response time.
LEAST_LAG_S, LEAST_SHARE = 0.02, 0.1


def is_overloaded(attempts: Mapping[str, NDArray[Any]], routes: Sequence[Route]) -> bool:
    """Compare deliveries with the longest that their routes could take, shared with all others."""
    done = {name: column[~np.isnan(attempts["return_s"])] for name, column in attempts.items()}
    sent, came, sizes = done["dispatch_s"], done["delivered_s"], done["input_bytes"]
    if not len(sent):
        return False

    def bytes_by(times: NDArray[Any], until: NDArray[Any]) -> NDArray[Any]:
        order = np.argsort(times)
        return np.append(0, sizes[order].cumsum())[np.searchsorted(times[order], until, "right")]

    longest = max(route.latency for route in routes) + (
        bytes_by(sent, came) - bytes_by(came, sent)
    ) / min(route.bandwidth for route in routes)
    lag = np.maximum(came - sent - longest, 0).mean()
    return bool(lag > max(LEAST_LAG_S, LEAST_SHARE * (done["return_s"] - sent).mean()))
