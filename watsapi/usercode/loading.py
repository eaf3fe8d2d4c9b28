"""Load a user's Python file, with the modules that it imports as they now are on disk."""

import importlib
import os
import sys
import zlib
from types import ModuleType
from typing import Sequence

from watsapi.usercode.tracebacks import is_ours

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_LOADED = "watsapi_user_"


def is_library(file: str) -> bool:
    """Tell whether a file is part of Python, of an installed package, or of Watsapi."""
    installed = not {"site-packages", "dist-packages"}.isdisjoint(file.split(os.sep))
    return installed or file.startswith(_STANDARD_LIBRARY) or is_ours(file)


def user_modules() -> "dict[str, ModuleType]":
    """Return the imported modules that are the user's own Python, by name."""
    found = {}
    for name, module in list(sys.modules.items()):
        spec = vars(module).get("__spec__") if isinstance(module, ModuleType) else None
        if spec is None or name == "__main__":
            continue
        # A package without an __init__.py has folders and no file.
        folders = getattr(spec.submodule_search_locations, "_path", ())
        places = [spec.origin] if (spec.origin or "").endswith(".py") else folders
        if places and all(os.path.isabs(place) and not is_library(place) for place in places):
            found[name] = module
    return found


def import_from(folders: Sequence[str]) -> None:
    """Forget the user's modules, and from now on look for them in `folders` first."""
    for name in user_modules():
        del sys.modules[name]
    sys.path[:] = list(folders) + [folder for folder in sys.path if folder not in folders]
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()


def load_file(path: str, other_folders: Sequence[str] = ()) -> ModuleType:
    """Run a file as a new module, which imports from its own folder and then from the others."""
    import_from([os.path.dirname(path), *other_folders])
    name = _LOADED + format(zlib.crc32(os.fsencode(path)), "x")
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = path
    with open(path, "rb") as source:
        exec(compile(source.read(), path, "exec"), vars(module))
    return module
