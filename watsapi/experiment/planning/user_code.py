"""Load a user's policy without disturbing this process, and set a run's process up for it."""

import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

import watsapi
from watsapi.inputs.classes import ExportedClass
from watsapi.inputs.observing import Observer, observing
from watsapi.inputs.reads import Reads, absolute, fingerprint
from watsapi.scenario.base import AnyScenario
from watsapi.usercode.loading import import_from, load_file, user_modules
from watsapi.usercode.redirecting import redirect
from watsapi.usercode.seeding import seed_globals, seeded

_LOADING = threading.RLock()
# How each module that a class uses was imported, and what its file held when that was first seen.
_IMPORTED: dict[str, tuple[object, str]] = {}


@dataclass(frozen=True, eq=False)
class UserCode:
    """A policy's `file`, by its `name` in the scenario, and the `modules` that it has imported.

    A class that a program passed in has no modules of its own. Its file was written by us, and
    does not run if it has `gaps`.
    """

    name: str
    file: Path
    reads: Reads
    modules: Mapping[str, ModuleType] | None = None
    gaps: Sequence[str] = field(default_factory=list)

    @property
    def is_written_out(self) -> bool:
        return self.modules is None


def load_code(scenario: AnyScenario, name: str) -> tuple[ModuleType, UserCode]:
    """Read a file afresh, with all that it imports, even if this program has imported that too."""
    file, reads = absolute(scenario.origin.used[name]), scenario.reads_of(name)
    with _LOADING, seeded("import", scenario.seed):
        known = user_modules()
        with _imports_restored(reads):
            import_from([])
            with observing(reads):
                module = load_file(str(file), sorted(map(str, reads.roots)))
            modules = user_modules()
        differing = [
            n for n in modules if n in known and _constants(known[n]) != _constants(modules[n])
        ]
        if differing and all(p.stat().st_mtime < watsapi._IMPORTED_AT for p in reads.inputs):
            with _imports_restored(reads):  # No file was edited, so the program changed a module.
                sys.path.insert(0, str(file.parent))
                exec(compile(file.read_bytes(), file, "exec"), vars(module))
                modules = user_modules()
            scenario.warn(
                name,
                f"this program has changed {differing[0]} since importing it. The results folder, "
                "Dask and nodes get the file without that change. Use params instead.",
            )
        elif differing:
            scenario.warn(
                name,
                f"{differing[0]} differs from what this program has imported. The runs use the "
                "file as it now is.",
            )
    return module, UserCode(name, file, reads, modules)


def export_class(scenario: AnyScenario, cls: type, scratch: Path) -> UserCode:
    """Make a program's own class one of the scenario's files. Runs here still use the class."""
    name = cls.__name__
    if scenario.origin.folder.is_relative_to(scratch):  # It has come with its copies, to a cluster.
        return UserCode(name, scenario.path("policy", name), scenario.reads_of(name))
    reads = scenario.origin.reads[name] = Reads(Path.cwd())
    for given, listed in scenario.listed_files().items():
        reads.add([listed], given)
    exported = ExportedClass(cls, reads)
    file = scenario.origin.used[name] = scratch / "classes" / f"class-{name}.py"
    file.parent.mkdir(exist_ok=True)
    file.write_text(exported.text, encoding="utf-8")
    for module in exported.modules:
        now = module.__spec__, fingerprint([Path(str(module.__file__))])
        if (first := _IMPORTED.setdefault(module.__name__, now))[0] is not now[0]:
            _IMPORTED[module.__name__] = now
        elif first != now:
            scenario.warn(
                name,
                f"{module.__file__} was edited after this program imported it, so runs here use "
                "the old code. Reload the module, or give the policy as file.py:Class.",
            )
    return UserCode(name, file, reads, gaps=exported.gaps)


def enter(codes: Sequence[UserCode], seed: int) -> Observer:
    """Set a forked process up for one run of users' code, and return an observer of its reads."""
    _use_modules_of(codes)
    redirect({given: file for code in codes for given, file in code.reads.redirections.items()})
    seed_globals("run", seed, 0)
    return Observer(codes[0].reads.folder)


@contextmanager
def entered(code: UserCode) -> Iterator[None]:
    """Let a user's code run in this very process for a while, and note what it reads."""
    with _LOADING, _imports_restored(code.reads):
        _use_modules_of([code])
        with observing(code.reads):
            yield


def _use_modules_of(codes: Sequence[UserCode]) -> None:
    folders = [str(folder) for c in codes for folder in (c.reads.folder, *sorted(c.reads.roots))]
    if not any(code.is_written_out for code in codes):
        import_from(folders)
    else:
        sys.path += folders
    for code in codes:
        sys.modules.update(code.modules or {})


@contextmanager
def _imports_restored(reads: Reads) -> Iterator[None]:
    modules, path, no_bytecode = user_modules(), list(sys.path), sys.dont_write_bytecode
    redirect(reads.redirections)
    try:
        yield
    finally:
        redirect({})
        import_from([])
        sys.modules.update(modules)
        sys.path[:], sys.dont_write_bytecode = path, no_bytecode


def _constants(module: ModuleType) -> dict[str, object]:
    plain = (bool, int, float, str)
    return {k: repr(v) for k, v in vars(module).items() if type(v) in plain and k[:2] != "__"}
