"""The real data behind tasks: what is sent to a node, and what should come back."""

from pathlib import Path

from watsapi.errors import InputError
from watsapi.scenario.schema import Scenario
from watsapi.workloads import frames
from watsapi.workloads.kernels import otsu

MAX_INPUT_BYTES = 2_000_000_000


class Payloads:
    """The inputs of a workload's tasks.

    Task i gets item i, starting again when the items run out. Without items, tasks get padding.
    """

    def __init__(self, files: list[Path]) -> None:
        self.files = files
        self.items: list[bytes] = []
        self.input_sizes = [file.stat().st_size for file in files]
        self.output_sizes: list[int] = []

    def load(self) -> None:
        """Read the `items`, which only real runs need."""
        if sum(self.input_sizes) > MAX_INPUT_BYTES:
            raise InputError(
                f"{self.files[0].parent}: holds more than {MAX_INPUT_BYTES / 1e9:g} GB, the most "
                "that a scheduler keeps in memory. Lower workload.count."
            )
        self.items = self.items or self._read()

    def expected(self, task: int) -> bytes | None:
        """Return a task's right output, where it is known."""
        return None

    def suffix(self, task: int) -> str:
        """Return the ending of a task's input file, if it is a plain one."""
        suffix = self.files[task % len(self.files)].suffix if self.files else ""
        return suffix if suffix[1:].isalnum() and suffix.isascii() else ""

    def output_name(self, number: int, step: str = "") -> str:
        """Name the output of a task, or of a step of the workflow with that number."""
        stem = self.files[number % len(self.files)].name if self.files else ""
        return f"{number:05}-{'-'.join(filter(None, [stem, step])) or 'task'}.out"

    def _read(self) -> list[bytes]:
        try:
            return [file.read_bytes() for file in self.files]
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}. Mend or remove it.") from None


class OtsuPayloads(Payloads):
    """Grey frames, from the user's images or generated, whose masks this machine checks."""

    def __init__(self, files: list[Path], count: int) -> None:
        super().__init__(files)
        self._generated = min(count, frames.GENERATED)
        pixels = [frames.pixel_count(file) for file in files] or [frames.WIDTH * frames.HEIGHT]
        self.input_sizes = pixels
        self.output_sizes = [otsu.mask_size(count) for count in pixels]

    def expected(self, task: int) -> bytes:
        return otsu.best_available()(self.items[task % len(self.items)])

    def _read(self) -> list[bytes]:
        return [frames.read_frame(file) for file in self.files] or frames.generate(self._generated)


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
