"""Matplotlib plots of Tonari's results. Each draws on `ax`, or the current axes, and returns it."""

from tonari.plot.confusion import confusion_matrix
from tonari.plot.curves import error_chain, error_curve, learning_curve, reject_curve
from tonari.plot.maps import decision_map, voronoi

__all__ = [
    "confusion_matrix",
    "decision_map",
    "error_chain",
    "error_curve",
    "learning_curve",
    "reject_curve",
    "voronoi",
]
