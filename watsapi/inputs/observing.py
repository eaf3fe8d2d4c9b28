"""See which files users' code opens, through Python's audit hooks."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from watsapi.inputs.reads import Reads, absolute
from watsapi.usercode.loading import is_library, user_modules

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_SYSTEM = ("/proc", "/sys", "/dev", "/run", "/etc", "/usr", "/lib", "/var/lib", "/var/cache")


class Observer:
    """Notes what one thread opens, or with `thread=None` what any does."""

    def __init__(self, folder: Path, thread: int | None = None) -> None:
        self.thread, self._folder = thread, folder
        self.opened: dict[tuple[str, str, bool], None] = {}
        self._imported = user_modules()
        _observers().append(self)

    def reads(self) -> Reads:
        found = Reads(self._folder)
        for given, place, writes in list(self.opened):
            if self._belongs_to_the_machine(path := Path(place)):
                continue
            if writes:
                found.written.add(path)
            elif path not in found.written and path.is_file():
                found.add([path], *[given][: path.suffix != ".py"])
        for name, module in user_modules().items():
            if module is not self._imported.get(name) and (file := module.__file__):
                found.roots |= {root_of(name, absolute(file))} - {self._folder}
        return found

    def _belongs_to_the_machine(self, path: Path) -> bool:
        """Tell whether a path is in a system folder, or in a hidden one of the user's home.

        Libraries read settings, fonts and keys there, which are no part of an experiment.
        """
        home, places = Path.home(), [Path(place) for place in (*_SYSTEM, sys.prefix)]
        if path.parent.is_relative_to(home) and path.relative_to(home).parts[0][0] == ".":
            places.append(home / path.relative_to(home).parts[0])
        return any(path.is_relative_to(p) and not self._folder.is_relative_to(p) for p in places)


@contextmanager
def observing(reads: Reads) -> Iterator[None]:
    """Add to `reads` whatever this thread opens meanwhile."""
    observer = Observer(reads.folder, threading.get_ident())
    try:
        yield
    finally:
        _observers().remove(observer)
    reads.merge(observer.reads())


def root_of(module: str, file: Path) -> Path:
    """Return the folder from which a module is imported by its full name."""
    return file.parents[min(module.count(".") + (file.stem == "__init__"), len(file.parents) - 1)]


@cache
def _observers() -> list[Observer]:
    """Return the active observers, and on the first call install the hook that tells them.

    An audit hook cannot be removed, so a process gets only one.
    """
    observers: list[Observer] = []

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            _note(observers, arguments[0], bool(arguments[2] & WRITING))
        elif event == "os.rename":
            _note(observers, arguments[1], True)
        elif event in ("sqlite3.connect", "ctypes.dlopen"):
            _note(observers, arguments[0], False)
        elif event == "import":  # Only a compiled module is announced with its file.
            _note(observers, arguments[1], False)

    sys.addaudithook(hook)
    return observers


def _note(observers: list[Observer], file: object, writes: bool) -> None:
    watching = [o for o in observers if o.thread in (None, threading.get_ident())]
    if not watching or not isinstance(file, str | bytes | os.PathLike):
        return
    given = os.path.normpath(os.fsdecode(file))
    if is_library(place := os.path.abspath(given)):
        return
    is_cached = sys.pycache_prefix and Path(place).is_relative_to(sys.pycache_prefix)
    if is_cached or os.path.basename(os.path.dirname(place)) == "__pycache__":
        # Bytecode misses an edit made within the same second. Python now reads the source.
        raise FileNotFoundError(place)
    for observer in watching:
        observer.opened[given, place, writes] = None
