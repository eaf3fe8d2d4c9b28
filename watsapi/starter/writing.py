"""Copy a scenario and a policy into a user's folder."""

import shlex
from pathlib import Path

from watsapi.errors import InputError
from watsapi.files import read_text, replacing
from watsapi.scenario.loading import find

_HERE = Path(__file__).parent


def write_starter(folder: Path, source: str | None) -> str:
    """Write the two files, and return what to do next."""
    originals = {
        folder / "scenario.toml": find(source) if source else _HERE / "scenario.toml",
        folder / "policy.py": _HERE / "policy.py.j2",
    }
    for path in originals:
        if path.exists():
            raise InputError(f"{path}: already exists. Choose another folder.")
    for path, original in originals.items():
        with replacing(path) as draft:
            draft.write_text(read_text(original), encoding="utf-8")
    scenario, policy = originals
    command = ["watsapi", "simulate", str(scenario), "--out", str(folder / "simulated")]
    if source:
        command += ["--policy", f"{policy}:SoonestDone"]
    return f"Wrote {scenario} and {policy}. Next:\n  {shlex.join(command)}"
