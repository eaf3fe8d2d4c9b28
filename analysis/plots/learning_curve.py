"""How an agent's episodes went while it was learning."""

import pandas as pd

from watsapi.analysis.plots.canvas import Drawing, house_style, wrapped

_PANELS = {"return": "Reward per episode", "success_rate": "Success rate (0 to 1)"}


@house_style()
def curve_figure(episodes: pd.DataFrame, title: str) -> Drawing:
    """Draw each episode as a dot, and a moving mean. The agent still explores in these."""
    figure = Drawing(3.6)
    means = episodes.rolling(max(1, len(episodes) // 10)).mean()
    for axes, (column, label) in zip(figure.subplots(1, 2), _PANELS.items(), strict=True):
        axes.plot(episodes["step"] / 1000, episodes[column], ".", color="0.7", markersize=3)
        axes.plot(means["step"] / 1000, means[column], color="#0072b2")
        axes.set(xlabel="Steps (thousands)", ylabel=label)
        axes.grid()
    figure.suptitle(wrapped(title, 110), x=0.01, ha="left", fontsize=10)
    return figure
