"""Calibrate a fog with one placement policy, and predict its loops' delays under two others."""

import argparse
import warnings
from pathlib import Path

import watsapi

SCENARIO = Path(__file__).with_name("kiosks.toml")
UNSEEN = {"policy": ["nearest-fit", "cloud-only"], "repetitions": 3, "seed": 1000}


def study(title, scenario, **where):
    with warnings.catch_warnings(action="ignore"):
        calibrated = watsapi.calibrate(scenario, policy="concurrent", **where)
        real = watsapi.validate(scenario, **where, **UNSEEN)
        [found] = watsapi.compare(watsapi.simulate(calibrated, **UNSEEN), real).accuracy
    errors = found.cases.set_index("policy").filter(regex="^[^c].*_error$")
    print(title, errors.round(3).T, found.cases.filter(regex="^real.*_s$").round(4).T, sep="\n")
    print(f"Median {errors.abs().stack().median():.1%}, worst {errors.abs().max(axis=None):.1%}")


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    study("Emulated", watsapi.load(SCENARIO))
