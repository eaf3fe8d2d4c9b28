"""Give users' code the copy of a file when it asks for the original.

A policy that opens "weights.json" in the working folder, or by an absolute path, then works
unchanged on a node, on a cluster and from a results folder.
"""

import builtins
import io
import os
from functools import wraps
from typing import Any, Callable, Mapping

_REAL = {(builtins, "open"): open, (io, "open"): open, (os, "stat"): os.stat}  # type: dict[Any, Any]


def redirect(copies: Mapping[str, str]) -> None:
    """Replace all earlier redirections. Relative paths start at the working folder."""
    table = {os.path.abspath(given): os.path.abspath(copy) for given, copy in copies.items()}
    for (module, name), real in _REAL.items():
        setattr(module, name, _redirected(real, table) if table else real)


def _redirected(real: Callable[..., Any], table: Mapping[str, str]) -> Callable[..., Any]:
    @wraps(real)
    def call(file: Any, *arguments: Any, **options: Any) -> Any:
        mode = arguments[0] if arguments else options.get("mode", "r")
        if not isinstance(file, int) and set(mode) <= set("rbt"):
            file = table.get(os.path.abspath(str(file)), file)
        return real(file, *arguments, **options)

    return call
