"""Find a policy on the node that it was pushed to."""

from __future__ import annotations

import importlib.util
import os
from typing import Any

from watsapi.core.contracts.decider import PolicyError, instantiate
from watsapi.policies import BUNDLED
from watsapi.policies.placement import PLACEMENTS
from watsapi.usercode.loading import load_file
from watsapi.usercode.redirecting import redirect
from watsapi.usercode.seeding import seed_globals
from watsapi.validation.node.orders import PolicyAddress, PolicyOrders


def make_policy(orders: PolicyOrders, seed: int, scheduler: int, *, placing: bool = False) -> Any:
    """Make one run's policy, with the global generators seeded as in a simulation."""
    seed_globals("import", orders.first_seed)
    cls = policy_class(orders.address, placing=placing)
    seed_globals("run", seed, scheduler)
    params = orders.params if orders.address.name else {"weights": orders.address.file}
    return instantiate(cls, params, seed, scheduler)


def policy_class(address: PolicyAddress, *, placing: bool = False) -> type[Any]:
    file, name = address.file, address.name
    redirect(address.copies or {})
    if name is None:
        if importlib.util.find_spec("numpy") is None:
            raise PolicyError("a trained policy needs numpy on its scheduler's node. Install it.")
        from watsapi.trained.policy import Trained

        return Trained
    if file is None:
        return PLACEMENTS[name] if placing else BUNDLED[name]
    roots = [os.path.abspath(root) for root in address.roots]
    cls: type[Any] = getattr(load_file(os.path.abspath(file), roots), name)
    return cls
