"""The bundled policies. Like the core, they are pushed to nodes and need only Python 3.7."""

from __future__ import annotations

from watsapi.core.contracts.policy import Policy
from watsapi.policies import (
    autoscalers,
    classic,
    cloud,
    dew,
    offloading,
    power,
    redundancy,
    search,
    stay_aware,
    stay_aware_copy,
    stay_aware_pull,
    warming,
    workflows,
)

BUNDLED: dict[str, type[Policy]] = {
    name: policy
    for module in (
        *(classic, cloud, dew, offloading, power, redundancy, search),
        *(stay_aware, stay_aware_pull, stay_aware_copy, workflows, warming, autoscalers),
    )
    for name, policy in module.POLICIES.items()
}
