"""Lay out the copies of a user's files, for a results folder, a cluster or a node."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from watsapi.inputs.imports import with_imported_neighbours
from watsapi.inputs.reads import Reads, absolute, files_in, fingerprint
from watsapi.results.layout import FILES, FOLDERS, MANIFEST, TASKS

# A larger folder, such as one of inputs, is recorded by its path and left where it is.
MOST_FOLDER_BYTES = 100_000_000


@dataclass
class Bundle:
    """The layout of some copies.

    `index` says where each named file or folder now is. `copies` has each original by the relative
    path of its copy.
    """

    index: dict[str, dict[str, Any]] = field(default_factory=dict)
    copies: dict[str, Path] = field(default_factory=dict)


def pack(
    used: Mapping[str, Path],
    reads: Mapping[str, Reads],
    most_folder_bytes: float = MOST_FOLDER_BYTES,
) -> Bundle:
    """Lay out the `used` files, each with the files that it reads in their places around it.

    A file whose copies would clash with earlier ones goes into a folder such as `other-1`.
    """
    bundle = Bundle()
    for name, given in sorted(used.items()):
        path = given.resolve() if given.is_dir() else absolute(given)
        own, read = _with_its_parts(path), reads.get(name) or Reads(path.parent)
        places = {file: file for file in read.inputs if file not in own}
        entry: dict[str, Any] = {"sha256": fingerprint(own)}
        if places:
            entry["roots"] = sorted(map(read.relative, read.roots))
            entry["reads"] = {
                read.relative(f): {"sha256": fingerprint([f]), "opened_as": sorted(read.files[f])}
                for f in places
            }
        places |= {read.folder / file.relative_to(path.parent): file for file in own}
        top = os.path.commonpath([read.folder, *places])
        files = {str(place.relative_to(top)): file for place, file in places.items()}
        if path.is_dir() and sum(file.stat().st_size for file in own) > most_folder_bytes:
            copy = str(path)
        else:
            prefixes = (f"other-{number}/" if number else "" for number in count())
            prefix = next(p for p in prefixes if _has_room(bundle, p, files))
            bundle.copies |= {prefix + copy: file for copy, file in files.items()}
            copy = prefix + str((read.folder / path.name).relative_to(top))
        bundle.index[name] = {"copy": copy, **entry}
    return bundle


def _with_its_parts(path: Path) -> list[Path]:
    """Return the files that a path stands for.

    Stored fingerprints cover these files in this order, so the list may never change.
    """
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


def _has_room(bundle: Bundle, prefix: str, files: Mapping[str, Path]) -> bool:
    return all(
        bundle.copies.get(prefix + copy, file) == file
        and (prefix + copy).partition("/")[0] not in (*FILES, *FOLDERS)
        for copy, file in files.items()
    )
