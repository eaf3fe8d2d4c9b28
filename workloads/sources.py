"""Find the files that go with a user's Python file or folder."""

import ast
from contextlib import suppress
from pathlib import Path


def with_imported_neighbours(file: Path) -> list[Path]:
    """Return `file`, and the modules in its folder that it imports, directly or through them."""
    found = [file]
    for path in found:
        with suppress(SyntaxError, ValueError, OSError):
            for node in ast.walk(ast.parse(path.read_bytes())):
                for name in _imported(node):
                    neighbour = file.with_name(f"{name}.py")
                    if neighbour.is_file() and neighbour not in found:
                        found.append(neighbour)
    return found


def files_in(folder: Path) -> list[Path]:
    """Leave out Python's caches, whose changes would make an experiment look like another."""
    found = sorted(filter(Path.is_file, folder.rglob("*")))
    return [file for file in found if file.parent.name != "__pycache__"]


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    return [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
