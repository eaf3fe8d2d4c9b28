"""How well a calibrated simulation predicts runs that calibration never saw."""

import argparse
import tempfile
import warnings
from pathlib import Path

import watsapi

UNSEEN = {"policy": ["random", "earliest-finish"], "repetitions": 2}
BOTH_MODES = {"sweep.scheduler.dispatch": ["rounds", "eager"], "workload.count": 30}
SPIN = {"workload.kernel": "spin", "workload.flops": "4Mf"}


def study(title, scenario, seen, unseen, **where):
    """Calibrate with round-robin in rounds on `seen` worker counts, and predict `unseen` ones."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        calibrated = watsapi.calibrate(scenario, policy="round-robin", workers=seen, **where)
        options = UNSEEN | {"workers": unseen, "set": BOTH_MODES, "seed": 1000}
        real = watsapi.validate(scenario, out=Path(folder, "real"), **where, **options)
        cells = []
        for name, model in ("calibrated", calibrated), ("stated", scenario):
            simulated = watsapi.simulate(model, out=Path(folder, name), **options)
            [found] = watsapi.compare(simulated, real).accuracy
            if name == "calibrated":
                left = (found.causes.table.decisions + found.causes.table.model).abs()
                replayed = f"{left.median():8.1%}{left.max():8.1%}"
            cells.append(f"{found.median_makespan_error:8.1%}{found.worst_makespan_error:8.1%}")
    print(f"{title:40}{len(found.cases):6}", *cells, replayed, sep="   ", flush=True)


def print_header():
    titles = [f"{title:>16}" for title in ("calibrated", "uncalibrated", "times replayed")]
    print(f"{'Makespan error':46}", *titles, sep="   ")
    print(f"{'':40}{'cases':>6}", *[f"{'median':>8}{'worst':>8}"] * 3, sep="   ")


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    print_header()
    for name in "demo-intrasite", "demo-intersite":
        study(f"{name}, emulated, paced", watsapi.load(name), [2, 5], [1, 3, 8])
    for name in "demo-intrasite", "demo-intersite":
        for kernel, changes in ("otsu", {}), ("spin", SPIN):
            scenario = watsapi.load(name, changes)
            study(f"{name}, emulated, unpaced {kernel}", scenario, [1], [1, 2], pacing=False)


if __name__ == "__main__":
    main()
