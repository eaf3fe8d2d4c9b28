"""Import and run EdgeDewSim configurations, beside the Java simulator itself.

The first argument is the folder that holds sim_input, and the second the class path of a build.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import watsapi

MAIN = "cl.puc.ing.edgedewsim.Simulator"
ASSIGNED = r"Job assigned to ;(\d+);(\S+)"


def timed(*commands, cwd=None):
    began = time.perf_counter()
    for command in commands:
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, errors="replace")
        if done.returncode:
            break
    return done, time.perf_counter() - began


def ours(config, flags):
    with tempfile.TemporaryDirectory() as folder:
        program = [sys.executable, "-m", "watsapi"]
        done, seconds = timed(
            [*program, "import-dewsim", config, *flags, "--out", f"{folder}/scenario.toml"],
            [*program, "simulate", f"{folder}/scenario.toml", "--out", f"{folder}/results"],
        )
        if done.returncode:
            return None
        results = watsapi.Results(f"{folder}/results")
        return results.runs.completed[0], results.tasks.finish_s.max(), seconds, results.tasks


def theirs(config, root, class_path):
    done, seconds = timed(["java", "-cp", class_path, MAIN, config.relative_to(root)], cwd=root)
    completed, last_ms = (
        int(re.search(rf"^{label}: ?(\d+)", done.stdout, re.MULTILINE)[1])
        for label in ("Completed jobs", "Last successful task time")
    )
    return completed, last_ms / 1000, seconds, dict(re.findall(ASSIGNED, done.stdout))


def first_difference(tasks, assigned):
    """The Java log has a line for each job, in order of arrival."""
    for task, worker in zip(tasks.itertuples(), assigned.values(), strict=False):
        if task.worker != worker:
            return f"job {task.task} at {task.arrival_s:g} s goes to {worker}, here {task.worker}"
    return f"all {len(assigned)} assignments agree"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("class_path")
    parser.add_argument("--instant", action="store_true", help="import with instant knowledge")
    arguments = parser.parse_args()
    root = arguments.root.resolve()
    print(f"{'Java, then Watsapi':70}{'completed':>22}{'last finish (s)':>26}{'took (s)':>14}")
    for config in sorted(root.glob("sim_input/test_bpa_wr_wrr/*/*.cnf")):
        comparable = not re.search(r"(?m)^;(networkActivity|.*RandomProxy)", config.read_text())
        if comparable and (found := ours(config, ["--instant"] * arguments.instant)):
            java = theirs(config, root, arguments.class_path)
            cells = [
                f"{a:8.0f}{b:8.0f}{b / a - 1:+8.1%}" for a, b in zip(java[:2], found, strict=False)
            ]
            print(f"{config.stem:68}", *cells, f"{java[2]:6.1f}{found[2]:6.1f}")
            print("   ", first_difference(found[3], java[3]), flush=True)


if __name__ == "__main__":
    main()
