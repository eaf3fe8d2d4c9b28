"""The two equations for the makespan of a batch, and their least-squares fits.

For N tasks on n workers, both read T = a·s + b·o, where s is one task's time and o = t1 + t2 the
overhead per task. They differ in the factors a and b.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import linalg, optimize, special

from watsapi.analysis.intervals import CONFIDENCE, margin
from watsapi.analysis.text.json_rows import records

Floats = NDArray[np.float64]
ModelName = Literal["paper", "overlapped"]

PARAMETERS = ("single_time_s", "t1_s", "t2_s")

# Misses below this share of the makespan come from rounding, and favour no model.
_RESOLUTION = 1e-7
_MOST_CORNERS = 24


@dataclass(frozen=True)
class Equation:
    """A model, in which the busiest worker has ⌈N/n⌉ tasks if `whole_rounds`, and else N/n."""

    name: ModelName
    whole_rounds: bool = True

    def __str__(self) -> str:
        rounds, lead = ("⌈N/n⌉", "((N − 1) mod n)") if self.whole_rounds else ("N/n", "(n − 1)")
        if self.name == "paper":
            return f"T = s·{rounds} + (N − 1)·o"
        return f"T = max(s·{rounds} + {lead}·o, s + (N − 1)·o)"

    def design(self, points: pd.DataFrame, values: Floats) -> Floats:
        """Return the matrix that turns the parameters into makespans, near the given values."""
        workers, tasks, intersite = (
            points[name].to_numpy(float) for name in ("workers", "tasks", "intersite")
        )
        computed = np.ceil(tasks / workers) if self.whole_rounds else tasks / workers
        sent = tasks - 1
        if self.name == "overlapped":
            overhead = values[1] + intersite * values[2:].sum()
            lead = (tasks - 1) % workers if self.whole_rounds else workers - 1
            busy = computed * values[0] + lead * overhead > values[0] + sent * overhead
            computed, sent = np.where(busy, computed, 1), np.where(busy, lead, sent)
        return np.column_stack([computed, sent, sent * intersite][: len(values)])


@dataclass(frozen=True, eq=False)
class ModelFit:
    """One equation's parameters. One that the runs do not determine is None.

    `margins` holds the half-width of each parameter's 95 % interval. `residuals` has a row per
    point, with the mean makespan, the model's, and the first less the second.
    """

    equation: Equation
    single_time_s: float | None
    t1_s: float | None
    t2_s: float | None
    margins: dict[str, float | None]
    r_squared: float
    residuals: pd.DataFrame
    limited_by: Literal["workers", "scheduler"] | None
    freedom: int

    @property
    def relative_error(self) -> float:
        """The root mean square of the residuals, each as a share of its makespan."""
        return math.sqrt(((self.residuals.residual_s / self.residuals.makespan_s) ** 2).mean())

    def predict(self, workers: ArrayLike, tasks: int, overhead: bool = True) -> Floats:
        """Return the makespans within a site, or those that no overhead would give.

        They are NaN if a parameter is undetermined.
        """
        values = np.array([self.single_time_s, self.t1_s if overhead else 0], dtype=float)
        points = pd.DataFrame({"workers": workers, "tasks": tasks, "intersite": False})
        return np.asarray(self.equation.design(points, values) @ values)

    def beats(self, other: "ModelFit") -> bool:
        """Say whether the other fit misses the same points by more than chance explains."""
        own, rival = (fit.residuals["residual_s"].to_numpy() for fit in (self, other))
        return _clearly_smaller(own, rival, self.residuals["makespan_s"].to_numpy(), self.freedom)

    def to_dict(self) -> dict[str, Any]:
        """Return the figures, ready for JSON."""
        values = {name: getattr(self, name) for name in PARAMETERS}
        return {
            "equation": str(self.equation),
            **values,
            "intervals": {
                name: None if half is None else [values[name] - half, values[name] + half]
                for name, half in self.margins.items()
            },
            "r_squared": self.r_squared,
            "relative_error": self.relative_error,
            "limited_by": self.limited_by,
            "residuals": records(self.residuals),
        }


class Observations:
    """One or two sets of runs, the second intersite, reduced to a mean per point."""

    def __init__(self, sets: Sequence[pd.DataFrame]) -> None:
        keys = ["intersite", "tasks", "workers"]
        self._runs = pd.concat(
            [runs.assign(intersite=index > 0) for index, runs in enumerate(sets)], ignore_index=True
        ).astype({"tasks": int, "workers": int})
        self._grouped = self._runs.groupby(keys)["makespan_s"]
        self.points = self._grouped.agg(runs="size", makespan_s="mean").reset_index()
        self._means = self.points["makespan_s"].to_numpy(float)
        self.unknowns = 1 + len(sets)
        self.freedom = len(self.points) - self.unknowns

    def determine(self, equation: Equation) -> bool:
        """Say whether the points can tell the parameters of a linear equation apart."""
        design = equation.design(self.points, np.ones(self.unknowns))
        return bool(np.linalg.matrix_rank(design) == self.unknowns)

    def fit(self, equation: Equation) -> ModelFit:
        """Fit an equation to the means by least squares."""
        design = self._best_design(equation)
        solver = np.linalg.pinv(design, 1e-12).astype(float)
        values = solver @ self._means
        misses = self._means - design @ values
        values[np.abs(design * values).max(axis=0) < 1e-12 * self._means.max()] = 0
        known = np.abs(linalg.null_space(design, 1e-12)).sum(axis=1) < 1e-9

        estimates: dict[str, float | None] = {"t2_s": 0.0}
        margins: dict[str, float | None] = dict.fromkeys(PARAMETERS)
        for index, half in enumerate(self._margins(design, solver, misses)):
            estimates[PARAMETERS[index]] = float(values[index]) if known[index] else None
            if known[index] and math.isfinite(half):
                margins[PARAMETERS[index]] = float(half)
        return ModelFit(
            equation=equation,
            **estimates,
            margins=margins,
            r_squared=self._r_squared(misses),
            residuals=self.points.assign(model_s=self._means - misses, residual_s=misses),
            limited_by=self._limit(design) if equation.name == "overlapped" else None,
            freedom=self.freedom,
        )

    def _best_design(self, equation: Equation) -> Floats:
        """Find the branch of the equation that each point lies on."""
        scheduler_bound = equation.design(self.points, np.eye(self.unknowns)[1])
        if equation.name == "paper":
            return scheduler_bound

        def misses(values: Floats) -> Floats:
            return np.asarray(self._means - equation.design(self.points, values) @ values)

        def slopes(values: Floats) -> Floats:
            return -equation.design(self.points, values)

        # The curve has a corner at n = s/o, and so the error has a local minimum between any two
        # worker counts. Start from the best of them.
        counts = np.unique(self.points["workers"])
        counts = counts[:: math.ceil(len(counts) / _MOST_CORNERS)]
        corners = [counts[0] - 0.5, *(counts + 0.5), math.inf]
        starts = []
        for chosen in product(corners, repeat=self.unknowns - 1):
            shape = np.array([1, *np.diff(1 / np.array(chosen), prepend=0)])
            starts.append(self._solve(equation.design(self.points, shape)))
        start = min(starts, key=lambda values: float(np.linalg.norm(misses(values))))
        best = optimize.least_squares(misses, start, slopes).x
        # Noise alone can bend a flat curve at its first point, which would pass for a value of s.
        flat = self._solve(scheduler_bound)
        flat_misses = self._means - scheduler_bound @ flat
        if self.freedom and not _clearly_smaller(
            misses(best), flat_misses, self._means, self.freedom
        ):
            return scheduler_bound
        return equation.design(self.points, best)

    def _solve(self, design: Floats) -> Floats:
        return np.asarray(np.linalg.lstsq(design, self._means, rcond=None)[0], dtype=float)

    def _limit(self, design: Floats) -> Literal["workers", "scheduler"] | None:
        """Name the bottleneck, if it is the same wherever a worker has several tasks."""
        queued = (self.points["tasks"] > self.points["workers"]).to_numpy()
        busy = design[queued, 0] > 1
        if not busy.any():
            return "scheduler"
        return "workers" if busy.all() else None

    def _margins(self, design: Floats, solver: Floats, misses: Floats) -> Floats:
        """Return the widest half-widths, of those from the residuals and across repetitions.

        Identical repetitions leave only the former. The latter see what residuals cannot: a
        repetition's seed, and so its luck, is shared by every point.
        """
        widths = np.full(self.unknowns, math.nan)
        if self.freedom:
            # Noise may be equal at all points, or grow with the makespan.
            for noise in (np.ones_like(misses), self._means):
                errors = _standard_errors(design, solver, misses, noise)
                widths = np.fmax(widths, margin(errors, self.freedom))
        deviations = self._runs["makespan_s"] - self._grouped.transform("mean")
        shares = (deviations / self._grouped.transform("size")).to_numpy()
        pulls = pd.DataFrame((solver[:, self._grouped.ngroup()] * shares).T)
        by_repetition = pulls.groupby(self._runs["repetition"]).sum().to_numpy()
        if np.abs(deviations).max() > _RESOLUTION * self._means.max():
            count = len(by_repetition)
            variances = (by_repetition**2).sum(axis=0) * count / max(count - 1, 1)
            widths = np.fmax(widths, margin(np.sqrt(variances), count - 1))
        return widths

    def _r_squared(self, misses: Floats) -> float:
        spread = np.linalg.norm(self._means - self._means.mean())
        floor = _RESOLUTION * np.linalg.norm(self._means)
        if spread <= floor:
            return float(np.linalg.norm(misses) <= floor)
        return float(1 - (np.linalg.norm(misses) / spread) ** 2)


def _standard_errors(design: Floats, solver: Floats, misses: Floats, noise: Floats) -> Floats:
    """Return the parameters' errors, if each point's noise is one unknown multiple of `noise`."""
    covariance = (solver * noise**2) @ solver.T
    leverage = (design * solver.T).sum(axis=1)
    expected_squares = noise**2 * (1 - 2 * leverage) + ((design @ covariance) * design).sum(axis=1)
    multiple = ((misses / noise) ** 2).sum() / (expected_squares / noise**2).sum()
    return np.asarray(np.sqrt(np.abs(multiple * np.diag(covariance))))


def _clearly_smaller(misses: Floats, rival: Floats, means: Floats, freedom: int) -> bool:
    """Say whether the rival's squared error lies outside the 95 % region of an F test."""
    if freedom < 1:
        return False
    own = max(misses @ misses, _RESOLUTION**2 * (means @ means))
    return bool(rival @ rival - own > own / freedom * special.fdtri(1, freedom, CONFIDENCE))
