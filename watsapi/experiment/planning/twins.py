"""Cases that differ only in parameters that their policy does not take have the same runs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

from watsapi.experiment.planning.plan import AnyCase, Run
from watsapi.experiment.planning.policies import FoundPolicy

R = TypeVar("R", bound=Run[AnyCase])


def ignored_keys(case: AnyCase) -> list[str]:
    """Return the swept keys that are parameters of other policies. A template may use any key."""
    keys = [] if case.scenario.has_own_xml else [key for key in case.swept if ".params." in key]
    return [key for key in keys if not any(_takes(policy, key) for policy in case.policies)]


def twins_among(runs: Sequence[R]) -> list[list[R]]:
    """Group the runs that would come out the same."""
    groups: defaultdict[object, list[R]] = defaultdict(list)
    ignored = {id(case): ignored_keys(case) for case in {id(r.case): r.case for r in runs}.values()}
    for run in runs:
        identity: object = run.id
        if unused := ignored[id(run.case)]:
            swept = [value for key, value in run.case.swept.items() if key not in unused]
            identity = repr((run.policy_label, run.seed, run.case.settings, swept))
        groups[identity].append(run)
    return list(groups.values())


def _takes(policy: FoundPolicy, key: str) -> bool:
    table, _, path = key.partition(".params.")
    if table.startswith("variants"):
        owner = table.removeprefix("variants").lstrip(".")
        return bool(policy.variant) and (owner in ("", policy.label) or owner.isdecimal())
    return policy.takes(path.partition(".")[0])
