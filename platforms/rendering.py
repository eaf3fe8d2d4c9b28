"""Render SimGrid's XML from a Jinja template, ours or the user's."""

import traceback
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from watsapi.errors import InputError
from watsapi.files import read_text
from watsapi.inputs.observing import observing
from watsapi.scenario.base import AnyScenario

_BUNDLED = [Path(__file__).parents[1] / part / "templates" for part in ("platforms", "deployments")]


def render(bundled: str, **values: Any) -> str:
    return _bundled().get_template(bundled).render(values)


def render_own(scenario: AnyScenario, key: str, name: str, values: dict[str, Any]) -> str:
    """Fill the user's template of that name, which may extend a bundled one, or else ours."""
    if not scenario.has_file(name) and name in _bundled().list_templates():
        return render(name, **values)
    template = scenario.path(key, name)
    try:
        text, environment = read_text(template), _environment(template.parent)
        with observing(scenario.reads_of(name)):
            return environment.from_string(text).render(values)
    except jinja2.TemplateSyntaxError as error:
        raise InputError(f"{template}, line {error.lineno}: {error.message}") from None
    except InputError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == "<template>"]
        raise InputError(
            f"{template}{''.join(lines[-1:])}: {type(error).__name__}: {error}. "
            f"The template can use: {', '.join(values)}."
        ) from None


@cache
def _bundled() -> jinja2.Environment:
    return _environment()


def _environment(*user_folders: Path) -> jinja2.Environment:
    """Make an environment. Each use of a user's template gets a new one, to see edited includes."""
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader([*_BUNDLED, *user_folders]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
