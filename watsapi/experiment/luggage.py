"""Choose the copies of a user's files that go with an experiment, to its results or a cluster."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from watsapi.errors import InputError
from watsapi.results.layout import FILES, FOLDERS, MANIFEST, TASKS
from watsapi.workloads.sources import files_in, with_imported_neighbours

# A larger folder, such as one of inputs, is recorded by its path and left where it is.
MOST_FOLDER_BYTES = 100_000_000


@dataclass
class Luggage:
    """`index` says where each named file or folder now is. `copies` go by those relative paths."""

    index: dict[str, dict[str, str]] = field(default_factory=dict)
    copies: dict[str, Path] = field(default_factory=dict)


def pack(used: Mapping[str, Path], most_folder_bytes: float = MOST_FOLDER_BYTES) -> Luggage:
    """Files keep their own names, as imports need. Those that clash go into a folder."""
    luggage = Luggage()
    for name, given in sorted(used.items()):
        path = given.resolve() if given.is_dir() else given.absolute()
        files = {str(file.relative_to(path.parent)): file for file in _with_its_needs(path)}
        if path.is_dir() and sum(f.stat().st_size for f in files.values()) > most_folder_bytes:
            place = str(path)
        else:
            prefixes = (f"other-{number}/" if number else "" for number in count())
            prefix = next(p for p in prefixes if _has_room(luggage, p, files))
            luggage.copies |= {prefix + copy: file for copy, file in files.items()}
            place = prefix + path.name
        luggage.index[name] = {"copy": place, "sha256": _digest(files.values())}
    return luggage


def _with_its_needs(path: Path) -> list[Path]:
    if path.is_dir():  # Results that were written into it are no input.
        files = files_in(path)
        results = {
            file.parent
            for file in files
            if file.name == MANIFEST and (file.parent / TASKS).is_dir()
        }
        return [file for file in files if results.isdisjoint(file.parents)]
    if path.suffix == ".j2":  # It may include or extend any template beside it.
        return sorted(path.parent.glob("*.j2"))
    return with_imported_neighbours(path) if path.suffix == ".py" else [path]


def _has_room(luggage: Luggage, prefix: str, files: Mapping[str, Path]) -> bool:
    return all(
        luggage.copies.get(prefix + copy, file) == file
        and (prefix + copy).partition("/")[0] not in (*FILES, *FOLDERS)
        for copy, file in files.items()
    )


def _digest(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        try:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Mend or remove it.") from None
    return digest.hexdigest()
