"""Write a scheduling policy once, simulate it, run it on real nodes, and compare the two."""

# Nodes import this file too, so it keeps to Python 3.5 syntax and loads each name on first use.
from importlib import import_module
from os import path as _path
from time import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from watsapi.analysis.comparing.comparison import compare as compare
    from watsapi.analysis.overhead.fitting import fit as fit
    from watsapi.core.contracts.placement import Placement as Placement
    from watsapi.core.contracts.planning import Planner as Planner
    from watsapi.core.contracts.policy import Policy as Policy
    from watsapi.core.contracts.task import Outcome as Outcome
    from watsapi.core.contracts.task import Task as Task
    from watsapi.core.contracts.worker import Worker as Worker
    from watsapi.errors import InputError as InputError
    from watsapi.errors import RunError as RunError
    from watsapi.errors import WatsapiError as WatsapiError
    from watsapi.experiment.description import describe as describe
    from watsapi.experiment.running.simulating import simulate as simulate
    from watsapi.importers.logs.importing import import_log as import_log
    from watsapi.learning import make_env as make_env
    from watsapi.learning import train as train
    from watsapi.results.reading import Results as Results
    from watsapi.scenario.loading import load as load
    from watsapi.trained.learner import Learner as Learner
    from watsapi.validation.calibration.calibrating import calibrate as calibrate
    from watsapi.validation.calibration.probing import probe as probe
    from watsapi.validation.campaign import validate as validate
    from watsapi.validation.conformance import check_policy as check_policy

__version__ = "0.3.0"
_IMPORTED_AT = time()

if _path.isfile(__file__) and not _path.isdir(_path.join(_path.dirname(__file__), "workloads")):
    raise ImportError(
        "Watsapi comes from a clone without symbolic links, so half of it is missing. Clone it "
        "again with `git clone -c core.symlinks=true`. On Windows, do that in WSL 2."
    )

_HOMES = {
    "InputError": "errors",
    "Learner": "trained.learner",
    "Outcome": "core.contracts.task",
    "Placement": "core.contracts.placement",
    "Planner": "core.contracts.planning",
    "Policy": "core.contracts.policy",
    "Results": "results.reading",
    "RunError": "errors",
    "Task": "core.contracts.task",
    "WatsapiError": "errors",
    "Worker": "core.contracts.worker",
    "calibrate": "validation.calibration.calibrating",
    "check_policy": "validation.conformance",
    "compare": "analysis.comparing.comparison",
    "describe": "experiment.description",
    "fit": "analysis.overhead.fitting",
    "import_log": "importers.logs.importing",
    "load": "scenario.loading",
    "make_env": "learning",
    "probe": "validation.calibration.probing",
    "simulate": "experiment.running.simulating",
    "train": "learning",
    "validate": "validation.campaign",
}


def __dir__() -> "list[str]":
    return sorted(_HOMES)


if not TYPE_CHECKING:
    __all__ = __dir__()

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError("module 'watsapi' has no attribute " + repr(name))
        return getattr(import_module("watsapi." + _HOMES[name]), name)
