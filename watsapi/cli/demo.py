"""The whole loop on one machine."""

from pathlib import Path

import watsapi
from watsapi.cli.printing import show

SCENARIOS = ("demo-intrasite", "demo-intersite")
CALIBRATION_WORKERS = 3


def run_demo(out: Path) -> None:
    simulated, emulated = [], []
    for name in SCENARIOS:
        print(f"Calibrating {name} on {CALIBRATION_WORKERS} emulated workers", flush=True)
        calibrated = watsapi.calibrate(name, workers=CALIBRATION_WORKERS, out=out / f"{name}.toml")
        print("  Simulating it on SimGrid", flush=True)
        simulated.append(
            watsapi.simulate(calibrated, out=out / f"{name}-simulated", overwrite=True)
        )
        print("  Running it over SSH, on emulated nodes", flush=True)
        emulated.append(watsapi.validate(name, out=out / f"{name}-emulated", overwrite=True))
    show(watsapi.fit(*emulated))
    comparison = watsapi.compare(*simulated, *emulated)
    for accuracy in comparison.accuracy:
        show(accuracy)
    print(f"Report: {comparison.report(out / 'report.html').resolve()}")
