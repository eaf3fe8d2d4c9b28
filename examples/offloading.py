"""An offloading study: our own rule against two bundled policies, as the city fills up."""

import watsapi


class SoonestThenCheapest(watsapi.Policy):
    """Of the workers that would be in time, the one that costs the phone least."""

    def choose(self, task, workers):
        def seconds(worker):
            return worker.expected_wait + worker.transfer_time(task) + worker.runtime(task)

        in_time = [w for w in workers if self.now + seconds(w) <= task.deadline]
        return min(in_time or workers, key=lambda w: (w.energy(task) if in_time else 0, seconds(w)))


results = watsapi.simulate(
    "offloading-city",
    policy=["nearest-edge", "time-and-energy", SoonestThenCheapest],
    set={
        "sweep": {"nodes.phone.count": [20, 60, 100]},
        "workload.duration": "40s",
        "workload.warmup_time": "10s",
    },
    repetitions=2,
)
comparison = watsapi.compare(results)
comparison.figure("offloading.svg", xlabel="Phones", names={"SoonestThenCheapest": "Ours"})
print(comparison.report("offloading.html"))
