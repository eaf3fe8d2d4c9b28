"""The files that go with one of a scenario's named files, such as a policy's modules and data."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from watsapi.errors import InputError


@dataclass
class Reads:
    """What some code in `folder` has read and written. All paths are absolute.

    `files` has the paths by which each file was asked for, as they were spelt, and `roots` the
    other folders that modules were imported from.
    """

    folder: Path
    files: dict[Path, set[str]] = field(default_factory=dict)
    roots: set[Path] = field(default_factory=set)
    written: set[Path] = field(default_factory=set)

    @classmethod
    def recorded(cls, folder: Path, entry: Mapping[str, Any]) -> Self:
        """Return the reads that a manifest's entry lists, whose copies lie around `folder`."""
        reads = entry.get("reads", {})
        files = {absolute(folder / name): set(read["opened_as"]) for name, read in reads.items()}
        return cls(folder, files, {absolute(folder / root) for root in entry.get("roots", [])})

    @property
    def inputs(self) -> list[Path]:
        """The files that were read, less the code's own output."""
        return sorted(self.files.keys() - self.written)

    @property
    def redirections(self) -> dict[str, str]:
        """Where each file is, if it is not where the code asks for it."""
        spelt = ((given, file) for file in self.inputs for given in self.files[file])
        return {given: str(file) for given, file in spelt if absolute(given) != file}

    def add(self, files: Iterable[Path], *opened_as: str) -> None:
        for file in files:
            self.files.setdefault(absolute(file), set()).update(opened_as)

    def merge(self, other: "Reads") -> bool:
        """Take in what a run read and wrote, and tell whether any of it is news."""
        before = self._size()
        for file, opened_as in other.files.items():
            self.add([file], *opened_as)
        self.roots |= other.roots - {self.folder}
        self.written |= other.written
        return self._size() != before

    def relative(self, path: Path) -> str:
        return os.path.relpath(path, self.folder)

    def _size(self) -> tuple[int, int, int]:
        spellings = sum(1 + len(opened_as) for opened_as in self.files.values())
        return spellings, len(self.roots), len(self.written & self.files.keys())


def absolute(path: str | Path) -> Path:
    """Take out `..` but keep links, as code finds its neighbours by the path that it was given."""
    return Path(os.path.abspath(path))


def files_in(folder: Path) -> list[Path]:
    """Return all the files below a folder, except Python's caches, which change on their own."""
    found = sorted(filter(Path.is_file, folder.rglob("*")))
    return [file for file in found if file.parent.name != "__pycache__"]


def fingerprint(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        try:
            status = path.stat()
            # A small file may be edited within one tick of the clock, and is quick to read.
            read = _digest if status.st_size > 1_000_000 else _digest.__wrapped__
            digest.update(read(path, status.st_size, status.st_ctime_ns))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Mend or remove it.") from None
    return digest.hexdigest()


@lru_cache(maxsize=4096)
def _digest(path: Path, *version: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
