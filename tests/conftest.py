import io
import os
import signal
import subprocess
import sys
import textwrap

import pytest
from hypothesis import HealthCheck, settings
from rich.console import Console

import watsapi

# Tests run side by side, so idle threads of BLAS or torch would spin on another test's core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Property tests draw the same cases each time, however busy the machine is.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# One flop is one second's work for 1f, so expected times can be read off the numbers. The network
# is so quick that it adds less than a nanosecond.
PLAIN = """
[[sites]]
name = "here"
latency = 0
bandwidth = 1e18

[[nodes]]
name = "n"
count = 2
speed = 1

[workload]
count = 4
flops = 1
"""


@pytest.fixture
def write(tmp_path):
    """Write a file into the test's folder, and return its path."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8", newline="")
        return path

    return write


@pytest.fixture
def scenario(write):
    """Load four one-second tasks on two nodes, with `nodes__count=3` changing `nodes.count`."""

    def scenario(**changes):
        dotted = {key.replace("__", "."): value for key, value in changes.items()}
        return watsapi.load(write("plain.toml", PLAIN), dotted)

    return scenario


@pytest.fixture
def plainly(monkeypatch):
    """Simulate on the plain backend."""

    def plainly(scenario, **options):
        with monkeypatch.context() as patch:
            patch.setenv("WATSAPI_BACKEND", "plain")
            return watsapi.simulate(scenario, **options)

    return plainly


@pytest.fixture
def command(tmp_path):
    """Run `watsapi` in the test's folder."""

    def command(*arguments, **options):
        line = [sys.executable, "-m", "watsapi", *map(str, arguments)]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, **options)

    return command


@pytest.fixture
def shown():
    """Return what an 80-column terminal shows of something."""

    def show(renderable):
        console = Console(file=io.StringIO(), width=80)
        console.print(renderable)
        return console.file.getvalue()

    return show
