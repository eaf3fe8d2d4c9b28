"""The whole loop on one machine."""

from pathlib import Path

import watsapi
from watsapi.cli.printing import draw, show

# All policies tie in rounds on equal nodes, so the first two scenarios run only one policy.
SCENARIOS = {"demo-intrasite": "round-robin", "demo-intersite": "round-robin", "demo-mixed": None}
CALIBRATION_WORKERS = 4
# To keep the demo short, only this one is tested on held-out runs, and so gets intervals.
PREDICTED = "demo-mixed"


def run_demo(out: Path) -> None:
    simulated, emulated = [], []
    for name, policy in SCENARIOS.items():
        print(f"Calibrating {name} on {CALIBRATION_WORKERS} emulated workers", flush=True)
        calibrated = watsapi.calibrate(
            name, workers=CALIBRATION_WORKERS, out=out / f"{name}.toml", hold_out=name == PREDICTED
        )
        print("  Simulating it on SimGrid", flush=True)
        changes = {} if name == PREDICTED else {"calibration": None}
        where = out / f"{name}-simulated"
        simulated.append(
            watsapi.simulate(calibrated, out=where, policy=policy, set=changes, overwrite=True)
        )
        if name == PREDICTED:
            prediction = watsapi.compare(simulated[-1])
            draw(prediction.cases.grid(prediction.experiments[0], ["makespan_s"]))
        print("  Running it over SSH, on emulated nodes", flush=True)
        emulated.append(
            watsapi.validate(name, out=out / f"{name}-emulated", policy=policy, overwrite=True)
        )
    show(watsapi.fit(*emulated[:2]))
    comparison = watsapi.compare(*simulated, *emulated)
    for accuracy in comparison.accuracy:
        show(accuracy)
    draw(comparison.accuracy[-1].brief_grid(len(comparison.accuracy[-1].cases)))
    print(f"Report: {comparison.report(out / 'report.html').resolve()}")
