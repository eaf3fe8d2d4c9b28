"""Find what dispatching costs beyond the transfers that SimGrid charges by itself."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import pandas as pd
from scipy.stats import trim_mean

from watsapi.platforms.topology import Topology, topology_of
from watsapi.scenario.schema import Scenario
from watsapi.validation.calibration.network import TRIMMED, SitePair


def overheads(scenario: Scenario, attempts: pd.DataFrame) -> dict[str, float]:
    """Return the overhead of each scheduler (t1) and of each link that was used (t2), by key.

    `scenario` has the measured network. `attempts` are those of batches sent in rounds, with the
    columns of tasks.parquet, and the node and site at both ends.
    """
    network, found = topology_of(scenario), {}
    for index, key in enumerate(scenario.scheduler_tables):
        excess: dict[SitePair, list[float]] = defaultdict(list)
        thinking: list[float] = []
        for _, run in attempts[attempts.scheduler == index].groupby("run_id"):
            for sites, seconds, between_rounds in _excesses(network, run):
                excess[sites].append(seconds)
                thinking += between_rounds
        own_site = [s for (here, there), ours in excess.items() if here == there for s in ours]
        t1 = found[f"{key}.overhead"] = _typical(own_site or thinking)
        for (here, there), samples in excess.items():
            if crossings := network.crossings(here, there):
                found |= {f"links.{hop.index}.overhead": 0.0 for hop in crossings[:-1]}
                found[f"links.{crossings[-1].index}.overhead"] = max(0.0, _typical(samples) - t1)
    return found


def _excesses(
    network: Topology, run: pd.DataFrame
) -> Iterator[tuple[SitePair, float, list[float]]]:
    """Yield, for each dispatch, how much later the next one came than transfers explain.

    Within a round the scheduler waits for a delivery and its acknowledgement, alone on the links.
    After a round it waits for a result, and the time from that to the next dispatch is its own.
    """
    rows = run.sort_values("dispatch_s").to_dict("records")
    served = set()
    for position, (row, following) in enumerate(pairwise(rows)):
        route = network.route((row["from_node"], row["from_site"]), (row["node"], row["site"]))
        assert route
        cycle = following["dispatch_s"] - row["dispatch_s"]
        excess = cycle - 2 * route.latency - row["input_bytes"] / route.bandwidth
        sites = (row["from_site"], row["site"])
        served.add(row["node"])
        if len(served) < run.node.nunique():
            yield sites, excess, []
            continue
        served.clear()
        if row["return_s"] == max(earlier["return_s"] for earlier in rows[: position + 1]):
            excess -= row["finish_s"] - row["start_s"] + row["output_bytes"] / route.bandwidth
            yield sites, excess, [following["dispatch_s"] - row["return_s"]]


def _typical(seconds: list[float]) -> float:
    return max(0.0, float(trim_mean(seconds, TRIMMED))) if seconds else 0.0
