"""Otsu's segmentation: a frame of grey bytes in, a mask of one bit per pixel out."""

from collections import Counter
from typing import Callable


def mask_size(pixels: int) -> int:
    return (pixels + 7) // 8


def threshold(frame: bytes) -> int:
    """Return the lowest grey level that maximises the variance between dark and light."""
    histogram = sorted(Counter(frame).items())
    pixels, total = len(frame), sum(level * count for level, count in histogram)
    best, best_variance = histogram[0][0], 0.0
    dark = dark_total = 0
    for level, count in histogram[:-1]:
        dark += count
        dark_total += level * count
        light = pixels - dark
        variance = dark * light * (dark_total / dark - (total - dark_total) / light) ** 2
        if variance > best_variance:
            best, best_variance = level, variance
    return best


def with_standard_library(frame: bytes) -> bytes:
    dark_levels = threshold(frame) + 1
    bits = frame.translate(b"0" * dark_levels + b"1" * (256 - dark_levels))
    size = mask_size(len(frame))
    return int(bits.ljust(size * 8, b"0"), 2).to_bytes(size, "big")


def with_scikit_image(frame: bytes) -> bytes:
    import numpy as np
    from skimage.filters import threshold_otsu

    grey = np.frombuffer(frame, np.uint8)
    return np.packbits(grey > threshold_otsu(grey)).tobytes()


def best_available() -> Callable[[bytes], bytes]:
    """Return the quickest kernel that this node can run, with its imports already done."""
    try:
        with_scikit_image(b"\x00\xff")
    except ImportError:
        return with_standard_library
    return with_scikit_image
