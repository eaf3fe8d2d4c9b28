"""Check a policy from a user's own tests, without SimGrid or SSH."""

import ast
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from watsapi.core.contracts.decider import PolicyError
from watsapi.core.contracts.policy import Policy
from watsapi.errors import InputError, warn
from watsapi.experiment.planning.policies import SCHEDULING, FoundPolicy, PolicyFinder, check_params
from watsapi.experiment.planning.user_code import entered
from watsapi.scenario.loading import load, load_from
from watsapi.usercode.tracebacks import user_traceback
from watsapi.validation.node.smoke_run import smoke_run
from watsapi.validation.node.supervisor import ARCHIVE, python_command
from watsapi.validation.provisioning import OLDEST_SCHEDULER_PYTHON, policy_on_node
from watsapi.validation.remote import archive

_FICKLE = (
    "is not deterministic: the same run gave other choices. Take chance from self.rng and time "
    "from self.now, keep state on self, and do not rely on the order of a set."
)


def check_policy(
    policy: str | type[Policy], params: Mapping[str, Any] | None = None, *, pushed: bool = True
) -> None:
    """Raise `InputError`, with the reason, unless a policy keeps to the contract.

    It must return offered workers, make the same choices in the same run and, if it is to be
    `pushed`, run on a Python 3.8 that has only the standard library.
    """
    with tempfile.TemporaryDirectory() as scratch:
        _check(_find(policy, params or {}, Path(scratch)), params or {}, pushed)


def _check(found: FoundPolicy, params: Mapping[str, Any], pushed: bool) -> None:
    if found.weights:
        raise InputError(f"{found.label}: is a trained file. `simulate` checks that it fits.")
    try:
        with entered(found.code) if found.code else nullcontext():
            first, second = smoke_run(found.cls, params), smoke_run(found.cls, params)
    except Exception as error:
        why = str(error) if isinstance(error, PolicyError) else f"\n{user_traceback(error)}"
        raise InputError(f"{found.label} fails on a small run: {why}") from None
    if not first:
        raise InputError(f"{found.label} never chooses a worker. Does choose() lack a return?")
    if first != second or (pushed and first != _on_a_bare_node(found, params)):
        raise InputError(f"{found.label} {_FICKLE}")


def _find(policy: str | type[Policy], params: Mapping[str, Any], scratch: Path) -> FoundPolicy:
    if not isinstance(policy, str | type):
        raise InputError(f"check_policy: give the class or file.py:Class, and not {policy!r}.")
    here = load_from(
        replace(load("demo-intrasite").origin, label="check_policy", folder=Path.cwd())
    )
    classes = {} if isinstance(policy, str) else {policy.__name__: policy}
    label = next(iter(classes), str(policy))
    found = PolicyFinder(SCHEDULING, classes, scratch).find(here, "policy", label)
    check_params(here, "policy", params, [found])
    return found


def _on_a_bare_node(policy: FoundPolicy, params: Mapping[str, Any]) -> Any:
    address, files = policy_on_node(policy)
    refusal = f"{policy.label} cannot be pushed to a bare node"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, ARCHIVE).write_bytes(archive())
        for name, path in files.items():
            try:
                source = path.read_bytes() if path.suffix == ".py" else ""
                ast.parse(source, path.name, feature_version=(3, 8))
            except SyntaxError as error:
                raise InputError(f"{refusal}, which may have Python 3.8: {error}.") from None
            try:
                ast.parse(source, path.name, feature_version=OLDEST_SCHEDULER_PYTHON)
            except SyntaxError as error:
                warn(f"{policy.label} does not run on a node with Python 3.7: {error}.")
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, Path(folder, name))
        python, *arguments = python_command(ARCHIVE, "smoke_run")
        done = subprocess.run(
            [python, "-S", *arguments],
            input=json.dumps([address, dict(params)], default=str),
            cwd=folder,
            env={
                name: value for name, value in os.environ.items() if not name.startswith("PYTHON")
            },
            capture_output=True,
            text=True,
            check=False,
        )
    if done.returncode:
        raise InputError(
            f"{refusal}: {done.stderr.strip().rpartition(chr(10))[2]}. Keep to the standard "
            "library and the files beside it, or check with pushed=False if your nodes have more."
        )
    return json.loads(done.stdout)
