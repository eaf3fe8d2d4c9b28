"""When do copies cut the tail of response times, and what do they waste?"""

import watsapi


class Twice(watsapi.Policy):
    """Send each request to the two servers with the shortest queues, at once."""

    def choose(self, task, workers):
        first, *others = sorted(workers, key=lambda w: w.queued)
        if others:
            self.copy(task, others[0])
        return first


results = watsapi.simulate(
    "tail-latency",
    policy=["least-loaded", "hedged", Twice],
    repetitions=3,
    set={"workload.count": 600, "sweep.workload.rate": [30, 90, 150]},
)
comparison = watsapi.compare(results, metric="p99_response_s")
comparison.figure("tail.svg", x="offered_load", y="p99_response_s")
print(comparison.latex(["p99_response_s", "wasted_flops"]))
print(comparison.report("tail.html"))
