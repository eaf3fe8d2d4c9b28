import pytest

import watsapi
from watsapi import InputError, check_policy
from watsapi.policies import BUNDLED


@pytest.fixture
def policy(write):
    def policy(choice, head=""):
        lines = ["from watsapi import Policy", head, "class Mine(Policy):"]
        lines += ["    def choose(self, task, workers):", f"        return {choice}"]
        return f"{write('mine.py', chr(10).join(lines))}:Mine"

    return policy


@pytest.mark.parametrize("name", BUNDLED)
def test_every_bundled_policy_keeps_to_the_contract(name):
    assert check_policy(name) is None


def test_a_policy_that_prints_and_uses_its_own_rng_and_a_neighbour_passes(policy, write):
    write("helper.py", "def pick(rng, workers):\n    print('hm')\n    return rng.choice(workers)")
    assert check_policy(policy("pick(self.rng, workers)", "from helper import pick")) is None


@pytest.mark.parametrize(
    ("choice", "head", "message"),
    [
        ("random.choice(workers)", "import random", "not deterministic"),
        ("workers[hash(str(task.id)) % len(workers)]", "", "not deterministic"),
        ("workers[0].name", "", "returned 'node-0'"),
        ("vars(self).setdefault('first', workers[0])", "", "Return one of the workers"),
        ("workers[4]", "", "IndexError"),
        ("None", "", "never chooses"),
        ("workers[0]", "import numpy", "bare node: .* No module named 'numpy'"),
        ("workers[0]", "match 1:\n    case 1: pass", "may have Python 3.8"),
    ],
)
def test_a_policy_that_breaks_the_contract_is_told_how(policy, choice, head, message):
    with pytest.raises(InputError, match=message):
        check_policy(policy(choice, head))


def test_a_class_that_has_no_file_of_its_own_is_checked_with_what_it_refers_to():
    import numpy as np

    class Last(watsapi.Policy):
        def choose(self, task, workers):
            return workers[int(np.argmax([w.index for w in workers]))]

    check_policy(Last, pushed=False)
    with pytest.raises(InputError, match="No module named 'numpy'"):
        check_policy(Last)
