import pytest

from watsapi.core.contracts.decider import Trait
from watsapi.experiment.planning.policies import FoundPolicy
from watsapi.policies import BUNDLED
from watsapi.policies.placement import PLACEMENTS

HOLDERS = {
    Trait.IGNORES_SPEEDS: "random round-robin least-loaded",
    Trait.IGNORES_DELAY_CLASSES: "concurrent fcfs cloud-only",
    Trait.IGNORES_RESERVATIONS: "concurrent cloud-only",
    Trait.READS_KINDS: "deadline-aware",
    Trait.READS_LOAD: "reactive",
    Trait.SETS_SPEEDS: "slowest-in-time drift-plus-penalty",
    Trait.SCALES: "hpa knative warm-ahead",
    Trait.SWITCHES: "pack",
    Trait.EXPECTS_ITS_OWN_ORDER: "slowest-in-time",
    Trait.READS_CARBON: "clean-power",
    Trait.KEEPS_TO_A_TIER: "local-only nearest-edge cloud-only "
    "ecs-single-tier ecs-two-tier ecs-two-tier-eo",
}


@pytest.mark.parametrize("trait", Trait)
def test_no_bundled_policy_inherits_a_trait_by_accident(trait):
    bundled = [*BUNDLED.items(), *PLACEMENTS.items()]
    holders = {name for name, cls in bundled if FoundPolicy(name, cls).has(trait)}
    assert holders == set(HOLDERS[trait].split())


def test_a_policy_derived_from_a_bundled_one_may_read_all_that_it_sees():
    class Mine(BUNDLED["random"]):
        pass

    assert not FoundPolicy("random", Mine).has(Trait.IGNORES_SPEEDS)
