"""Render the deployment XML that starts a run's actors."""

from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from watsapi.deployments.roles import Deployment
from watsapi.errors import InputError
from watsapi.platforms.rendering import render
from watsapi.scenario.schema import Scenario


def render_deployment(scenario: Scenario, deployment: Deployment) -> str:
    values = {
        "scenario": scenario,
        "schedulers": deployment.schedulers,
        "workers": deployment.workers,
    }
    ours = render("tasks.xml.j2", **values)
    if scenario.deployment.template is None:
        return ours
    template = scenario.path("deployment.template", scenario.deployment.template)
    theirs = render(template, **values)
    needed, found = _actors(ours, template), _actors(theirs, template)
    if needed != found:
        function, host, argument = next(iter((needed - found) or (found - needed)))
        raise InputError(
            f"{template}: {'lacks' if needed - found else 'has an extra'} actor {function!r} on "
            f"{host!r} with the argument {argument!r}. Start each scheduler and worker once."
        )
    return theirs


def _actors(xml: str, template: Path) -> Counter[tuple[str | None, str | None, str]]:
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
