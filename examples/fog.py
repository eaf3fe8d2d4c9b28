"""A fog policy that reacts. For a real network, give a graph file and the cloud's site."""

import sys

import watsapi


class Shed(watsapi.Placement):
    """Every two seconds, move one instance off each node that is over 80 % busy."""

    def place(self, instances, nodes):
        self.wake_at(self.now + 2)
        relieved = set()
        for instance in instances:
            node = instance.node if instance.node in nodes else None
            if node is None or (node.utilization > 0.8 and node not in relieved):
                relieved.add(node)
                calm = [n for n in nodes if n.utilization < 0.5 and n.fits(instance)]
                node = min(calm or nodes, key=instance.cloudlet.latency_to)
            yield instance, node


changes = {"duration": "40s"}
if sys.argv[1:]:
    topology = {"file": sys.argv[1], "bandwidth": "1Gbps"}
    changes |= {"sites": [], "links": [], "topology": topology, "cloud.site": sys.argv[2]}
results = watsapi.simulate(
    "fog-surge", policy=["nearest-fit", "reactive", Shed], repetitions=2, set=changes
)
print(watsapi.compare(results).report("fog.html"))
