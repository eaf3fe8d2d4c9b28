"""Seed the global generators that users' code may draw from: Python's, numpy's and torch's."""

import random
import sys
from contextlib import contextmanager
from importlib.machinery import PathFinder
from typing import Any, Iterator

# Each module's functions that seed its generator, and that get and set its state.
_GENERATORS = {
    "random": ("seed", "getstate", "setstate"),
    "numpy.random": ("seed", "get_state", "set_state"),
    "torch": ("manual_seed", "get_rng_state", "set_rng_state"),
}


class _LateImports:
    """An import hook that seeds a generator whose library is first imported during a run."""

    purpose = ""

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        spec = PathFinder.find_spec(name, path) if name in _GENERATORS else None  # type: Any
        if spec and spec.origin:
            execute = spec.loader.exec_module

            def execute_and_seed(module: object) -> None:
                execute(module)
                _seed(name, self.purpose)

            spec.loader.exec_module = execute_and_seed
        return spec


_LATE_IMPORTS = _LateImports()


def seed_globals(*purpose: object) -> None:
    """Seed all the generators. The same `purpose` gives the same draws on any machine."""
    _LATE_IMPORTS.purpose = "/".join(map(str, purpose))
    if _LATE_IMPORTS not in sys.meta_path:
        sys.meta_path.insert(0, _LATE_IMPORTS)
    for name in _GENERATORS.keys() & sys.modules.keys():
        _seed(name, _LATE_IMPORTS.purpose)


@contextmanager
def seeded(*purpose: object) -> Iterator[None]:
    """Seed for a while, in a process whose own draws must go on as they would have."""
    loaded = {name: sys.modules[name] for name in _GENERATORS.keys() & sys.modules.keys()}
    states = {name: getattr(module, _GENERATORS[name][1])() for name, module in loaded.items()}
    seed_globals(*purpose)
    try:
        yield
    finally:
        sys.meta_path.remove(_LATE_IMPORTS)
        for name, module in loaded.items():
            getattr(module, _GENERATORS[name][2])(states[name])


def _seed(name: str, purpose: str) -> None:
    number = random.Random(name + "/" + purpose).getrandbits(32)
    getattr(sys.modules[name], _GENERATORS[name][0])(number)
