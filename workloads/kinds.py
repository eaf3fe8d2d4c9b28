"""Match the kinds of tasks with those of nodes."""

from collections.abc import Iterable
from difflib import get_close_matches
from unicodedata import normalize

from watsapi.errors import suggestion
from watsapi.scenario.schema import Scenario

MOST_KINDS_NAMED = 5


def spell_as_nodes(scenario: Scenario, key: str, kinds: Iterable[str]) -> dict[str, str]:
    """Map each kind to the nodes' spelling of it, and warn about `key` if one suits no node."""
    offered = sorted({group.kind for group in scenario.nodes if group.kind})
    spelt = {}
    for kind in dict.fromkeys(kinds):
        alike = [name for name in offered if _folded(name) == _folded(kind)]
        spelt[kind] = alike[0] if len(alike) == 1 else kind
    strays = [kind for kind in spelt.values() if offered and kind and kind not in offered]
    if _has_worker_of_no_kind(scenario):  # It suits every kind, so only a misspelling is a fault.
        folded = [name.casefold() for name in offered]
        strays = [kind for kind in strays if get_close_matches(kind.casefold(), folded, cutoff=0.8)]
    if strays:
        named = ", ".join(map(repr, strays[:MOST_KINDS_NAMED]))
        more = len(strays) - MOST_KINDS_NAMED
        scenario.warn(
            key,
            f"no node has the kind {named}{f' or {more} more' if more > 0 else ''}, so every node "
            f"that has a kind runs those tasks with its slowdown. {suggestion(strays[0], offered)}",
        )
    return spelt


def _folded(kind: str) -> str:
    return normalize("NFC", kind.casefold())


def _has_worker_of_no_kind(scenario: Scenario) -> bool:
    idle = scenario.idle_hosts
    return any(not group.kind and set(group.names) - idle for group in scenario.nodes)
