"""Frames for the Otsu workload: one byte of grey per pixel, row by row."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from watsapi.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

WIDTH, HEIGHT = 480, 360
GENERATED = 100
NOISE_GREY_LEVELS = 20
SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".pgm", ".ppm", ".bmp")


def generate(count: int) -> list[bytes]:
    """Pan across a photograph, adding Gaussian noise."""
    photograph = _photograph()
    spare_rows, spare_columns = photograph.shape[0] - HEIGHT, photograph.shape[1] - WIDTH
    rng = np.random.default_rng(0)
    frames = []
    for index in range(count):
        top, left = index * spare_rows // GENERATED, index * spare_columns // GENERATED
        crop = photograph[top : top + HEIGHT, left : left + WIDTH]
        noisy = crop + rng.normal(0, NOISE_GREY_LEVELS, crop.shape)
        frames.append(noisy.round().clip(0, 255).astype(np.uint8).tobytes())
    return frames


def _photograph() -> NDArray[Any]:
    """Return scikit-image's public-domain one, or without that library, dark and light patches."""
    try:
        from skimage.data import camera
    except ImportError:
        wave = np.sin(np.arange(512) / 40)
        return np.asarray(128 + 100 * np.outer(wave, wave))
    return np.asarray(camera())  # type: ignore[no-untyped-call,unused-ignore]


def pixel_count(path: Path) -> int:
    with _opened(path) as image:
        return image.width * image.height


def read_frame(path: Path) -> bytes:
    """Read an image as 8-bit grey. Alpha is dropped, and deeper greys are scaled to fit."""
    with _opened(path) as image:
        if not image.mode.startswith(("I", "F")):
            return image.convert("L").tobytes()
        grey = np.asarray(image, dtype=float)
    span = np.ptp(grey) or 1.0
    return bytes(np.rint((grey - grey.min()) * 255 / span).astype(np.uint8).tobytes())


@contextmanager
def _opened(path: Path) -> Iterator["Image"]:
    from PIL import Image

    try:
        with Image.open(path) as image:
            yield image
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: cannot be read as an image ({error}). Remove it.") from None
