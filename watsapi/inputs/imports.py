"""Find the modules that a user's Python file names, even in code that no run has reached."""

import ast
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from watsapi.usercode.tracebacks import is_ours


def with_imported_neighbours(file: Path) -> list[Path]:
    """Return `file`, and the modules in its folder that it imports, directly or through them."""

    def neighbours(node: ast.Import | ast.ImportFrom, importer: Path) -> list[Path]:
        names = [a.name for a in node.names] if isinstance(node, ast.Import) else [node.module]
        return [file.with_name(f"{name}.py") for name in names if name]

    return _closure(file, neighbours)


def with_imported_packages(file: Path, root: Path) -> list[Path]:
    """Return `file`, and all that it imports from below `root`, at any depth.

    Watsapi itself is left out, although it lies there too if the file is in its clone.
    """

    def modules(node: ast.Import | ast.ImportFrom, importer: Path) -> Iterator[Path]:
        names, start = [alias.name for alias in node.names], root
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module or ''}.{name}" for name in names]
            start = importer.parents[node.level - 1] if node.level else root
        for name in names:
            folder = start
            for part in filter(None, name.split(".")):
                yield from (folder / f"{part}.py", folder / part / "__init__.py")
                folder /= part

    return _closure(file, lambda *both: (p for p in modules(*both) if not is_ours(str(p))))


def _closure(
    file: Path, candidates: Callable[[ast.Import | ast.ImportFrom, Path], Iterable[Path]]
) -> list[Path]:
    found, seen = [file], {file}
    for path in found:
        with suppress(SyntaxError, ValueError, OSError, IndexError):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    new = [own for own in dict.fromkeys(candidates(node, path)) if own not in seen]
                    seen.update(new)
                    found += filter(Path.is_file, new)
    return found
