"""List the keys that a scenario states: those that are swept, or differ from their defaults."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from watsapi.scenario.applications import Application
from watsapi.scenario.base import FORMAT, AnyScenario
from watsapi.scenario.catalogue import DEVICES
from watsapi.scenario.distributions import Distribution
from watsapi.scenario.loading import bundled_applications
from watsapi.scenario.sections import Section, parse, read_toml


class Key(NamedTuple):
    """A key or a table that a scenario states.

    Its `label` is how a warning names it, as in `nodes.phone.charge`, and its `path` is how rules
    do, as in `nodes.charge`. A key that is swept has the sweep's label. `table` is the table that
    has the key, or that it is. `outer` is the top-level table that it lies in, such as an edge's
    application.
    """

    path: str
    label: str
    table: Any
    outer: Any
    is_swept: bool = False

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]


def stated_keys(scenario: AnyScenario, swept: Collection[str]) -> Iterator[Key]:
    """Yield the stated keys, in which `schedulers` and `workloads` have singular paths."""
    ends = [(key, re.sub(r"^(scheduler|workload)s\.", r"\1.", key)) for key in swept]
    return _walk(Key("", "", scenario, None), None, ends)


def _walk(here: Key, preset: Any, swept: list[tuple[str, str]]) -> Iterator[Key]:
    """Yield the stated keys within a table.

    `swept` has each swept key that leads into this table, with the rest of its path from here.
    """
    defaults = _defaults(here.table, preset)
    fields = here.table if isinstance(here.table, dict) else vars(here.table)
    heads = {rest.partition(".")[0] for _, rest in swept}
    for name, value in fields.items():
        step = name[:-1] if name in ("schedulers", "workloads") else name
        default = defaults.get(name)
        if name == "workload" and fields.get("workloads"):
            continue
        if name in ("name", "sweep", "calibration") or (step not in heads and value == default):
            continue
        path, label = f"{here.path}.{step}".lstrip("."), f"{here.label}.{name}".lstrip(".")
        if name == "params" or _is_table(value):
            table = Key(path, label, value, here.outer or value)
            yield table
            yield from _walk(table, default, _after(step, swept))
        elif value and isinstance(value, list) and _is_table(value[0]):
            listed = Key(path, label, value, here.outer)
            is_preset = preset is not None or value == default  # Else the list is all the user's.
            yield from _entries(listed, (is_preset and default) or [], _after(step, swept))
        elif labels := [key for key, rest in swept if rest == name]:
            yield Key(path, labels[0], here.table, here.outer, is_swept=True)
        elif value != default:
            yield Key(path, label, here.table, here.outer)


def _entries(listed: Key, presets: list[Any], swept: list[tuple[str, str]]) -> Iterator[Key]:
    """Yield the stated keys within a list of tables.

    As in `--set`, a swept key names an entry by name or position, and with neither means them all.
    """
    for index, entry in enumerate(listed.table):
        name = getattr(entry, "name", None) or str(index)
        table = Key(listed.path, f"{listed.label}.{name}", entry, listed.outer or entry)
        inner = [*swept, *_after(name, swept), *_after(str(index), swept)]
        yield table
        yield from _walk(table, presets[index] if index < len(presets) else None, inner)


def _after(step: str, swept: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(key, rest[len(step) + 1 :]) for key, rest in swept if rest.startswith(f"{step}.")]


def _is_table(value: Any) -> bool:
    return isinstance(value, Section) and not isinstance(value, Distribution)


def _defaults(table: Any, preset: Any) -> Mapping[str, Any]:
    """Return a table's defaults, from the schema, the device catalogue or a bundled application."""
    if isinstance(table, Application):
        preset = _preset_applications().get(table.name)
    if preset is not None or not isinstance(table, Section):
        return dict(preset or {})
    return _schema_defaults(type(table)) | DEVICES.get(getattr(table, "device", ""), {})


@cache
def _schema_defaults(model: type[Section]) -> dict[str, Any]:
    return {
        name: field.get_default(call_default_factory=True, validated_data={})
        for name, field in model.model_fields.items()
        if not field.is_required()
    }


@cache
def _preset_applications() -> dict[str, Application]:
    files = bundled_applications().items()
    return {name: parse(Application, read_toml(file, FORMAT), file) for name, file in files}
