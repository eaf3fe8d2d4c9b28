"""A node's speed, and whether it is on, simulated or real. It keeps to Python 3.5.

A *pace* is a speed as a share of the node's top speed.
"""

from typing import Callable, NamedTuple, Sequence

NEVER = float("inf")
# A node is `DOWN` while it has failed or is empty, whichever of the other three it would be.
ON, BOOTING, OFF, DOWN = MODES = "on", "booting", "off", "down"
SET_PACE, SWITCH_ON, SWITCH_OFF = "set pace", "switch on", "switch off"
# Above this load, the ondemand governor takes the top speed.
UP_THRESHOLD = 0.8
# Work that comes at the very moment that a node would switch off finds it on.
_LAST_MOMENT_S = 1e-8
_ROUNDING = 1 - 1e-9

# The watts at a pace, with no core busy and with all.
Level = NamedTuple("Level", [("pace", float), ("idle", float), ("busy", float)])
# The `levels` go from the slowest to the top. If it `is_continuous`, so does any pace between.
PowerSpec = NamedTuple(
    "PowerSpec",
    [
        ("levels", Sequence[Level]),
        ("is_continuous", bool),
        ("governor", str),
        ("sample_every", float),
        ("sleep_after", float),
        ("boot_time", float),
        ("boot_power", float),
        ("off_power", float),
    ],
)
# A node as it is from some `time` on. `aim` is the pace that a task can expect, which a governor
# has yet to reach on an idle node. It has booted, or will have, at `ready_at`.
PowerState = NamedTuple(
    "PowerState",
    [("time", float), ("mode", str), ("pace", float), ("aim", float), ("ready_at", float)],
)
PowerOrder = NamedTuple("PowerOrder", [("kind", str), ("pace", float)])

UNPOWERED = PowerSpec((Level(1.0, 0.0, 0.0),), False, "performance", 1.0, NEVER, 0.0, 0.0, 0.0)


def level_for(spec: PowerSpec, pace: float) -> Level:
    """Return the slowest level that reaches a pace, or else the top one."""
    slowest, top = spec.levels[0], spec.levels[-1]
    if spec.is_continuous and slowest.pace < pace < 1:
        return cubic_level(top, pace)
    return next((level for level in spec.levels if level.pace >= pace * _ROUNDING), top)


def cubic_level(top: Level, pace: float) -> Level:
    return Level(pace, top.idle, top.idle + (top.busy - top.idle) * pace**3)


def powers(spec: PowerSpec, mode: str, pace: float) -> "tuple[float, float]":
    """Return the watts of a node in some state, with no core busy and with all."""
    if mode == ON:
        return level_for(spec, pace)[1:]
    watts = spec.boot_power if mode == BOOTING else spec.off_power
    return watts, watts


def changes_by_itself(spec: PowerSpec) -> bool:
    return spec.sleep_after < NEVER or first_state(spec).pace < 1


def first_state(spec: PowerSpec) -> PowerState:
    pace = 1.0 if spec.governor == "performance" else spec.levels[0].pace
    return PowerState(0.0, ON, pace, pace if spec.governor == "powersave" else 1.0, 0.0)


def obeyed(spec: PowerSpec, state: PowerState, order: PowerOrder, now: float) -> PowerState:
    """Return the state that an order puts an idle node in."""
    if order.kind == SET_PACE:
        pace = level_for(spec, order.pace).pace
        return state._replace(time=now, pace=pace, aim=pace)
    if order.kind == SWITCH_ON and state.mode == OFF:
        mode = BOOTING if spec.boot_time else ON
        return state._replace(time=now, mode=mode, ready_at=now + spec.boot_time)
    is_off = order.kind == SWITCH_OFF and state.mode == ON
    return state._replace(time=now, mode=OFF if is_off else state.mode)


class Power:
    """The rules by which a node changes its `state`. A shell calls `advance` at `next_due`.

    `changed` gets each new state. An order always makes one, by which its sender sees the outcome.
    """

    def __init__(self, spec: PowerSpec, changed: Callable[[PowerState], None]) -> None:
        self.spec, self.state, self._changed = spec, first_state(spec), changed
        self._has_work, self._wants_off, self._idle_since = False, False, 0.0
        self._is_busy, self._progress = False, 0.0
        # The ondemand governor's next sample, and the busy seconds that it has counted for that.
        self._is_governed = self.state.pace != self.state.aim
        self._sample_at, self._busy_s, self._counted_at = NEVER, 0.0, 0.0

    @property
    def next_due(self) -> float:
        if self.state.mode != ON:
            return self.state.ready_at if self.state.mode == BOOTING else NEVER
        wait = NEVER if self._has_work else 0.0 if self._wants_off else self.spec.sleep_after
        return min(self._sample_at, self._idle_since + wait + _LAST_MOMENT_S)

    def progress(self, now: float) -> float:
        """Return the seconds at top speed that the time so far is worth."""
        return self._progress + (now - self.state.time) * self.state.pace

    def advance(self, now: float) -> None:
        while self.next_due <= now:
            due = self.next_due
            if self.state.mode == BOOTING:
                self._idle_since = due
                self._enter(self.state._replace(time=due, mode=ON))
            elif due == self._sample_at:
                self._sample(due)
            else:
                self._wants_off = False
                self._enter(self.state._replace(time=due, mode=OFF))

    def work(self, now: float, has_work: bool, is_busy: bool) -> None:
        """Hear whether the node has tasks, which switch it on, and whether any can use a core.

        One that waits for its container cannot, and so is no load for the governor.
        """
        if has_work == self._has_work and is_busy == self._is_busy:
            return
        self.advance(now)
        self._count(now)
        self._has_work, self._is_busy, self._idle_since = has_work, is_busy, now
        if has_work and self.state.mode == OFF:
            self._enter(obeyed(self.spec, self.state, PowerOrder(SWITCH_ON, 0.0), now))

    def obey(self, now: float, order: PowerOrder) -> None:
        self.advance(now)
        if order.kind == SET_PACE:
            self._is_governed, self._sample_at = False, NEVER
        state = obeyed(self.spec, self.state, order, now)
        if order.kind == SWITCH_OFF and self._has_work:
            state = state._replace(mode=self.state.mode)
        if order.kind != SET_PACE:
            self._wants_off = order.kind == SWITCH_OFF and state.mode != OFF
            self._idle_since = now
        self._enter(state)

    def _enter(self, state: PowerState) -> None:
        self._count(state.time)
        self._progress, self.state = self.progress(state.time), state
        self._changed(state)

    def _count(self, now: float) -> None:
        """Add the busy time so far to the governor's sample, and start a sample if none runs."""
        if self._is_governed:
            every = self.spec.sample_every
            if self._sample_at == NEVER or self.state.mode != ON:
                self._counted_at = now // every * every
                self._sample_at, self._busy_s = self._counted_at + every, 0.0
            if self._is_busy and self.state.mode == ON:
                self._busy_s += now - self._counted_at
            self._counted_at = now

    def _sample(self, now: float) -> None:
        """Let the governor choose a pace. As in Linux, it goes by the load of the busiest core.

        While no further sample could change its choice, it takes none.
        """
        self._count(now)
        load, slowest = self._busy_s / self.spec.sample_every, self.spec.levels[0].pace
        wanted = 1.0 if load > UP_THRESHOLD else slowest + load * (1 - slowest)
        pace = level_for(self.spec, wanted).pace
        if pace != self.state.pace:
            self._enter(self.state._replace(time=now, pace=pace))
        is_steady = pace == (1.0 if self._is_busy else slowest)
        self._sample_at = NEVER if is_steady else now + self.spec.sample_every
        self._busy_s = 0.0
