"""Render SimGrid's XML from a Jinja template, ours or the user's."""

import traceback
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from watsapi.errors import InputError
from watsapi.files import read_text
from watsapi.scenario.base import AnyScenario

_BUNDLED = [Path(__file__).parents[1] / part / "templates" for part in ("platforms", "deployments")]


def find_template(scenario: AnyScenario, key: str, name: str) -> Path | str:
    """Return the user's file of that name, or else the name, if a bundled template has it."""
    if not scenario.has_file(name) and name in _environment().list_templates():
        return name
    return scenario.path(key, name)


def render(template: Path | str, **values: Any) -> str:
    """Fill a bundled template, given by name, or a user's, which may extend a bundled one."""
    try:
        if isinstance(template, str):
            return _environment().get_template(template).render(values)
        return _environment(template.parent).from_string(read_text(template)).render(values)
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
def _environment(*user_folders: Path) -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader([*_BUNDLED, *user_folders]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
