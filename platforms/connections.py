"""Connection traces, in the format of Sanabria et al.: rows such as `ENTER_NETWORK;1000`."""

from collections.abc import Iterable
from pathlib import Path

from watsapi.file_reports import FileReport
from watsapi.scenario.schema import Scenario
from watsapi.tables.reading import Headless, read_table

Connections = list[tuple[float, bool]]

_HEADER = "Connection Event; Event Time (ms)"
_EVENT, _TIME = "connection_event", "event_time_ms"
_WORDS = {True: "ENTER_NETWORK", False: "LEAVE_NETWORK"}
_ROWS = Headless([_EVENT, _TIME], _WORDS.values())


def read_connections(path: Path) -> tuple[Connections, FileReport]:
    """Return (seconds, connected) pairs. A device whose first event is to leave was there at 0."""
    table = read_table(path, [_TIME], texts=[_EVENT], unheaded=_ROWS)
    if _EVENT not in table.texts:
        raise table.error(0, f"no column has the events. Use the header {_HEADER!r}, or none.")
    connections: Connections = []
    for row, (word, time) in enumerate(zip(table.texts[_EVENT], table.numbers[_TIME], strict=True)):
        if word.upper() not in _WORDS.values():
            raise table.error(row, f"{word!r} is no event. Write {' or '.join(_WORDS.values())}.")
        connected = word.upper() == _WORDS[True]
        if not connections and not connected:
            connections.append((0.0, True))
        before, was_connected = connections[-1] if connections else (0.0, False)
        if time / 1000 < before:
            raise table.error(row, f"the time goes back to {time:.15g}. Sort the rows, from 0 up.")
        if connected == was_connected:
            raise table.error(row, f"{word} comes twice running. Add the event between them.")
        connections.append((time / 1000, connected))
    return connections, table.report


def connection_files(scenario: Scenario, index: int) -> dict[str, Path]:
    """Return the trace of each node of the group at `index`: one file, or its own in a folder."""
    group = scenario.nodes[index]
    if not group.connections:
        return {}
    path = scenario.path(f"nodes.{index}.connections", group.connections)
    return {name: path / file_name(name) if path.is_dir() else path for name in group.names}


def spell_connections(connections: Iterable[tuple[float, bool]]) -> str:
    rows = [f"{_WORDS[connected]};{round(time * 1000)}" for time, connected in connections]
    return "\n".join([_HEADER, *rows, ""])


def file_name(node: str) -> str:
    """Name a node's trace within a folder of them."""
    return node.replace("%", "%25").replace("/", "%2F") + ".csv"
