"""How much carbon does waiting save, and what does it cost in time?"""

import watsapi


class CleanestNow(watsapi.Policy):
    """Send each job at once to a free core on the grid that is cleanest now."""

    def choose(self, task, workers):
        return min(workers, key=lambda w: (w.queued >= w.cores, w.carbon_at(self.now)))


results = watsapi.simulate(
    "green-sites",
    policy=["earliest-finish", "pack", "clean-power", CleanestNow],
    repetitions=2,
    set={"sweep.workload.deadline": ["2h", "8h"]},
)
comparison = watsapi.compare(results, metric="carbon_g")
comparison.figure("front.svg", kind="pareto", x="mean_response_s", y="carbon_g")
print(comparison.latex(["carbon_g", "energy_j", "success_rate"]))
print(comparison.report("power.html"))
