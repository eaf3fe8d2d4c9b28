"""Render the deployment XML that starts a run's actors."""

from collections import Counter
from typing import Any
from xml.etree import ElementTree

from watsapi.errors import InputError
from watsapi.platforms.rendering import render, render_own
from watsapi.scenario.base import AnyScenario


def render_deployment(scenario: AnyScenario, bundled: str, **values: Any) -> str:
    """Fill a bundled template, or the scenario's own if that starts the same actors."""
    values["scenario"] = scenario
    ours = render(bundled, **values)
    if scenario.deployment.template is None:
        return ours
    template = scenario.deployment.template
    theirs = render_own(scenario, "deployment.template", template, values)
    needed, found = _actors(ours, template), _actors(theirs, template)
    if needed != found:
        function, host, argument = next(iter((needed - found) or (found - needed)))
        raise InputError(
            f"{template}: {'lacks' if needed - found else 'has an extra'} actor {function!r} on "
            f"{host!r} with the argument {argument!r}. Start each actor once, where it belongs."
        )
    return theirs


def _actors(xml: str, template: str) -> Counter[tuple[str | None, str | None, str]]:
    try:
        actors = ElementTree.fromstring(xml).findall("actor")
    except ElementTree.ParseError as error:
        raise InputError(f"{template}: does not render well-formed XML: {error}.") from None
    if any("kill_time" in actor.attrib for actor in actors):
        raise InputError(f"{template}: actors live to the end of a run. Remove kill_time.")
    return Counter(
        (
            actor.get("function"),
            actor.get("host"),
            " ".join(argument.get("value", "") for argument in actor.findall("argument")),
        )
        for actor in actors
    )
