"""Draw quantities from seeded random streams."""

import math
import zlib

import numpy as np

from watsapi.scenario.distributions import Distribution
from watsapi.workloads.taskset import Floats


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Return a run's random stream for one purpose, which no other purpose disturbs."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


def lognormal(rng: np.random.Generator, mean: float, cv: float, count: int) -> Floats:
    """Draw values with this mean and this deviation over mean."""
    variance = math.log1p(cv**2)
    return mean * rng.lognormal(-variance / 2, math.sqrt(variance), count)


def draw(quantity: float | Distribution[float], rng: np.random.Generator, count: int) -> Floats:
    if not isinstance(quantity, Distribution):
        return np.full(count, quantity, dtype=float)
    if quantity.values is not None:
        values = np.array(quantity.values)
        return (
            np.resize(values, count) if quantity.dist == "sequence" else rng.choice(values, count)
        )
    if quantity.mean is None:
        return rng.uniform(quantity.min or 0.0, quantity.max or 0.0, count)
    if quantity.dist == "exponential":
        return rng.exponential(quantity.mean, count)
    std = quantity.std or (quantity.cv or 0.0) * quantity.mean
    if quantity.dist == "lognormal":
        return lognormal(rng, quantity.mean, std / quantity.mean, count)
    values = rng.normal(quantity.mean, std, count)
    while (impossible := values <= 0).any():
        values[impossible] = rng.normal(quantity.mean, std, impossible.sum())
    return values


def mean_of(quantity: float | Distribution[float]) -> float:
    if not isinstance(quantity, Distribution):
        return quantity
    values = quantity.values or [quantity.min or 0.0, quantity.max or 0.0]
    return quantity.mean or float(np.mean(values))
