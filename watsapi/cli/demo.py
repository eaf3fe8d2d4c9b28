"""The whole loop on one machine."""

from pathlib import Path

import watsapi
from watsapi.cli.printing import show

# In rounds on equal nodes all policies tie, so the first two run only one.
SCENARIOS = {"demo-intrasite": "round-robin", "demo-intersite": "round-robin", "demo-mixed": None}
CALIBRATION_WORKERS = 4


def run_demo(out: Path) -> None:
    simulated, emulated = [], []
    for name, policy in SCENARIOS.items():
        print(f"Calibrating {name} on {CALIBRATION_WORKERS} emulated workers", flush=True)
        calibrated = watsapi.calibrate(name, workers=CALIBRATION_WORKERS, out=out / f"{name}.toml")
        print("  Simulating it on SimGrid", flush=True)
        simulated.append(
            watsapi.simulate(
                calibrated, out=out / f"{name}-simulated", policy=policy, overwrite=True
            )
        )
        print("  Running it over SSH, on emulated nodes", flush=True)
        emulated.append(
            watsapi.validate(name, out=out / f"{name}-emulated", policy=policy, overwrite=True)
        )
    show(watsapi.fit(*emulated[:2]))
    comparison = watsapi.compare(*simulated, *emulated)
    for accuracy in comparison.accuracy:
        show(accuracy)
    print(f"Report: {comparison.report(out / 'report.html').resolve()}")
