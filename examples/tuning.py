"""Tune two parameters with Optuna, then test the best on seeds that the tuning never saw."""

import optuna

import watsapi

SHORT = {"workload.count": 300}


class Choosy(watsapi.Policy):
    """Weigh a worker's wait against its runtime, and give up on tasks that would be too late."""

    def __init__(self, patience=1.0, slack=1.0):
        self.patience, self.slack = patience, slack

    def choose(self, task, workers):
        best = min(workers, key=lambda w: w.expected_wait / self.patience + w.runtime(task))
        late = self.now + best.expected_wait + best.runtime(task) - task.deadline
        return self.REJECT if late > self.slack else best


def success_rate(trial):
    params = {
        "patience": trial.suggest_float("patience", 0.1, 10, log=True),
        "slack": trial.suggest_float("slack", 0, 0.3),
    }
    results = watsapi.simulate(
        "cloud-vms", policy={"trial": (Choosy, params)}, repetitions=2, set=SHORT
    )
    return results.runs.success_rate.mean()


study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=1))
study.optimize(success_rate, n_trials=12)
policies = {"baseline": "deadline-aware", "untuned": Choosy, "tuned": (Choosy, study.best_params)}
tested = watsapi.simulate("cloud-vms", policy=policies, seed=1000, repetitions=5, set=SHORT)
print(watsapi.compare(tested).report("tuning.html"))

# A grid shows the whole landscape.
grid = {"scheduler.params.patience": [0.3, 1, 3], "scheduler.params.slack": [0, 0.05, 0.2]}
swept = watsapi.simulate("cloud-vms", policy=Choosy, set=SHORT | {"sweep": grid})
watsapi.compare(swept).figure("tuning.svg", kind="heat-map")
