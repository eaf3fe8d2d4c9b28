"""When a fog's batteries run empty, and when the sun has charged them again."""

from __future__ import annotations

from heapq import heappop, heappush
from math import inf
from typing import Callable, Container, Iterable, Iterator, Mapping

from watsapi.core.contracts.placement import HostSpec

# A battery is empty once it would last no longer than this at its highest power.
LAST_SECONDS = 1e-3


class BatteryWatch:
    """Looks at each battery again when it first could have run empty, or be back from that."""

    def __init__(self, hosts: Iterable[HostSpec]) -> None:
        self.empty: set[str] = set()
        self._hosts = {host.name: host for host in hosts if host.battery}
        self._checks = sorted((0.0, name) for name in self._hosts)
        self._unchecked: set[str] = set()  # These are down, and looked at once that changes.

    @property
    def next_due(self) -> float:
        return self._checks[0][0] if self._checks else inf

    def wake(self, name: str, now: float) -> None:
        if name in self._unchecked:
            self._unchecked.remove(name)
            heappush(self._checks, (now, name))

    def check(
        self, now: float, read: Callable[[list[str]], Mapping[str, float]], failed: Container[str]
    ) -> Iterator[str]:
        """Yield the nodes that have become `empty`, or no longer are. `read` gives charges."""
        due = []
        while self._checks and self._checks[0][0] <= now:
            due.append(heappop(self._checks)[1])
        charges = read(due) if due else {}
        for name in due:
            seconds = self._seconds_to_change(self._hosts[name], charges[name], now)
            if seconds <= LAST_SECONDS:
                self.empty ^= {name}
                yield name
                seconds = self._seconds_to_change(self._hosts[name], charges[name], now)
            battery = self._hosts[name].battery
            assert battery
            if name in failed and name not in self.empty:
                self._unchecked.add(name)
            else:
                soonest = now + max(seconds, LAST_SECONDS)
                heappush(self._checks, (min(soonest, battery.sun.next_change(now)), name))

    def _seconds_to_change(self, host: HostSpec, charge: float, now: float) -> float:
        """Return the least time in which it could change, under the sun as that is now."""
        battery, power = host.battery, host.power
        assert battery
        if host.name in self.empty:
            share, watts = battery.restart_charge - charge, battery.sun.at(now) - power.off_power
        else:
            peak = max(power.boot_power, *(max(level[1:]) for level in power.levels))
            share, watts = charge, max(peak, power.off_power) - battery.sun.at(now)
        return share * battery.capacity / watts if watts > 0 else inf
