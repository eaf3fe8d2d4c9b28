"""Connect a run's nodes to their registry, and have them make room for containers."""

from collections.abc import Mapping

from watsapi.core.functions import Room
from watsapi.validation.fleet import Fleet, Pairing, each


def registry_pairings(registry: str | None, rooms: Mapping[str, Room]) -> list[Pairing]:
    """The registry calls each node, and then serves it."""
    return [Pairing(node, registry, "registry") for node in rooms if registry and node != registry]


def prepare_containers(fleet: Fleet, rooms: Mapping[str, Room]) -> None:
    each(lambda node: fleet.agent(node).ask("prepare_containers", room=rooms[node]), rooms)
