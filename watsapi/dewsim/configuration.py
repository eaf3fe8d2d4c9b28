"""Read an EdgeDewSim configuration: sections that start with `;`, and the files that they name."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from watsapi.errors import InputError
from watsapi.files import read_text
from watsapi.tables import Record

MAX_BYTES = 10_000_000
_HEADING = re.compile(r";\s*(\w+)\s*:?\s*([^;]*)")


@dataclass(frozen=True)
class Part:
    """A section: its name as typed, what follows that on its line, and the rows below."""

    name: str
    argument: str
    line: int
    rows: list[Record] = field(default_factory=list)


class Configuration:
    """Remembers which sections were asked for, so that the others can be named."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.unused: dict[str, Part] = {}
        part = None
        for number, raw in enumerate(read_text(path, MAX_BYTES).splitlines(), 1):
            line = raw.strip()
            if heading := _HEADING.match(line):
                opened = Part(heading[1], heading[2].strip(), number)
                part = self.unused.setdefault(opened.name.casefold(), opened)
            elif part and line.strip("; \t") and not line.startswith("#"):
                cells = [cell.strip() for cell in re.split(r"[;\t]", line)]
                part.rows.append(Record(path, number, list(filter(None, cells))))

    def take(self, name: str) -> Part | None:
        return self.unused.pop(name.casefold(), None)

    def file(self, name: str, holding: str) -> Path:
        """Return the one file that a section names."""
        part = self.take(name)
        if not part or not part.rows:
            raise InputError(
                f"{self.path}: has no ;{name} with a path below it, so there are no {holding} to "
                "import. Give a simulation's configuration, or add that section."
            )
        if part.rows[1:]:
            raise part.rows[1].error(f";{name} takes one file. Put # before the others.")
        return self.find(part.rows[0])

    def by_node(self, name: str) -> dict[str, Record]:
        """Return the `value;node` rows of a section, by the node's name in lower case."""
        part = self.take(name)
        for row in part.rows if part else []:
            if len(row.cells) < 2:
                raise row.error(f"names no node. Rows of ;{name} look like value;node.")
        return {row.cells[1].casefold(): row for row in part.rows} if part else {}

    def find(self, row: Record) -> Path:
        """Paths start at the folder that holds sim_input, which lies somewhere above us."""
        name = row.cells[0].replace("\\", "/")
        for folder in self.path.absolute().parents:
            if (folder / name).is_file():
                return folder / name
        raise row.error(f"there is no file {name}, here or in a folder above. Correct the path.")
