"""Read an EdgeDewSim configuration: sections that start with `;`, and the files that they name."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from watsapi.errors import InputError
from watsapi.file_reports import FileReport
from watsapi.files import read_text
from watsapi.tables.records import Record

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
    """A configuration file. It remembers which sections were read, to report the others."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.report = FileReport(path, "EdgeDewSim configuration")
        self._unused: dict[str, Part] = {}
        part = None
        for number, raw in enumerate(read_text(path, MAX_BYTES).splitlines(), 1):
            line = raw.strip()
            if heading := _HEADING.match(line):
                opened = Part(heading[1], heading[2].strip(), number)
                part = self._unused.setdefault(opened.name.casefold(), opened)
                self.report.leave_out(f"a later ;{part.name}", part.argument != opened.argument)
            elif part and line.strip("; \t") and not line.startswith("#"):
                cells = [cell.strip() for cell in re.split(r"[;\t]", line)]
                part.rows.append(Record(path, number, list(filter(None, cells))))
        self.report.counts = {"sections": len(self._unused)}

    def setting(self, name: str) -> Part | None:
        """Return a section that is one word on the line of its name."""
        if part := self._take(name, columns=0):
            self.report.leave_out(f"arguments of ;{part.name}", len(part.argument.split()[1:]))
        return part

    def account_for_the_rest(self) -> None:
        for part in self._unused.values():
            self.report.leave_out(f";{part.name}", len(part.rows) or 1)

    def _take(self, name: str, columns: int) -> Part | None:
        part = self._unused.pop(name.casefold(), None)
        for row in part.rows if part else []:
            self.report.leave_out(f"further cells under ;{name}", len(row.cells[columns:]))
        return part

    def file(self, name: str, holding: str) -> Path:
        """Return the one file that a section names."""
        part = self._take(name, columns=1)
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
        part = self._take(name, columns=2)
        rows = part.rows if part else []
        for row in rows:
            if len(row.cells) < 2:
                raise row.error(f"names no node. Rows of ;{name} look like value;node.")
        found = {row.cells[1].casefold(): row for row in rows}
        replaced = sum(row.cells[0] != found[row.cells[1].casefold()].cells[0] for row in rows)
        self.report.leave_out(f"rows of ;{name} that a later row replaces", replaced)
        return found

    def find(self, row: Record) -> Path:
        """Find the file that a row names, from the configuration's folder or any above it.

        EdgeDewSim's paths start at the folder that holds sim_input.
        """
        name = row.cells[0].replace("\\", "/")
        for folder in self.path.absolute().parents:
            if (folder / name).is_file():
                return folder / name
        raise row.error(f"there is no file {name}, here or in a folder above. Correct the path.")
