"""The file of a trained policy: numpy's zip of arrays, with a JSON description and no pickle."""

from __future__ import annotations

import json
import zipfile
import zlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from watsapi.trained.features import FEATURES

if TYPE_CHECKING:
    from random import Random

    from numpy.typing import NDArray

# Format 2 adds holding and drawing. A file with neither is format 1, which every release reads.
FORMAT = 2
MAX_BYTES = 500_000_000
# What reading a zip of arrays raises if the file is broken, or has other contents.
DAMAGED = (OSError, EOFError, ValueError, LookupError, TypeError, zipfile.BadZipFile, zlib.error)

_SETTINGS = {
    "offloading": "tasks from origins",
    "tasks": "tasks without needs, on workers that stay",
    "resources": "tasks that need resources",
    "devices": "devices that come and go",
}


@dataclass(frozen=True)
class Weights:
    """Dense layers with ReLU between them, under the names that torch gives them.

    A shared network scores each worker from its row, and its second layer also sees the mean of
    all workers' first layers. Any other takes the rows of a fixed number of `workers` at once.
    A shared network may also have a `hold` layer, which scores holding from that same mean.
    Arrays named `training.*` are only for going on with the training.
    `about` has features, workers (None if shared), seconds, price, and how it was trained.
    With `draws` there, a choice is drawn with the softmax of the scores as its chances.
    """

    about: dict[str, Any]
    arrays: dict[str, NDArray[np.float32]]

    @property
    def holds(self) -> bool:
        return "hold.weight" in self.arrays

    @property
    def draws(self) -> bool:
        return bool(self.about.get("draws"))

    def hold_score(self, rows: NDArray[np.float32]) -> float:
        arrays = self.arrays
        first = np.maximum(rows @ arrays["layers.0.weight"].T + arrays["layers.0.bias"], 0)
        return float((arrays["hold.weight"] @ first.mean(axis=0) + arrays["hold.bias"]).item())

    def scores(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        arrays, shared = self.arrays, self.about["workers"] is None
        values = rows if shared else rows.ravel()
        layer = 0
        while f"layers.{layer}.weight" in arrays:
            inputs = np.maximum(values, 0) if layer else values
            values = inputs @ arrays[f"layers.{layer}.weight"].T + arrays[f"layers.{layer}.bias"]
            if shared and layer == 1:
                values += arrays["context.weight"] @ inputs.mean(axis=0)
            layer += 1
        return values.ravel()

    def misfit(self, features: str, workers: int) -> str | None:
        """Say why this cannot run on a scenario, if it cannot."""
        own, count = self.about["features"], self.about["workers"]
        if own != features:
            return (
                f"it was trained for {_SETTINGS[own]}, and this scenario has "
                f"{_SETTINGS[features]}. Train on a scenario like this one."
            )
        if count not in (None, workers):
            return (
                f"its network takes exactly {count} workers, and there are {workers}. "
                "Use that many, or train with --preset quick, which takes any number."
            )
        return None

    def write(self, file: BinaryIO) -> None:
        number = 2 if self.holds or self.draws else 1
        about = json.dumps({**self.about, "format": number}).encode()
        parts: dict[str, Any] = {"about": np.frombuffer(about, np.uint8), **self.arrays}
        np.savez(file, **parts)


def pick(scores: NDArray[np.float32], rng: Random | None) -> int:
    """Return the position of the best score, or draw one with the softmax as its chances."""
    if rng is None:
        return int(scores.argmax())
    return rng.choices(range(len(scores)), np.exp(scores - scores.max()).tolist())[0]


def read_weights(path: str) -> Weights:
    """Raise ValueError, with the reason, for a file that is no trained policy of ours."""
    is_learners = False
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise OverflowError
            is_learners = "learner_format.npy" in archive.namelist()
        with np.load(path, allow_pickle=False) as parts:
            about = json.loads(parts["about"].tobytes())
            arrays = {name: parts[name] for name in parts.files if name != "about"}
        weights, is_newer = Weights(about, arrays), about["format"] > FORMAT
        if not is_newer:
            _try_out(weights)
    except OverflowError:
        raise ValueError(f"is larger than the limit of {MAX_BYTES / 1e6:g} MB.") from None
    except DAMAGED:
        raise ValueError(
            "is from env.save(). Give it to your Learner as its parameter `weights`."
            if is_learners
            else "is damaged, or is no trained policy. `watsapi train` makes one."
        ) from None
    if is_newer:
        raise ValueError(f"has format {about['format']}. Upgrade Watsapi to open it.")
    return weights


def _try_out(weights: Weights) -> None:
    about = weights.about
    count, width = about["workers"] or 2, len(FEATURES[about["features"]].NAMES)
    rows = np.ones((count, width), np.float32)
    scores, hold = weights.scores(rows), weights.hold_score(rows) if weights.holds else 0.0
    if (
        "trained" not in about
        or len(scores) != count
        or not np.isfinite([*scores, hold, about["seconds"], about["price"]]).all()
    ):
        raise ValueError
