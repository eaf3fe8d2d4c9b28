"""A table of what each task, or each kind of task, takes on each group of nodes."""

from collections.abc import Collection, Iterable
from math import isnan

from watsapi.core.contracts.task import Runtime
from watsapi.errors import suggestion
from watsapi.scenario.schema import Scenario
from watsapi.tables.names import Names
from watsapi.tables.reading import column_name, read_table

_OTHER_NAMES = dict.fromkeys(["kind", "name", "id"], "task")


def read_runtimes(
    scenario: Scenario, key: str, names: Collection[str]
) -> dict[str, tuple[Runtime, ...]]:
    """Return the runtimes of those tasks and kinds, among `names`, that have any.

    A runtime on a single node comes before one on its group, and so takes precedence.
    """
    given, key = scenario.workload_tables[key].runtimes, f"{key}.runtimes"
    groups = [group.name for group in scenario.nodes]
    nodes = [*dict.fromkeys([*(n for group in scenario.nodes for n in group.names), *groups])]
    rows = _from_file(scenario, key, given, nodes) if isinstance(given, str) else given or {}
    known, found = Names(names), {}
    for task, row in rows.items():
        for node in row.keys() - set(nodes) if nodes else ():
            raise scenario.error(key, f"no node or group is {node!r}. {suggestion(node, nodes)}")
        if (name := known.meant_by(task)) is None:
            scenario.warn(key, f"no task or kind is {task!r}. {suggestion(task, names)}")
        else:
            found[name] = tuple(
                sorted(map(Runtime._make, row.items()), key=lambda r: r[0] in groups)
            )
    return found


def _from_file(
    scenario: Scenario, key: str, name: str, nodes: Iterable[str]
) -> dict[str, dict[str, float]]:
    columns = {column_name(node): node for node in nodes}
    path = scenario.path(key, name)
    table = read_table(path, [], list(columns), ["task"], aliases=_OTHER_NAMES, named=["task"])
    for column in (c for c in table.header if c and c != "task" and c not in columns):
        hint = suggestion(column, columns.values())
        raise scenario.error(key, f"the column {column} of {path.name} is no node or group. {hint}")
    scenario.note(key, table.report)
    rows: dict[str, dict[str, float]] = {}
    for row, task in enumerate(table.texts["task"]):
        seconds = {columns[c]: cells[row] for c, cells in table.numbers.items()}
        if task in rows:
            raise table.error(row, f"{task!r} has a row already. Remove one.")
        if any(value < 0 for value in seconds.values()):
            raise table.error(row, "has a negative runtime. Write seconds, 0 or more.")
        rows[task] = {node: value for node, value in seconds.items() if not isnan(value)}
    return rows
