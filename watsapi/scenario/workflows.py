"""The ways to give a workflow in a scenario: a file, a list of tasks, or a shape to generate."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from watsapi.core.units import FLOPS
from watsapi.scenario.limits import MAX_CORES, MAX_WORKFLOW_TASKS
from watsapi.scenario.sections import Filled, MistakeError, Name, Section
from watsapi.scenario.units import Bytes, Seconds, written_as


def _form(value: Any) -> str:
    return (
        "<file>" if isinstance(value, str) else "<list>" if isinstance(value, list) else "<table>"
    )


class WorkflowTask(Section):
    """A task that reads each parent's `output`, or as many bytes as a table of `parents` says."""

    name: Name
    parents: Annotated[
        Annotated[list[Name], Tag("<list>")] | Annotated[dict[Name, Bytes | None], Tag("<table>")],
        Discriminator(lambda value: "<table>" if isinstance(value, dict) else "<list>"),
    ] = Field(default_factory=list)
    kind: Name | None = None
    flops: Annotated[float, Field(ge=0), written_as(FLOPS)] | None = None
    input: Bytes | None = None
    output: Bytes | None = None
    cores: int | None = Field(None, ge=1, le=MAX_CORES)


class Shape(Section):
    shape: Literal["chain", "fork-join", "layered"]
    layers: int = Field(1, ge=1)
    width: int = Field(1, ge=1)
    parents: int = Field(2, ge=1, le=100)

    def why_unused(self, key: str) -> str | None:
        fixed = {"chain": ("width", "parents"), "fork-join": ("parents",)}.get(self.shape, ())
        return "the shape has no such choice" if key in fixed else None

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.layers * self.width > MAX_WORKFLOW_TASKS:
            problem = f"makes over {MAX_WORKFLOW_TASKS:,} tasks, the limit. Lower it or the width."
            raise MistakeError("layers", problem)
        return self


WorkflowSource = Annotated[
    Annotated[str, Tag("<file>")]
    | Annotated[Filled[WorkflowTask], Tag("<list>")]
    | Annotated[Shape, Tag("<table>")],
    Discriminator(_form),
]
# A file, or the seconds by task or kind and then by node or group.
Runtimes = Annotated[
    Annotated[str, Tag("<file>")] | Annotated[dict[Name, dict[Name, Seconds]], Tag("<table>")],
    Discriminator(lambda value: "<file>" if isinstance(value, str) else "<table>"),
]


def tasks_of_graph(graph: Any) -> list[dict[str, Any]]:
    """Spell a networkx graph as a list of tasks. An edge's `size` is what it carries."""
    tasks = []
    for vertex, data in graph.nodes(data=True):
        sizes = {str(parent): edge.get("size") for parent, edge in graph.pred[vertex].items()}
        stated = any(size is not None for size in sizes.values())
        tasks.append({**data, "name": str(vertex), "parents": sizes if stated else list(sizes)})
    return tasks
