"""Eight origins on the local testbed: calibrate on one policy, and predict two others."""

import watsapi

# A small city, at a pace that two cores can emulate.
SMALL = {
    "sweep": {},
    "nodes.phone.count": 8,
    "sites.street.positions": [[0, 0], [150, 0]],
    "nodes.cloud.cores": 2,
    "workload.duration": "30s",
    "workload.warmup_time": 0,
    "workloads.vision.rate": 2,
    "workloads.speech.rate": 2,
}

calibrated = watsapi.calibrate("offloading-city", policy="round-robin", repetitions=1, set=SMALL)
options = {"policy": ["nearest-edge", "time-and-energy"], "seed": 2027}
simulated = watsapi.simulate(calibrated, **options).runs
real = watsapi.validate("offloading-city", set=SMALL, **options).runs
for name, runs in ("Simulated", simulated), ("Emulated", real):
    print(f"{name}\n{runs[['policy', 'tasks', 'mean_response_s', 'success_rate']].round(3)}")
