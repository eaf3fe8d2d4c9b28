"""The real data behind tasks: what is sent to a node, and what should come back."""

from functools import cached_property
from pathlib import Path

from watsapi.scenario.schema import Scenario
from watsapi.workloads import frames
from watsapi.workloads.kernels import otsu


class Payloads:
    """Task i gets item i, starting again when they run out. With no items, it gets padding."""

    def __init__(self, files: list[Path]) -> None:
        self.files = files
        self.input_sizes = [file.stat().st_size for file in files]
        self.output_sizes: list[int] = []

    @cached_property
    def items(self) -> list[bytes]:
        return [file.read_bytes() for file in self.files]

    def expected(self, item: int) -> bytes | None:
        """Return the right output for an item, where it is known."""
        return None


class OtsuPayloads(Payloads):
    """Grey frames, from the user's images or generated, whose masks scikit-image checks."""

    def __init__(self, files: list[Path], count: int) -> None:
        super().__init__(files)
        self._generated = min(count, frames.GENERATED)
        pixels = [frames.pixel_count(file) for file in files] or [frames.WIDTH * frames.HEIGHT]
        self.input_sizes = pixels
        self.output_sizes = [otsu.mask_size(count) for count in pixels]

    @cached_property
    def items(self) -> list[bytes]:
        if self.files:
            return [frames.read_frame(file) for file in self.files]
        return frames.generate(self._generated)

    def expected(self, item: int) -> bytes:
        return otsu.with_scikit_image(self.items[item])


def payloads_of(scenario: Scenario) -> Payloads:
    workload = scenario.workload
    files = _input_files(scenario, workload.inputs) if workload.inputs else []
    if workload.kernel == "otsu":
        return OtsuPayloads(files, workload.count or frames.GENERATED)
    return Payloads(files)


def _input_files(scenario: Scenario, name: str) -> list[Path]:
    folder = scenario.path("workload.inputs", name)
    files = [path for path in sorted(folder.glob("*")) if path.is_file() and path.name[0] != "."]
    wanted = "files"
    if scenario.workload.kernel == "otsu":
        files = [path for path in files if path.suffix.lower() in frames.SUFFIXES]
        wanted = f"images ({', '.join(frames.SUFFIXES)})"
    if not files:
        raise scenario.error("workload.inputs", f"{folder} should be a folder of {wanted}.")
    return files[: scenario.workload.count]
