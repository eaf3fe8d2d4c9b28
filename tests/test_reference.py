"""The reference agrees with the schema: no key is missing or stale, and the defaults hold."""

import re
import tomllib
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pytest

import watsapi
from watsapi.core.units import DIMENSIONS
from watsapi.kinds import KINDS
from watsapi.policies import BUNDLED
from watsapi.policies.placement import PLACEMENTS
from watsapi.results.layout import OWN_COLUMNS

DOCS = Path(__file__).parents[1] / "docs"
PAGES = sorted(DOCS.glob("reference/*.md"))
# The tables of these pages describe an inventory and a JSON file.
SCENARIO_PAGES = [page for page in PAGES if page.stem not in ("testbeds", "files")]
TABLE = re.compile(r"^\| (.+) \|\n\|[-|]+\|\n((?:\|.*\n)+)", re.MULTILINE)
CODE = re.compile(r"`([^`\n]+)`")


def written_as_code():
    text = "".join(page.read_text() for page in [*PAGES, *DOCS.glob("methods/*.md")])
    return set(re.findall(r"[\w-]+", " ".join(CODE.findall(text))))


def defaults_of_keys():
    """Return the defaults that each key has in any table of either kind."""
    defaults = defaultdict(list)
    for kind in KINDS.values():
        schema = kind.schema.model_json_schema()
        for table in schema, *schema["$defs"].values():
            for key, about in table.get("properties", {}).items():
                defaults[key].append(about.get("default"))
    return defaults


def rows_of_keys():
    """Yield each row of the tables of keys, as a dictionary whose first entry is `keys`."""
    for page in SCENARIO_PAGES:
        for header, body in TABLE.findall(page.read_text()):
            first, *others = header.split(" | ")
            if re.match(r"Key\b|Top level|`\[", first):
                for row in body.splitlines():
                    yield dict(zip(["keys", *others], re.split(r" ?\| ?", row)[1:-1], strict=True))


def readings(text):
    """Return what a cell may stand for: a value in TOML, and a quantity in SI units."""
    try:
        value = tomllib.loads(f"value = {text.strip('`')}")["value"]
    except tomllib.TOMLDecodeError:
        return []
    values = [value]
    for dimension in DIMENSIONS.values():
        with suppress(ValueError):
            values.append(dimension.parse(value))
    return values


def test_the_reference_has_every_key_of_the_schema():
    assert set(defaults_of_keys()) - written_as_code() == {"keys"}  # A sweep's dotted keys.


def test_the_tables_of_keys_name_only_keys_of_the_schema():
    codes = [
        code.partition(" = ")[0] for row in rows_of_keys() for code in CODE.findall(row["keys"])
    ]
    named = {re.findall(r"\w+", code)[-1] for code in codes}
    assert len(named) > 100
    assert named - set(defaults_of_keys()) == {"key"}  # It stands for any swept key.


def test_the_defaults_in_the_reference_are_the_schemas():
    defaults, checked, wrong = defaults_of_keys(), 0, {}
    for row in rows_of_keys():
        keys, cells = CODE.findall(row["keys"]), row.get("Default", "").split(", ")
        for key, cell in zip(keys, cells, strict=True) if len(keys) == len(cells) else ():
            stated = [default for default in defaults[key] if default is not None]
            if stated and (values := readings(cell)):
                checked += 1
                if not any(value in stated for value in values):
                    wrong[key] = cell, stated
    assert checked > 40
    assert wrong == {}


def test_the_reference_has_every_column_and_every_exported_name():
    columns = {column for table in OWN_COLUMNS.values() for column in table}
    assert (columns | set(watsapi.__all__)) - written_as_code() == set()


def test_the_reference_has_every_bundled_policy():
    assert {*BUNDLED, *PLACEMENTS} - written_as_code() == set()


@pytest.mark.parametrize("dimension", DIMENSIONS.values(), ids=DIMENSIONS)
def test_the_table_of_units_has_a_unit_of_every_kind_of_quantity(dimension):
    units = (DOCS / "reference" / "scenarios.md").read_text().split("## Units")[1].split("##")[0]
    assert {code.lstrip("0123456789.") for code in CODE.findall(units)} & set(dimension.units)
