"""HEFT against our own policy, on random workflows, as the network gets quicker."""

import watsapi


class NearItsData(watsapi.Policy):
    """Send each ready task where its inputs arrive soonest, unless that worker is busy."""

    def choose(self, task, workers):
        return min(workers, key=lambda w: (w.expected_wait > 0, w.transfer_time(task)))


scenario = {
    "name": "layered",
    "sites": [{"name": "lab", "latency": "1ms", "bandwidth": "100Mbps"}],
    "nodes": [{"name": "server", "count": 4, "speed": ["1Gf", "1Gf", "2Gf", "4Gf"]}],
    "workload": {
        "workflow": {"shape": "layered", "layers": 5, "width": 8},
        "flops": {"dist": "uniform", "min": "1Gf", "max": "8Gf"},
        "output": "5MB",
    },
    "sweep": {"sites.lab.bandwidth": ["20Mbps", "100Mbps", "1Gbps"], "repetitions": 5},
}
comparison = watsapi.compare(watsapi.simulate(scenario, policy=["heft", NearItsData]))
comparison.figure("workflow.svg", xlabel="Bandwidth")
print(comparison.latex(["workflow_makespan_s", "critical_path_ratio"]))
print(comparison.report("workflow.html"))
