"""The simulated shell round a node's power state."""

from collections.abc import Callable

from watsapi.core.power import ON, Power, PowerOrder, PowerSpec, PowerState
from watsapi.simulation.alarm import Alarm
from watsapi.simulation.backends.agenda import Actor
from watsapi.simulation.cpus import Cpu


class Switch:
    """Carries out one node's `Power`, with timers of the actor `owner`.

    At each new state it sets the pace of the `cpu`, and calls `tell`. `waiting` has what to call
    once the node is on.
    """

    def __init__(
        self, owner: Actor, spec: PowerSpec, cpu: Cpu, tell: Callable[[PowerState], None]
    ) -> None:
        self.power, self.is_on = Power(spec, self._follow), True
        self.waiting: dict[Callable[[], None], None] = {}
        self._agenda, self._cpu, self._tell = owner.agenda, cpu, tell
        self._alarm = Alarm(owner, self._advance)
        cpu.set_pace(self.power.state.pace)
        self._set_timer()

    def work(self, jobs: int, unready: int = 0) -> None:
        """Hear how many jobs the node has, and how many of them wait for a container."""
        self.power.work(self._agenda.now, jobs > 0, jobs > unready)
        self._set_timer()

    def obey(self, order: PowerOrder) -> None:
        self.power.obey(self._agenda.now, order)
        self._set_timer()

    def _follow(self, state: PowerState) -> None:
        self.is_on = state.mode == ON
        self._cpu.set_pace(state.pace)
        self._tell(state)

    def _set_timer(self) -> None:
        self._alarm.set(self._agenda.now if self.waiting and self.is_on else self.power.next_due)

    def _advance(self) -> None:
        self.power.advance(self._agenda.now)
        while self.waiting and self.is_on:
            del self.waiting[call := next(iter(self.waiting))]
            call()
        self._set_timer()
