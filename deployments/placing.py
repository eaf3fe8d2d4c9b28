"""Keep track of where each user is, and where a policy has put each of their modules."""

from watsapi.core.decider import Requests
from watsapi.core.placement import FogNode, Instance, Placement, place_all
from watsapi.deployments.itineraries import Arrival, groups_by_user
from watsapi.platforms.hierarchy import DEVICE, Hierarchy
from watsapi.scenario.fog import FogScenario
from watsapi.workloads.applications import in_data_flow_order

Key = tuple[str, str]


class Placer:
    """`nodes` has each instance's node by (user, module), and `cloudlets` each user's.

    `history` has a (time, user, module, node, cloudlet) row for each placement and move.
    """

    def __init__(self, scenario: FogScenario, hierarchy: Hierarchy, policy: Placement) -> None:
        self.nodes: dict[Key, str] = {}
        self.cloudlets: dict[str, str] = {}
        self.hand_overs = 0
        self.history: list[tuple[float, str, str, str, str]] = []
        named = {application.name: application for application in scenario.applications}
        self.applications = {u: named[g.application] for u, g in groups_by_user(scenario).items()}
        self._modules = {name: in_data_flow_order(app) for name, app in named.items()}
        self._policy, self._cloud = policy, scenario.cloud.name
        self.requests = Requests.of(policy)
        self._views = {
            node.name: FogNode(
                node.name, node.kind, node.speed * node.cores, hierarchy.topology.latency
            )
            for node in hierarchy.nodes.values()
            if node.speed and node.kind != DEVICE
        }

    def follow(self, now: float, arrivals: list[Arrival]) -> dict[Key, str]:
        """Hand over the users who arrive now, or hear of a timer. Return what is to move."""
        self._policy.now = now
        for _, user, cloudlet in arrivals:
            if self.cloudlets.get(user) != cloudlet:
                self.hand_overs += now > 0
                self.cloudlets.pop(user, None)  # It is now the last to have arrived.
                self.cloudlets[user] = cloudlet
        if not arrivals:
            self.requests.pop_timer()
            self._policy.on_timer()
        moving = {key: node for key, node in self._place().items() if self.nodes.get(key) != node}
        self.nodes |= moving
        self.history += [(now, *key, node, self.cloudlets[key[0]]) for key, node in moving.items()]
        return moving

    def _place(self) -> dict[Key, str]:
        nodes, instances = {}, []
        reserved = dict.fromkeys(self._views.values(), 0.0)
        for user, cloudlet in self.cloudlets.items():
            application = self.applications[user]
            for stage, module in enumerate(self._modules[application.name]):
                nodes[user, module.name] = user if module.runs_on == "device" else self._cloud
                if module.runs_on == "cloud":
                    reserved[self._views[self._cloud]] += module.reserves
                elif module.runs_on == "placed":
                    instance = Instance(
                        user=user,
                        application=application.name,
                        module=module.name,
                        stage=stage,
                        reserves=module.reserves,
                        state_bytes=module.state,
                        delay_sensitive=application.delay_class == "sensitive",
                        cloudlet=self._views[cloudlet],
                        node=self._views.get(self.nodes.get((user, module.name), "")),
                    )
                    instances.append(instance)
        placed = place_all(self._policy, instances, reserved)
        return nodes | {(i.user, i.module): node.name for i, node in placed.items()}
