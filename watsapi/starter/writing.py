"""Write a scenario, a policy and the scenario's schema into a user's folder."""

import shlex
from pathlib import Path

from watsapi.errors import InputError
from watsapi.files import read_text, replacing
from watsapi.kinds import KINDS
from watsapi.scenario.json_schema import json_schema
from watsapi.scenario.loading import bundled_scenarios, load
from watsapi.scenario.saving import relocated

SCHEMA = "scenario.schema.json"

_HERE = Path(__file__).parent


def write_starter(folder: Path, source: str | None) -> str:
    """Write the files, and return what to do next."""
    scenario, policy = folder / "scenario.toml", folder / "policy.py"
    original = bundled_scenarios().get(source) if source else _HERE / "scenario.toml"
    loaded = load(source or _HERE / "scenario.toml")
    template, name = KINDS[loaded.kind].starter
    text = read_text(original) if original else relocated(loaded, folder)
    texts = {
        scenario: f"#:schema ./{SCHEMA}\n{text}",
        policy: read_text(_HERE / template),
        folder / SCHEMA: json_schema(),
    }
    for path in scenario, policy:
        if path.exists():
            raise InputError(f"{path}: already exists. Choose another folder.")
    for path, text in texts.items():
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8")
    command = ["watsapi", "simulate", str(scenario), "--out", str(folder / "simulated")]
    if source:
        command += ["--policy", f"{policy}:{name}"]
    return f"Wrote {scenario} and {policy}. Next:\n  {shlex.join(command)}"
