"""The whole loop on one machine."""

from pathlib import Path

import watsapi
from watsapi.cli.printing import show

SCENARIOS = ("demo-intrasite", "demo-intersite")


def run_demo(out: Path) -> None:
    simulated, emulated = [], []
    for name in SCENARIOS:
        print(f"Simulating {name} on SimGrid", flush=True)
        simulated.append(watsapi.simulate(name, out=out / f"{name}-simulated", overwrite=True))
        print(f"Running {name} over SSH, on emulated nodes", flush=True)
        emulated.append(watsapi.validate(name, out=out / f"{name}-emulated", overwrite=True))
    show(watsapi.fit(*emulated))
    report = watsapi.compare(*simulated, *emulated).report(out / "report.html")
    print(f"Report: {report.resolve()}")
