"""Matplotlib figures of fits and draws.

Every function returns the figure. All take ``ax`` (one axes, or an array with one per panel), ``title``, and
``labels``: a dict from the name of a column, variable, level or axis to the text to show for it. The key
``(column, level)`` renames a level of one column only. Text is drawn as written, never as TeX.
"""

from brmslike.plots.chains import plot_trace, plot_trank
from brmslike.plots.checks import pp_check
from brmslike.plots.criteria import plot_compare, plot_influence
from brmslike.plots.densities import plot_densities, plot_prior_posterior
from brmslike.plots.effects import conditional_effects
from brmslike.plots.intervals import plot_coefficients, plot_intervals
from brmslike.plots.pairs import plot_pairs
from brmslike.plots.ribbons import plot_ribbons
from brmslike.plots.smooths import conditional_smooths
from brmslike.plots.style import subplots

__all__ = [
    "conditional_effects",
    "conditional_smooths",
    "plot_coefficients",
    "plot_compare",
    "plot_densities",
    "plot_influence",
    "plot_intervals",
    "plot_pairs",
    "plot_prior_posterior",
    "plot_ribbons",
    "plot_trace",
    "plot_trank",
    "pp_check",
    "subplots",
]
