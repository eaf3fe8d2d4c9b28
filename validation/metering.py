"""Gather what a run's nodes did with their power, and say what of that was real."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from watsapi.core.functions import Life
from watsapi.core.power import ON, PowerState
from watsapi.experiment.energy.drawing import Readings
from watsapi.platforms.nodes import Node
from watsapi.results.rows import Finished
from watsapi.validation.fleet import Fleet, each

ACTED_OUT = (
    "Speeds were paced and sleep was replayed: a node held its work back, but really stayed on at "
    "its own speed. Its modelled energy follows the scenario, and a meter's does not."
)


class NodeEnd(NamedTuple):
    """What a node has to say after a run."""

    states: Sequence[PowerState]
    readings: Readings
    containers: Sequence[Life]


Ended = dict[str, NodeEnd]


def start_meters(fleet: Fleet, nodes: Iterable[Node]) -> None:
    metered = [agent for node in nodes if (agent := fleet.agent(node.name)).login.meter]
    each(lambda agent: agent.ask("start_meter", command=agent.login.meter), metered)


def end_run(fleet: Fleet, names: Sequence[str]) -> Ended:
    answers = each(lambda name: NodeEnd(*fleet.agent(name).ask("end_run")), names)
    return dict(zip(names, answers, strict=True))


def say_how(finished: Finished, nodes: Sequence[Node], ended: Ended) -> None:
    """Note in a run's results whether power states were replayed, and what meters measured."""
    states = [state for own in ended.values() for state in own.states]
    is_slowed = any(
        node.power.governor != "performance" and node.power.levels[1:] for node in nodes
    )
    if is_slowed or any(state.mode != ON or state.pace < 1 for state in states):
        finished.metrics["power"] = "replayed"
        finished.notes.append(ACTED_OUT)
    metered = {name for name, own in ended.items() if own.readings}
    if metered:
        rest = sum(node.has_power and node.name not in metered for node in nodes)
        others = f" That of {rest} more comes from the scenario's figures." * bool(rest)
        finished.notes.append(f"Meters gave the energy of {len(metered)} of the nodes.{others}")
