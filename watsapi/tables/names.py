"""Match the names in a table's cells with known ones, whatever their letter case."""

from collections.abc import Collection


class Names:
    """Some known names. Where two differ only in letter case, the exact spelling decides."""

    def __init__(self, names: Collection[str]) -> None:
        self._known = {name.casefold(): name for name in names} | {name: name for name in names}

    def meant_by(self, cell: str) -> str | None:
        """Return the name that a cell stands for, if there is one."""
        return self._known.get(cell, self._known.get(cell.casefold()))
