"""Move the labels of points to where they cover no point and no other label."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Annotation, Text

from watsapi.analysis.plots.canvas import POINT_LABEL, Drawing

# In points: how far a marker reaches, and the gaps that are tried between a point and its label.
_MARKER, _GAPS = 4.0, (5.5, 12, 19, 27, 36, 48, 62)
# The directions that are tried, from the upper right round.
_ANGLES = np.radians(45 + np.arange(0, 360, 22.5))
# What a place costs, beside its gap, for each flaw.
_COVERING, _AMBIGUOUS, _ON_A_LINE = 1000, 25, 10


def place_point_labels(figure: Drawing) -> None:
    """Place the labels of a figure that has its final size. None is left out."""
    for axes in figure.axes:
        labels = [t for t in axes.texts if isinstance(t, Annotation)]
        if labels := [label for label in labels if label.get_label() == POINT_LABEL]:
            figure.draw_without_rendering()
            _place(axes, labels, 72 / figure.dpi)


def _place(axes: Axes, labels: list[Annotation], per_pixel: float) -> None:
    """Give each label its cheapest place. One that is not next to its point gets a line to it."""

    def in_points(data: object) -> np.ndarray:
        pixels = axes.transData.transform(np.asarray(data, float).reshape(-1, 2))
        return np.asarray(pixels * per_pixel)

    points = np.concatenate([in_points(line.get_xydata()) for line in axes.lines])
    paths = [line.get_path() for line in axes.lines if line.get_linestyle() != "None"]
    paths += [path for bars in axes.collections for path in bars.get_paths()]
    strokes = np.concatenate([points, *(_along(in_points(path.vertices)) for path in paths)])
    low, high = axes.bbox.get_points() * per_pixel
    gaps = np.repeat(_GAPS, len(_ANGLES))
    ways = np.tile(np.transpose([np.cos(_ANGLES), np.sin(_ANGLES)]), (len(_GAPS), 1))
    taken: list[tuple[np.ndarray, np.ndarray]] = []
    for label in labels:
        [own] = in_points(label.xy)
        if not ((low <= own) & (own <= high)).all():
            continue  # It is outside the user's limits, and so is not drawn.
        half = np.asarray(Text.get_window_extent(label).size) * per_pixel / 2
        centres = own + ways * gaps[:, None] + np.clip(2 * ways, -1, 1) * half
        others = _distances(centres, half, points[np.hypot(*(points - own).T) > 0.5])
        flaws = (others < _MARKER + 1).sum(axis=1)
        flaws += ((centres - half < low) | (centres + half > high)).any(axis=1)
        for centre, size in taken:
            flaws += (abs(centres - centre) < half + size + 1.5).all(axis=1)
        costs = gaps + _COVERING * flaws
        costs += _AMBIGUOUS * ((gaps == _GAPS[0]) & (others < _GAPS[1]).any(axis=1))
        costs += _ON_A_LINE * (_distances(centres, half, strokes) < 1).any(axis=1)
        best = int(np.argmin(costs))
        label.xyann = tuple(centres[best] - own)
        assert label.arrow_patch
        label.arrow_patch.set_visible(bool(gaps[best] > _GAPS[0]))
        taken.append((centres[best], half))


def _along(corners: np.ndarray) -> np.ndarray:
    """Return points all along a line."""
    return np.linspace(corners[:-1], corners[1:], 30).reshape(-1, 2)


def _distances(centres: np.ndarray, half: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return how far each point is from a box around each centre, in a row for each centre."""
    beyond = np.maximum(abs(centres[:, None] - points) - half, 0)
    return np.asarray(np.linalg.norm(beyond, axis=2))
