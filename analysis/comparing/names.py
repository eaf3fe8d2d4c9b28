"""The names that readers see in figures, tables and reports, in place of those that were typed."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.experiments import Experiment
from watsapi.analysis.text.grids import Grid
from watsapi.analysis.text.headings import heading, heading_of, inner_heading
from watsapi.analysis.text.settings import describe, readable, setting, short_names
from watsapi.errors import InputError, suggestion

# A label is made of parts with these between them. Only whole parts are renamed, so that a policy
# that is called "random" or "a" changes no sentence.
_JOINTS = (" against ", " in ", " and ", " with ", " or ", " by ", "+")
_SOURCE = r"(?<=\()(?=simulated|measured|emulated)"  # Other brackets hold units.
_BEFORE = "|".join(
    ["^", _SOURCE, *(f"(?<={re.escape(joint)})" for joint in (", ", ": ", "Sent to ", *_JOINTS))]
)
_AFTER = "|".join([r"\.?$", *map(re.escape, (",", ":", ";", ". ", " (", ")", *_JOINTS))])


class Names:
    """Call it with a label, to get the label as it is shown.

    Files lose their folders and suffixes. `given` has the user's own names: for policies,
    scenarios, columns, swept keys and their values, or for any part of a label.
    """

    def __init__(self, cases: Cases, given: Mapping[str, str]) -> None:
        self._cases = cases
        self._given = {cases.column(str(old)): str(new) for old, new in given.items()}
        self._values = {key: cases.table[key].dropna().unique().tolist() for key in cases.keys}
        self._short = {
            value: short
            for key in cases.settings
            for value, short in short_names(map(setting, self._values[key])).items()
            if short != value
        }
        self._files = re.compile(rf"(?<![\w./])(?:{_any_of(self._short)})(?!\w)")
        self._typed = dict(self._as_typed())
        self._own = dict(self._own_labels())
        self._parts = re.compile(f"(?:{_BEFORE})(?:{_any_of(self._own)})(?={_AFTER})")
        self._seen: set[str] = set()

    def __call__(self, label: str) -> str:
        label = self._shortened(label)
        self._seen |= {label, *label.split(", ")}
        return self._parts.sub(lambda part: self._own[part[0]], label)

    def in_grid(self, grid: Grid) -> Grid:
        """Rename a table's title, its header and its columns of words."""
        rows = [[*map(self, row[: grid.labels]), *row[grid.labels :]] for row in grid.rows]
        return replace(grid, title=self(grid.title), header=list(map(self, grid.header)), rows=rows)

    def in_experiment(self, experiment: Experiment) -> Experiment:
        """Rename its scenario and its policies, for the sentences that are made from them."""
        policies = {policy: self(str(policy)) for policy in experiment.runs["policy"].unique()}
        runs = experiment.runs.assign(policy=experiment.runs["policy"].map(policies))
        if len(set(policies.values())) < len(policies):
            raise InputError("names: two policies would have the same name. Give each its own.")
        return replace(
            experiment, runs=runs, scenario=self(experiment.scenario), tag=self(experiment.tag)
        )

    def check(self) -> None:
        """Refuse a name that is neither in the results nor in any label that was renamed."""
        stated = (e.results.manifest.get("scenario") for e in self._cases.experiments)
        known = [*self._typed, *self._typed.values(), *map(str, self._cases.runs), "speedup"]
        known += [*_texts(list(stated)), *map(heading, self._cases.metrics), *sorted(self._seen)]
        for old in self._given:
            parts = [re.sub(r"(?<=\D)-\d+$", "", part) for part in old.split(", ")]
            wholes = {old, self._label(old), old.rpartition(".py:")[2]}
            if not (wholes & set(known) or set(parts) <= set(known)):
                hint = suggestion(old, list(dict.fromkeys(filter(None, known))))
                raise InputError(f"names: there is no series, key or column {old!r}. {hint}")

    def _shortened(self, label: str) -> str:
        return self._files.sub(lambda file: self._short[file[0]], label)

    def _label(self, old: str) -> str:
        parts = (self._typed.get(part, part) for part in old.split(", "))
        return self._typed.get(old) or self._shortened(", ".join(parts))

    def _as_typed(self) -> Iterator[tuple[str, str]]:
        """Yield each way to refer to a setting's value, such as `key=3`, with its label."""
        for key, values in self._values.items():
            for value in values:
                text, label = setting(value), self._shortened(describe({key: value}))
                yield text, self._shortened(readable(value))
                yield f"{key}={text}", label
                yield f"{key.rpartition('.params.')[2]}={text}", label

    def _own_labels(self) -> Iterator[tuple[str, str]]:
        """Yield each label that the user's names replace. Later ones override earlier ones."""
        table, policies = self._cases.table, set(self._values["policy"])
        for column in (name for name in self._given if name in table and name not in policies):
            new, title = self._given[column], heading(column)
            yield title.partition(" (")[0], new.partition(" (")[0]
            spellings = inner_heading(column), title, heading_of(table[column])
            yield from ((old, new) for old in spellings)
        for key in self._cases.settings[1:]:
            for value in self._values[key]:
                text = setting(value)
                own = self._given.get(text) if text not in policies else None
                label, shown = map(self._shortened, (describe({key: value}), readable(value)))
                if key in self._given:
                    yield label, f"{self._given[key]}: {own or shown}"
                elif own and isinstance(value, str):
                    yield label, describe({key: own})
        for old, new in self._given.items():
            yield self._label(old), new
            if old.rpartition(".py:")[2] in policies:
                yield old.rpartition(".py:")[2], new


def _any_of(texts: Iterable[str]) -> str:
    """Return a pattern for the longest of some texts, which never matches if there are none."""
    return "|".join(map(re.escape, sorted(filter(None, texts), key=len, reverse=True))) or "(?!)"


def _texts(value: Any) -> Iterator[str]:
    """Yield a scenario's texts, among which are the names of its nodes, tiers and applications."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
