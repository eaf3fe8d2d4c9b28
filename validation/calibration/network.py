"""Find the latencies and bandwidths of sites and links that explain a probe's routes."""

import numpy as np
from scipy.optimize import nnls
from scipy.stats import trim_mean

from watsapi.analysis.probes.probe import Probe
from watsapi.platforms.topology import topology_of
from watsapi.scenario.schema import Scenario
from watsapi.scenario.wireless import RadioOptions

# Small enough to leave every measured route as measured. It only decides what they leave open.
PULL_TO_STATED = 1e-4
# A route this much slower than both of its sites is held back by a link.
SLOWER_THAN_SITES = 0.8
TRIMMED = 0.1

SitePair = tuple[str, str]


def latencies(scenario: Scenario, probe: Probe) -> dict[str, float]:
    """Solve, by key, for latencies whose sums along each probed route are half its round trip."""
    network, names = topology_of(scenario), [s.name for s in scenario.sites]
    stated = {f"sites.{index}.latency": site.latency for index, site in enumerate(scenario.sites)}
    stated |= {f"links.{index}.latency": link.latency for index, link in enumerate(network.links)}
    rows, one_way = [], []
    for pair, trips in probe.round_trips.groupby(["from_site", "to_site"]).round_trip_s:
        source, target = map(str, pair)
        row = np.zeros(len(stated))
        np.add.at(row, [names.index(source), names.index(target)], 0.5)
        row[[len(names) + hop.index for hop in network.crossings(source, target) or []]] = 1
        rows.append(row)
        one_way.append(trim_mean(trips, TRIMMED) / 2)
    if not rows:
        return {}
    # A site with one node shows only in sums with a link, so it is held harder than the link.
    pull = PULL_TO_STATED * np.array([10.0] * len(names) + [1.0] * len(scenario.links))
    found, _ = nnls(np.vstack([*rows, np.diag(pull)]), [*one_way, *pull * list(stated.values())])
    probed = np.any(rows, axis=0)
    return {key: float(found[index]) for index, key in enumerate(stated) if probed[index]}


def bandwidths(scenario: Scenario, probe: Probe) -> dict[str, float]:
    """Give each site the best rate seen at it, and a link its route's rate if that is lower."""
    medians = probe.bandwidths.groupby(["from_site", "to_site"]).bandwidth_Bps.median()
    routes: dict[SitePair, float] = dict(zip(medians.index, medians, strict=True))
    sites = {
        site: max(rate for pair, rate in routes.items() if site in pair)
        for site in {site for pair in routes for site in pair}
    }
    for site in scenario.sites:
        # A site with one node was only seen through links, which may be what held it back.
        if site.name in sites and (site.name, site.name) not in routes:
            others = [b for pair in routes if site.name in pair for b in pair if b != site.name]
            if sites[site.name] < SLOWER_THAN_SITES * max(sites[other] for other in others):
                sites[site.name] = max(sites[site.name], site.bandwidth)
    found = {
        f"sites.{index}.bandwidth": sites[site.name]
        for index, site in enumerate(scenario.sites)
        if site.name in sites
    }
    for index, link in enumerate(scenario.links):
        first, second = link.between
        if rate := routes.get((first, second)) or routes.get((second, first)):
            limits = rate < SLOWER_THAN_SITES * min(sites[first], sites[second])
            found[f"links.{index}.bandwidth"] = rate if limits else max(rate, link.bandwidth)
    return found


def radio(scenario: Scenario) -> dict[str, list[dict[str, float]]]:
    """Return radio levels that all have the rate of the first wireless origin's site.

    Real origins stay put, so a probe sees no other signal.
    """
    groups = [g for g in scenario.nodes if scenario.is_origin(g) and scenario.is_wireless(g)]
    if not groups:
        return {}
    rate = scenario.network.by_name[next(iter(groups[0].sites.values()))].bandwidth
    levels = (scenario.radio or RadioOptions()).levels
    rates = {"bandwidth": rate, "bulk_bandwidth": rate}
    return {"radio.levels": [level.model_dump(exclude_none=True) | rates for level in levels]}
