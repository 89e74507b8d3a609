"""Plots. A function draws on the axes that it is given, or on new ones that fit, and returns them."""

from morl_norms.reporting.plots.canvas import narrow, save
from morl_norms.reporting.plots.curves import plot_curves, plot_learning
from morl_norms.reporting.plots.episodes import plot_episode, plot_episodes
from morl_norms.reporting.plots.fronts import plot_front
from morl_norms.reporting.plots.monitors import plot_monitor, plot_monitors
from morl_norms.reporting.plots.orders import plot_orders
from morl_norms.reporting.plots.weights import plot_threshold, plot_weight_map, plot_weights
from morl_norms.tradeoffs.fronts.space import WeightSpace

__all__ = [
    "WeightSpace",
    "narrow",
    "plot_curves",
    "plot_episode",
    "plot_episodes",
    "plot_front",
    "plot_learning",
    "plot_monitor",
    "plot_monitors",
    "plot_orders",
    "plot_threshold",
    "plot_weight_map",
    "plot_weights",
    "save",
]
