"""The way that simulated data takes from one node to another."""

from watsapi.core.way import Leg
from watsapi.platforms.devices.device import Device
from watsapi.simulation.backends.agenda import Actor
from watsapi.simulation.engine import Host


class Path:
    """One direction between two nodes. `radios` has the devices at its ends, by their index.

    If it `is_followed`, a transfer is a `Passage`, which may go on by another path. The `frozen`
    devices move too, but a transfer keeps the rate that they had at its start. The `payers` spend
    energy on its bytes once it has ended.
    """

    def __init__(
        self,
        nodes: tuple[str, str],
        ends: tuple[Host, Host],
        leg: Leg,
        radios: dict[int, Device],
        receiver: Actor | None,
    ) -> None:
        (self.source, self.target), self.ends, self.leg = nodes, ends, leg
        self.radios, self.receiver = radios, receiver
        self.latency, self.bandwidth = leg.latency, leg.bandwidth
        self.is_local = ends[0] is ends[1]
        self.has_airtime = any(d.radio and d.radio.spec.has_airtime for d in radios.values())
        self.is_followed = self.has_airtime or bool(leg.hops)
        self.frozen = [d for d in radios.values() if d.track and not d.is_followed]
        self.payers = [i for i, d in radios.items() if d.pays_for_bytes and not self.has_airtime]

    def airtime(self, size: int, now: float) -> int:
        """Return the bytes that take as long at the route's best rate as a radio now would."""
        most = 0
        for device in self.radios.values():
            most = max(most, device.bytes_on_air(size, now, self.bandwidth))
        return most
