"""How well a pre-emptive and a hedged policy are predicted on the local testbed, which is paced."""

import argparse
import warnings

import watsapi

STREAM = {"count": 150, "arrival": "poisson", "input": "2kB", "output": "2kB"}
PLAIN = {
    "name": "actions",
    "sites": [{"name": "lab", "latency": "2ms", "bandwidth": "100Mbps"}],
    "nodes": [{"name": "node", "count": 3, "speed": ["100Mf", "100Mf", "25Mf"]}],
    "scheduler": {"policy": "earliest-finish"},
    "workload": STREAM | {"rate": 12, "flops": {"dist": "exponential", "mean": "10Mf"}},
}
# The slow node claims to be as quick as the others, so it makes stragglers.
STUDIES = {
    "pre-emptive": {"nodes.queue": "shortest", "nodes.preempt": True, "workload.rate": 18},
    "hedged": {
        "nodes.advertised_speed": "100Mf",
        "scheduler.policy": "hedged",
        "scheduler.params.after": 0.2,
    },
}


def main():
    model = watsapi.calibrate(PLAIN, hold_out=False)
    for title, changes in STUDIES.items():
        options = {"set": changes, "repetitions": 3, "seed": 500}
        simulated, real = watsapi.simulate(model, **options), watsapi.validate(PLAIN, **options)
        columns = ["mean_response_s", "p95_response_s"]
        errors = simulated.runs[columns] / real.runs[columns] - 1
        acted = (real.tasks.is_copy == 1).sum() + (real.tasks.paused_s > 0).sum()
        print(f"Emulated, {title}, with {acted} copies or paused tasks. The error of each run:")
        print(errors.map("{:+.1%}".format).to_string(index=False), flush=True)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    with warnings.catch_warnings(action="ignore"):
        main()
