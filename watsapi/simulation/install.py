"""Provide SimGrid's Python module, which pip cannot install unaided."""

import importlib
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from collections.abc import Callable, Sequence
from pathlib import Path

from watsapi.errors import RunError

OLDEST = (3, 32)
BUILT = "4.1"
DISTRIBUTION_PACKAGE = "python3-simgrid"
DISTRIBUTION_PYTHON = "/usr/bin/python3"
DISTRIBUTION_MODULES = Path("/usr/lib/python3/dist-packages")

# Without link-time optimisation and the model checker the build takes half as long. The rpath
# lets the module find libsimgrid, which the wheel puts beside it.
_CMAKE_SETTINGS = """\
foreach(feature enable_lto enable_debug enable_model-checking enable_sthread)
  set(${feature} OFF CACHE BOOL "" FORCE)
endforeach()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g0 -DNDEBUG" CACHE STRING "" FORCE)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g0 -DNDEBUG" CACHE STRING "" FORCE)
set(CMAKE_BUILD_RPATH "$ORIGIN" CACHE STRING "" FORCE)
"""

Say = Callable[[str], None]


def installed_version() -> str | None:
    """Return the version of the SimGrid that this Python imports, if it is recent enough."""
    if importlib.util.find_spec("simgrid") is None:
        return None
    version = _output([sys.executable, "-c", "import simgrid; print(simgrid.simgrid_version)"])
    return version if version and tuple(map(int, version.split("."))) >= OLDEST else None


def provide(say: Say, *, build: bool = False) -> str:
    """Make `import simgrid` work in this environment, and return the version.

    `say` hears about each installation before it starts. `build` skips the quicker sources.
    """
    if not build and (version := installed_version()):
        return version
    if build or not _take_from_distribution(say):
        _build_and_install(say)
    importlib.invalidate_caches()
    if version := installed_version():
        return version
    raise RunError(
        f"SimGrid was installed but does not load. To see why, run: "
        f'{sys.executable} -c "import simgrid"'
    )


def _take_from_distribution(say: Say) -> bool:
    """Copy the one module of Debian's package; its folder holds the whole system's packages."""
    suffix = sysconfig.get_config_var("EXT_SUFFIX")
    module = DISTRIBUTION_MODULES / f"simgrid{suffix}"
    if not module.exists() and _distribution_suffix() == suffix:
        _apt_install([DISTRIBUTION_PACKAGE], say)
    if not module.exists():
        return False
    copy = Path(sysconfig.get_path("platlib"), module.name)
    say(f"Copying {module} to {copy.parent}")
    try:
        shutil.copy(module, copy)
    except OSError as error:
        raise RunError(
            f"Cannot write to {copy.parent}: {error.strerror}. "
            "Install Watsapi in a virtual environment of your own."
        ) from None
    importlib.invalidate_caches()
    if installed_version() is None:
        say("The distribution's SimGrid is too old or does not load.")
        copy.unlink()
    return copy.exists()


def _distribution_suffix() -> str | None:
    query = "import sysconfig; print(sysconfig.get_config_var('EXT_SUFFIX'))"
    return _output([DISTRIBUTION_PYTHON, "-c", query])


def _apt_install(packages: Sequence[str], say: Say) -> None:
    """Install what apt and our rights allow; callers check what is there afterwards."""
    if not shutil.which("apt-get"):
        return
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    install = [*as_root, "apt-get", "install", "-y", "-qq", "--no-install-recommends", *packages]
    if as_root and not shutil.which("sudo"):
        say(f"An administrator can provide more with: apt-get install {' '.join(packages)}")
        return
    say(f"Installing with: {' '.join(install)}")
    quiet = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    subprocess.run([*as_root, "apt-get", "update", "-qq"], env=quiet, check=False)
    subprocess.run(install, env=quiet, stdout=subprocess.DEVNULL, check=False)


def missing_build_tools() -> list[str]:
    """Name, as Debian packages, what a source build needs and this machine lacks."""
    tools = {"g++": "c++", "cmake": "cmake", "make": "make"}
    missing = [package for package, program in tools.items() if not shutil.which(program)]
    boost = ["c++", "-fsyntax-only", "-x", "c++", "-include", "boost/version.hpp", os.devnull]
    if _output(boost) is None:
        missing.append("libboost-dev")
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        missing.append("python3-dev")
    return missing


def _build_and_install(say: Say) -> None:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "watsapi")
    wheels = cache / f"simgrid-{BUILT}-{sys.implementation.cache_tag}-{platform.machine()}"
    if not any(wheels.glob("*.whl")):
        if missing := missing_build_tools():
            _apt_install(missing, say)
        if missing := missing_build_tools():
            raise RunError(
                f"Building SimGrid {BUILT} needs {', '.join(missing)} (Debian's names). "
                "Install them, then run `watsapi setup` again."
            )
        say(f"Building SimGrid {BUILT} from PyPI into {wheels}: 6 to 12 minutes on two cores.")
        _build(wheels)
    wheel = next(wheels.glob("*.whl"))
    say(f"Installing {wheel}")
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--force-reinstall", str(wheel)]
    _run_logged(pip, wheels / "install.log")


def _build(wheels: Path) -> None:
    """Build in an environment of our own, as SimGrid 4.1 does not compile with pybind11 3.1."""
    wheels.mkdir(parents=True, exist_ok=True)
    log = wheels / "build.log"
    with tempfile.TemporaryDirectory() as scratch:
        venv.create(scratch, with_pip=True)
        pip = [f"{scratch}/bin/python", "-m", "pip"]
        settings = Path(scratch, "settings.cmake")
        settings.write_text(_CMAKE_SETTINGS)
        _run_logged([*pip, "install", "pybind11<3", "setuptools", "wheel"], log)
        options = ["--no-deps", "--no-build-isolation", "--no-cache-dir", "-w", str(wheels)]
        command = [*pip, "wheel", "-v", *options, f"simgrid=={BUILT}"]
        _run_logged(command, log, CMAKE_TOOLCHAIN_FILE=str(settings))


def _run_logged(command: Sequence[str], log: Path, **environment: str) -> None:
    with log.open("w") as output:
        done = subprocess.run(
            command, stdout=output, stderr=output, env=os.environ | environment, check=False
        )
    if done.returncode:
        raise RunError(f"`{' '.join(command)}` failed. Its output is in {log}.")


def _output(command: Sequence[str]) -> str | None:
    """Return what a command prints, or None if it fails or does not exist."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
