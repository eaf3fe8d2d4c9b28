"""What scheduling and placement policies share: a clock, chance, timers, records and switches."""

from __future__ import annotations

from collections import deque
from enum import Enum
from heapq import heappop, heappush
from math import inf
from numbers import Real
from random import Random
from typing import Any, Dict, Mapping, Tuple, TypeVar

from watsapi.core.contracts.powered import Powered
from watsapi.core.functions import Keep
from watsapi.core.power import SET_PACE, SWITCH_OFF, SWITCH_ON, PowerOrder

P = TypeVar("P")
Recorded = Tuple[float, Dict[str, Any]]
_OUR_COLUMNS = ("run_id", "scheduler", "time_s")


class PolicyError(Exception):
    """A policy answered with something that it was not offered."""


class Trait(Enum):
    """What a bundled policy declares of itself. A class inherits its parent's `_traits`.

    One that ignores speeds ignores flops too. One that keeps to a tier names it in `tier`, or else
    keeps to each task's origin.
    """

    IGNORES_SPEEDS, IGNORES_DELAY_CLASSES, IGNORES_RESERVATIONS = range(3)
    READS_KINDS, READS_LOAD, KEEPS_TO_A_TIER = range(3, 6)
    SETS_SPEEDS, SWITCHES, READS_CARBON, EXPECTS_ITS_OWN_ORDER = range(6, 10)
    SCALES = 10


class Decider:
    """The base of scheduling and placement policies.

    `now` is the time in seconds since the run began, and `rng` is seeded from the run's seed. Both
    are set before `__init__` is called.
    """

    now: float
    rng: Random
    _traits: tuple[Trait, ...] = ()

    def wake_at(self, time: float) -> None:
        """Have `on_timer` called at a time of the run, and be asked to decide again then."""
        if not isinstance(time, Real) or time != time:
            raise PolicyError(f"wake_at() got {time!r:.80}. Give seconds, as in self.now + 0.5.")
        Requests.of(self).add_timer(max(float(time), self.now))

    def on_timer(self) -> None:
        """Hear that a time given to `wake_at` has come."""

    def record(self, **values: float | str | None) -> None:
        """Add a row of numbers or texts, with the time, to `Results.recorded`."""
        row = {name: _plain(name, value) for name, value in values.items()}
        Requests.of(self).recorded.append((self.now, row))

    def set_speed(self, worker: Powered, speed: float) -> None:
        """Run a node at its slowest level that reaches some flop/s a core, or else at its top.

        That acts on its running work too, and overrides its governor.
        """
        if not (isinstance(speed, Real) and float(speed) >= 0):
            raise PolicyError(
                f"set_speed() got {speed!r:.80}. Give the flop/s of a core, as in 1e9."
            )
        pace = float(speed) / _node("set_speed", worker).top_speed
        Requests.of(self).order(worker, PowerOrder(SET_PACE, pace))

    def switch_off(self, worker: Powered) -> None:
        """Switch a node off once it is idle. Work that comes later switches it on again."""
        Requests.of(self).order(_node("switch_off", worker), PowerOrder(SWITCH_OFF, 0.0))

    def switch_on(self, worker: Powered) -> None:
        """Boot a node that is off, or keep one on that was to be switched off."""
        Requests.of(self).order(_node("switch_on", worker), PowerOrder(SWITCH_ON, 0.0))


class Requests:
    """The timers that a policy has set, the rows that it has recorded, and its unsent orders."""

    def __init__(self) -> None:
        self.recorded: list[Recorded] = []
        self.orders: deque[tuple[Any, PowerOrder | Keep]] = deque()
        self.replicas: dict[tuple[str, str], int] = {}
        self.next_timer = inf
        self._timers = [inf]
        self._is_set = {inf}

    @classmethod
    def of(cls, policy: Decider) -> Requests:
        """Return a policy's requests, which it holds under a name that its author cannot use."""
        if "watsapi requests" not in vars(policy):
            cls().attach(policy)
        requests: Requests = vars(policy)["watsapi requests"]
        return requests

    def attach(self, policy: Decider) -> None:
        vars(policy)["watsapi requests"] = self

    def order(self, node: Powered, order: PowerOrder) -> None:
        """Queue an order. The node's view follows at once, unless the node must first be idle."""
        self.orders.append((node, order))
        if order.kind != SWITCH_OFF:
            node._gauge.expect(order)

    def add_timer(self, time: float) -> None:
        if time not in self._is_set:
            self._is_set.add(time)
            heappush(self._timers, time)
            self.next_timer = self._timers[0]

    def pop_timer(self) -> None:
        self._is_set.remove(heappop(self._timers))
        self.next_timer = self._timers[0]


def overrides(cls: type, method: str) -> bool:
    """Tell whether a policy class has its own version of a method of our base class."""
    return sum(method in vars(base) for base in cls.__mro__) > 1


def instantiate(cls: type[P], params: Mapping[str, Any], seed: int, scheduler: int) -> P:
    """Make the policy of one scheduler for one run."""
    policy = cls.__new__(cls)
    vars(policy).update(now=0.0, rng=Random(f"policy/{seed}/{scheduler}"))
    cls.__init__(policy, **params)
    return policy


def _node(method: str, node: Powered) -> Powered:
    if not isinstance(node, Powered):
        raise PolicyError(
            f"{method}() got {node!r:.80}. Give it a worker or node that you were given."
        )
    return node


def _plain(name: str, value: Any) -> Any:
    if name in _OUR_COLUMNS:
        raise PolicyError(f"record() got {name}, which every row has already. Use another name.")
    if getattr(value, "shape", None) == ():  # One of numpy's or torch's numbers.
        value = value.item()
    if value is None or isinstance(value, (int, float, str)):
        return value
    raise PolicyError(f"record() got {name}={value!r:.80}. Give a number or a text.")
