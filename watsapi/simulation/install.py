"""Provide SimGrid's Python module, which pip cannot install unaided."""

import importlib
import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from collections.abc import Callable, Sequence
from pathlib import Path
from zlib import crc32

from watsapi.errors import InputError, RunError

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


def provide(say: Say, *, build: bool = False, source: str | None = None) -> str:
    """Make `import simgrid` work in this environment, and return the version.

    `say` hears about each installation before it starts. `build` skips the quicker sources,
    and replaces any earlier build. So does `source`, a folder or git URL with SimGrid's code.
    """
    afresh = build or source is not None
    if not afresh and (version := installed_version()):
        return version
    if sys.platform == "win32":
        raise RunError("Simulations need Linux. On Windows, install Watsapi in WSL 2.")
    if afresh or not _take_from_distribution(say):
        with tempfile.TemporaryDirectory() as scratch:
            code = None if source is None else _copy_source(source, Path(scratch, "code"), say)
            _build_and_install(say, code, afresh=afresh)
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


def _copy_source(source: str, copy: Path, say: Say) -> Path:
    """Copy a checkout or clone a URL, as a build writes among the sources."""
    folder, is_url = Path(source).expanduser(), re.match(r"\w[\w+]*://|\w+@[^/]+:", source)
    if is_url:
        say(f"Cloning {source}")
        if _output(["git", "clone", "--depth", "1", "--", source, str(copy)]) is None:
            raise InputError(f"--source: git cannot clone {source}. Check git and the address.")
    elif not (source and folder.is_dir()):
        raise InputError(f"--source: {source!r} is no folder and no git URL. Check its spelling.")
    if not Path(copy if is_url else folder, "src/bindings/python").is_dir():
        raise InputError(
            f"--source: {source} does not hold SimGrid's code. Give the top folder of a checkout, "
            "or a git URL such as https://framagit.org/simgrid/simgrid.git."
        )
    if not is_url:
        built = shutil.ignore_patterns(".git", "build", "CMakeCache.txt", "CMakeFiles")
        shutil.copytree(folder, copy, symlinks=True, ignore=built)
    Path(copy, "MANIFEST.in").touch()  # Its setup.py asks for one, but a wheel makes no use of it.
    return copy


def _build_and_install(say: Say, code: Path | None, *, afresh: bool) -> None:
    """Install a wheel from the cache, and first build it if need be.

    A wheel is cached only once it has loaded, and for one installation of Python.
    """
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "watsapi")
    python = f"{sys.implementation.cache_tag}-{crc32(os.fsencode(sys.base_prefix)):08x}"
    wheels = cache / f"simgrid-{'source' if code else BUILT}-{python}-{platform.machine()}"
    if afresh or not any(wheels.glob("*.whl")):
        if missing := missing_build_tools():
            _apt_install(missing, say)
        if missing := missing_build_tools():
            raise RunError(
                f"Building SimGrid needs {', '.join(missing)} (Debian's names). "
                "Install them, then run `watsapi setup` again."
            )
        what = "SimGrid" if code else f"SimGrid {BUILT} from PyPI"
        say(f"Building {what} into {wheels}: 5 to 13 minutes on two cores.")
        _build(str(code or f"simgrid=={BUILT}"), wheels, say)
    wheel = next(wheels.glob("*.whl"))
    say(f"Installing {wheel}")
    pip = [sys.executable, "-m", "pip", "install", "--force-reinstall"]
    if not importlib.util.find_spec("pip") and shutil.which("uv"):  # uv leaves pip out.
        pip = ["uv", "pip", "install", "--reinstall", "--python", sys.executable]
    _run_logged([*pip, "--no-deps", str(wheel)], wheels / "install.log", say)


def _build(requirement: str, wheels: Path, say: Say) -> None:
    """Build in an environment of our own, as SimGrid 4.1 does not compile with pybind11 3.1."""
    wheels.mkdir(parents=True, exist_ok=True)
    log = wheels / "build.log"
    with tempfile.TemporaryDirectory() as scratch:
        venv.create(scratch, with_pip=True, symlinks=True)
        python, settings = f"{scratch}/bin/python", Path(scratch, "settings.cmake")
        settings.write_text(_CMAKE_SETTINGS + _python_settings(python, Path(scratch)))
        pip = [python, "-m", "pip"]
        _run_logged([*pip, "install", "pybind11<3", "setuptools", "wheel"], log, say)
        options = ["--no-deps", "--no-build-isolation", "--no-cache-dir", "-w", scratch]
        command = [*pip, "wheel", "-v", *options, requirement]
        _run_logged(command, log, say, CMAKE_TOOLCHAIN_FILE=str(settings))
        wheel = next(Path(scratch).glob("*.whl"))
        _run_logged([*pip, "install", "--no-deps", str(wheel)], log.with_stem("install"), say)
        _run_logged([python, "-c", "import simgrid"], log.with_stem("import"), say)
        for earlier in wheels.glob("*.whl"):
            earlier.unlink()
        shutil.move(wheel, wheels)


def _python_settings(python: str, scratch: Path) -> str:
    """Return the settings that make CMake build for our Python, and not for the system's.

    CMake insists on Python's library, which conda's may lack. As a module links none, an empty
    archive stands in for it.
    """
    library = scratch / f"libpython{sysconfig.get_config_var('LDVERSION')}.a"
    library.write_bytes(b"!<arch>\n")
    settings = {
        "EXECUTABLE": python,
        "ROOT_DIR": sys.base_prefix,
        "INCLUDE_DIR": sysconfig.get_path("include"),
        "LIBRARY": library,
    }
    return "".join(f'set(Python3_{k} [[{v}]] CACHE PATH "" FORCE)\n' for k, v in settings.items())


def _run_logged(command: Sequence[str], log: Path, say: Say, **environment: str) -> None:
    """Run a command with its output in a log, and tell of each tenth of a compilation."""
    pipe, told = subprocess.PIPE, 0
    with (
        log.open("wb") as output,
        subprocess.Popen(
            command, stdout=pipe, stderr=subprocess.STDOUT, env=os.environ | environment
        ) as process,
    ):
        for line in process.stdout or ():
            output.write(line)
            if (done := re.search(rb"\[ *(\d+)%\]", line)) and int(done[1]) >= told + 10:
                told = int(done[1])
                say(f"  {told} % compiled")
    if process.returncode:
        raise RunError(f"`{' '.join(command)}` failed. Its output is in {log}.")


def _output(command: Sequence[str]) -> str | None:
    """Return what a command prints, or None if it fails or does not exist."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
