"""Scenarios that mix features at random."""

from pathlib import Path

import pytest

from watsapi.policies import BUNDLED

ACTING = Path(__file__).with_name("acting.py")
PLANNERS = ["heft", "cpop", "peft", "contention-aware"]
# Each feature, and what it makes no sense without.
FEATURES = {
    **dict.fromkeys(["time-sharing", "background", "battery", "refusal", "start-up"], ()),
    **dict.fromkeys(["rounds", "overheads", "resubmit", "late-detection", "sees-workers"], ()),
    **dict.fromkeys(["two-schedulers", "load-reports", "working-host", "pipelined"], ()),
    **dict.fromkeys(["node-failure", "link-failure", "host-failure", "moving"], ()),
    **dict.fromkeys(["data", "poisson", "needs", "deadlines", "timeout", "noise"], ()),
    **dict.fromkeys(["workflows", "origins", "delay"], ()),
    **dict.fromkeys(["ranked-queue", "drop-late", "wide", "acting"], ()),
    "preempt": ("ranked-queue",),
    "offline": ("moving",),
    **dict.fromkeys(["planner", "relayed"], ("workflows",)),
    **dict.fromkeys(["lossy-hand-over", "serving-origins", "own-schedulers"], ("origins",)),
    **dict.fromkeys(["origin-failure", "central-tasks-too"], ("origins",)),
    **dict.fromkeys(["speeds", "sleep", "sun", "bills", "horizon"], ()),
    **dict.fromkeys(["shannon", "rerouting", "containers"], ()),
}


@pytest.fixture
def mixture():
    return Mixture


class Mixture:
    """The `keys` of a scenario with `count` tasks, whose nodes each have `RAM`.

    Its failures, moves and batteries suit a run of `span` seconds, which `count` tasks fill.
    """

    RAM, ALL = 4, tuple(FEATURES)

    def __init__(self, rng, without=(), count=40, span=8):
        self.rng, self.count, self.span = rng, count, span
        self.features = set()
        for name, needed in FEATURES.items():
            chance = 0.5 if needed or name in ("workflows", "origins") else 0.3
            if rng.random() < chance and name not in without and self.features >= set(needed):
                self.features.add(name)

    def __contains__(self, feature):
        assert feature in FEATURES
        return feature in self.features

    def keys(self):
        rng, figures = self.rng, {"latency": self.rng.choice([0, 0.02]), "bandwidth": 1e4}
        return {
            "seed": rng.randrange(1000),
            "sites": [
                {"name": name, "x": 50 * x, "y": 0, **figures}
                | self._if("bills", carbon=360, electricity_price=3.6e6)
                for x, name in enumerate("abc")
            ],
            "links": [
                {"between": list(ends), **figures, **self._if("overheads", overhead=0.01)}
                | self._if("bills", price_per_gb=1e5, joules_per_gb=1e5)
                for ends in ("ab", "bc", "ac")[: 2 + ("rerouting" in self)]
            ],
            "nodes": self._nodes(),
            "schedulers": self._schedulers(),
            "failures": self._failures(),
            **self._workloads(),
            **self._radio(),
            "platform": self._if("pipelined", network_model="pipelined")
            | self._if("rerouting", reroute_after=rng.choice([0, 0.1 * self.span])),
            **self._if("noise", noise={"task": 0.2}),
            **self._if("horizon", horizon=3 * self.span),
        }

    def _if(self, feature, **keys):
        return keys if feature in self else {}

    def _nodes(self):
        def group(name, count):
            return {
                "name": name,
                "count": count,
                "speed": self.rng.uniform(1, 3) * self.count / self.span / 5,
                "cores": self.rng.randint(1, 3),
                "resources": {"ram": self.RAM},
                "idle_power": 0.1,
                "busy_power": 2,
                **self._if("time-sharing", sharing="time"),
                **self._if("background", background=0.3),
                **self._if("battery", battery=self.rng.uniform(0.6, 6) * self.span),
                **self._if("offline", works_offline=True),
                **self._if("refusal", when_full="refuse"),
                **self._if("start-up", overhead=0.05),
                **self._if("ranked-queue", queue=self.rng.choice(["priority", "edf", "shortest"])),
                **self._if("preempt", preempt=True),
                **self._if("drop-late", drop_late=True),
                **self._if("speeds", min_speed=self.count / self.span / 10),
                **self._if("speeds", governor=self.rng.choice(["ondemand", "powersave"])),
                **self._if("sleep", sleep_after=self.span / 40, boot_time=self.span / 20),
                **self._if("sleep", off_power=0.02),
                **self._if("sun", solar=self.rng.choice([0.05, 0.6])),
                **self._if("bills", rent=0.5),
                **self._if("containers", evict=self.rng.choice(["lru", "greedy-dual"])),
            }

        nodes = [group(name, 2) | {"site": name} | self._if("origins", wired=True) for name in "ac"]
        if "origins" in self:
            nodes.append(group("phone", 3) | self._if("serving-origins", serves_others=True))
        return nodes

    def _schedulers(self):
        rng = self.rng
        shared = {
            **self._if("rounds", dispatch="rounds"),
            **self._if("overheads", overhead=0.01),
            **self._if("delay", delay=self.span / 20),
            **self._if("resubmit", resubmit=2),
            **self._if("late-detection", notice_after=self.span / 5),
            **self._if("sees-workers", sees_workers=True),
            **self._if("load-reports", load_reports=rng.choice([0.5, "instant", "none"])),
            **self._if("relayed", data="relayed"),
            **self._if("own-schedulers", at=rng.choice(["origin", "site"])),
        }
        is_listed = "working-host" in self or "host-failure" in self
        places = [{"node": "a-2", "works": "working-host" in self} if is_listed else {"site": "a"}]
        if "two-schedulers" in self and "own-schedulers" not in self:
            places.append({"site": "b"})
        policies = PLANNERS if "planner" in self else sorted(BUNDLED)
        if "acting" in self:
            policies = [f"{ACTING}:{'ActingPlanner' if 'planner' in self else 'Acting'}"]
        return [place | shared | {"policy": rng.choice(policies)} for place in places]

    def _failures(self):
        def span():
            at = self.rng.uniform(0, self.span)
            return self.rng.choice(
                [{"at": at}, {"at": at, "until": at + 0.4 * self.span}, {"mtbf": 5, "mttr": 1}]
            )

        subjects = {
            "node-failure": {"node": self.rng.choice(["a-1", "c"])},
            "link-failure": {"link": ["a" if "rerouting" in self else "b", "c"]},
            "host-failure": {"node": "a-2"},
            "origin-failure": {"node": "phone-1"},
        }
        return [subject | span() for name, subject in subjects.items() if name in self]

    def _workloads(self):
        def uniform(least, most):
            return {"dist": "uniform", "min": least, "max": most}

        def tasks(count, is_workflow):
            shape = {"shape": "layered", "layers": 5, "width": 2}
            return {"count": count // 10, "workflow": shape} if is_workflow else {"count": count}

        container = {"image": 500, "start": self.span / 30, "keep_alive": self.span / 10}
        container |= {"ram": self.rng.choice([1, 3]), "concurrency": self.rng.choice([1, 2])}
        shared = {
            **self._if("containers", container=container),
            "flops": uniform(0.1, 2),
            **self._if("data", input=uniform(1, 3000), output=uniform(1, 3000)),
            **self._if("poisson", arrival="poisson", rate=self.count / self.span),
            **self._if("needs", needs={"ram": uniform(1, self.RAM + 0.05)}),
            **self._if("deadlines", deadline=uniform(1, 9)),
            **self._if("ranked-queue", priority=uniform(0, 3)),
            **self._if("wide", cores={"dist": "empirical", "values": [1, 1, 2, 3]}),
            **self._if("timeout", timeout=1),
        }
        origin, has_flows = self._if("origins", origin="phone"), "workflows" in self
        if "central-tasks-too" not in self:
            return {"workload": shared | origin | tasks(self.count, has_flows)}
        own = tasks(self.count // 2, has_flows)
        central = tasks(self.count // 2, has_flows and self.rng.random() < 0.5)
        applications = [{"name": "own", **origin, **own}, {"name": "central", **central}]
        return {"workload": {}, "workloads": [shared | table for table in applications]}

    def _radio(self):
        walk = {"model": "random-waypoint", "speed": 9, "pause": 1}
        rates = self._if("shannon", model="shannon", channel=2e4, fading="rayleigh")
        rates |= self._if("shannon", transmit_power=0.3, receive_power=0.1)
        if "origins" not in self:
            return self._if("moving", mobility=walk, radio=rates)
        return {
            "radio": {"access_points": ["a", "b"], **self._if("lossy-hand-over", hand_over="lose")}
            | rates,
            "mobility": walk | {"area": [260, 70]}
            if "moving" in self
            else {"model": "dwell", "dwell": 0.4 * self.span},
        }
