"""The scenario's keys about containers."""

from pydantic import Field

from watsapi.core.functions import Function
from watsapi.scenario.sections import Name, Section
from watsapi.scenario.units import Bytes, Seconds

MOST_CONCURRENCY = 1_000_000


class ModuleContainer(Section):
    image: Bytes = 0.0
    start: Seconds = 0.0
    ram: Bytes = 0.0

    def function(self, name: str) -> Function:
        return Function(name, round(self.image), self.start, self.ram, 1, 0.0)


class Container(ModuleContainer):
    concurrency: int = Field(1, ge=1, le=MOST_CONCURRENCY)
    keep_alive: Seconds = 600.0

    def function(self, name: str) -> Function:
        return (
            super()
            .function(name)
            ._replace(concurrency=self.concurrency, keep_alive=self.keep_alive)
        )


class Registry(Section):
    site: Name | None = None
