"""Grids to predict on, and summaries, contrasts and averages of draws held in tidy tables."""

from brmslike.tidy.averages import average_comparisons, average_predictions, average_slopes
from brmslike.tidy.contrasts import compare_levels
from brmslike.tidy.grid import data_grid
from brmslike.tidy.intervals import point_interval
from brmslike.tidy.marginal import marginal_means

__all__ = [
    "average_comparisons",
    "average_predictions",
    "average_slopes",
    "compare_levels",
    "data_grid",
    "marginal_means",
    "point_interval",
]
