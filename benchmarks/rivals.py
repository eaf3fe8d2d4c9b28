"""The plain rivals of a study's headline: every bundled policy, and a greedy rule of two lines."""

from scipy import stats

import watsapi
from watsapi.policies import BUNDLED, workflows

COPYING = ["stay-aware-copy", "hedged", "speculative"]  # `dew.py copies` has these.
WITHOUT_COPIES = [name for name in BUNDLED if name not in COPYING]
# Without a workflow, a planner places tasks as `earliest-finish` does.
FOR_TASKS = [name for name in WITHOUT_COPIES if name not in workflows.POLICIES]


class SoonestWithRoom(watsapi.Policy):
    """For offloading: the server with room that is done soonest, if its cores are shared."""

    def choose(self, task, workers):
        roomy = [w for w in workers if w.fits(task)] or workers
        return min(roomy, key=lambda w: w.transfer_time(task) + shared_runtime(task, w))


def shared_runtime(task, worker):
    return worker.runtime(task) * max(1, (worker.queued + 1) / worker.cores)


class FreeAndNear(watsapi.Policy):
    """For dew: a free device from the half that has the strongest signal."""

    def choose(self, task, workers):
        near = sorted(workers, key=lambda w: -(w.signal or 0))[: (len(workers) + 1) // 2]
        return next((w for w in near if w.queued < w.cores), self.HOLD_ALL)


class InTimeOrNever(watsapi.Policy):
    """For the cloud: the worker that is done soonest, and none if that is too late."""

    def choose(self, task, workers):
        best = min(workers, key=lambda w: seconds_to_result(task, w))
        return best if self.now + seconds_to_result(task, best) <= task.deadline else self.REJECT


def seconds_to_result(task, worker):
    return worker.expected_wait + worker.transfer_time(task) + worker.runtime(task)


class WithTheData(watsapi.Policy):
    """For workflows: the worker that needs the least transfer, and then the one done soonest."""

    def choose(self, task, workers):
        return min(workers, key=lambda w: (w.transfer_time(task), seconds_to_result(task, w)))


class NearestWithRoom(watsapi.Placement):
    """For fog: the nearest node that has room, or else the furthest."""

    def choose(self, instance, nodes):
        return next((node for node in nodes if node.fits(instance)), nodes[-1])


def field(greedy, names=FOR_TASKS):
    """Return the policies by their labels."""
    return {**{name: name for name in names}, "greedy": greedy}


def standings(runs, leader, share, *others):
    """Print the means by falling `share`, and the lead of `leader` in it with its 95 % interval."""
    means = runs.groupby("policy")[[share, *others]].mean()
    shares = runs.pivot(index="seed", columns="policy", values=share)
    leads = shares.rsub(shares[leader], axis="index")
    means[f"lead_of_{leader}"] = leads.mean()
    if len(leads) > 1:
        means["±"] = leads.sem() * stats.t.ppf(0.975, len(leads) - 1)
    means = means.sort_values(share, ascending=False)
    print(means.round(4).to_string(), flush=True)
    return means


def finalists(policies, heat, *others):
    """Return `others`, the greedy rule, and the two best of the rest in the standings `heat`."""
    kept = [*others, "greedy"]
    return {label: policies[label] for label in [*kept, *heat.drop(kept).index[:2]]}
