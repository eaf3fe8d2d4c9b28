"""How much idle memory does it take to avoid cold starts?"""

import watsapi


class OneEach(watsapi.Policy):
    """Keep one container of every function on every server, and never start another."""

    def on_join(self, worker):
        for name in self.functions():
            self.set_containers(name, worker, 1)

    def choose(self, task, workers):
        return min(workers, key=lambda w: w.expected_wait)


results = watsapi.simulate("functions", policy=["warm-first", "warm-ahead", OneEach])
comparison = watsapi.compare(results, metric="idle_memory_bytes")
print(results.by("application").groupby(["application", "policy"]).cold_start_rate.mean())
print(comparison.latex(["cold_start_rate", "idle_memory_bytes", "mean_response_s"]))
print(comparison.report("functions.html"))
