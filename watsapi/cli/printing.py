"""Print what commands have to show."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol


class Printable(Protocol):
    def to_dict(self) -> dict[str, Any]: ...

    def __rich__(self) -> Any: ...


def draw(renderable: Any) -> None:
    from rich.console import Console

    console = Console()
    if not console.is_terminal:
        console.width = 120
    console.print(renderable)


def show(result: Printable, *, as_json: bool = False, written: Iterable[Path] = ()) -> None:
    """Print a result and the files made of it. With JSON, standard output holds nothing else."""
    if as_json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        draw(result)
    for path in written:
        print(f"Wrote {path}", file=sys.stderr if as_json else sys.stdout)
