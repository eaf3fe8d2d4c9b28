"""Carry images from the registry to one worker."""

from collections.abc import Callable

from watsapi.core.way import Leg
from watsapi.simulation.network import Network, Stream, Transfer

Done = Callable[[bool], None]


class ImageLine:
    """The way of images to one worker, which pulls one at a time.

    `leg` is the way from the registry where there is no map. A pull fails if the worker is out of
    range when it begins, or if its route is cut.
    """

    def __init__(self, network: Network, registry: str, index: int, worker: str, leg: Leg) -> None:
        self._network, self._ends, self._leg = network, (registry, worker), leg
        self._stream, self._device = Stream(network), network.population.devices.get(index)
        self._under_way: tuple[Transfer, Done] | None = None

    def send(self, size: int, done: Done) -> None:
        network, map, now = self._network, self._network.map, self._network.agenda.now
        is_away = self._device and not self._device.is_in_range(now)
        if is_away or (map and map.is_cut(*self._ends, now)):
            network.agenda.running.at(now, done, False)
            return
        path = network.path(*self._ends, map.leg(*self._ends, now) if map else self._leg, None)
        self._under_way = self._stream.send(path, size, self._arrive, done), done
        if map:
            map.watchers[self._check_the_route] = None

    def give_up(self) -> None:
        if self._under_way:
            (transfer, done), self._under_way = self._under_way, None
            self._stream.cancel(transfer)
            self._network.agenda.running.at(self._network.agenda.now, done, False)

    def _arrive(self, done: Done) -> None:
        self._under_way = None
        done(True)

    def _check_the_route(self) -> None:
        map = self._network.map
        if self._under_way and map and map.is_cut(*self._ends, self._network.agenda.now):
            self.give_up()
