"""Print what commands have to show."""

import json
from typing import Any, Protocol


class Printable(Protocol):
    def to_dict(self) -> dict[str, Any]: ...

    def __rich__(self) -> Any: ...


def show(result: Printable, *, as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
        return
    from rich.console import Console

    console = Console()
    if not console.is_terminal:
        console.width = 120
    console.print(result)
