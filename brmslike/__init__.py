"""brms for Python: brms's formulas, priors and answers, on Bambi."""

from brmslike.columns import bspline_basis, standardize, unstandardize
from brmslike.datasets import has_real_table, load_data
from brmslike.errors import BrmslikeError, BrmslikeWarning, SomeFitsFailed
from brmslike.families.custom import custom_family
from brmslike.fitting import design_matrix, fit, fit_many, get_prior
from brmslike.formula.formula import Formula, bf, lf, nlf, set_mecor, set_rescor
from brmslike.growth import von_bertalanffy
from brmslike.information import cross_entropy, entropy, kl_divergence
from brmslike.multiple import fit_multiple
from brmslike.pasting import from_r
from brmslike.plots import (
    conditional_effects,
    conditional_smooths,
    plot_coefficients,
    plot_compare,
    plot_densities,
    plot_influence,
    plot_intervals,
    plot_pairs,
    plot_prior_posterior,
    plot_ribbons,
    plot_trace,
    plot_trank,
    pp_check,
    subplots,
)
from brmslike.priors.prior import Prior, negative, positive, prior
from brmslike.reporting.equation import Equation
from brmslike.reporting.formats import RegressionTable
from brmslike.reporting.table import regression_table
from brmslike.results.comparison import loo_compare, model_weights
from brmslike.results.criteria import Criterion
from brmslike.results.evidence import BayesFactor, bayes_factor
from brmslike.results.fit import Fit, load
from brmslike.results.summary import Summary
from brmslike.tidy import (
    average_comparisons,
    average_predictions,
    average_slopes,
    compare_levels,
    data_grid,
    marginal_means,
    point_interval,
)

__version__ = "0.2.0"

__all__ = [
    "BayesFactor",
    "BrmslikeError",
    "BrmslikeWarning",
    "Criterion",
    "Equation",
    "Fit",
    "Formula",
    "Prior",
    "RegressionTable",
    "SomeFitsFailed",
    "Summary",
    "average_comparisons",
    "average_predictions",
    "average_slopes",
    "bayes_factor",
    "bf",
    "bspline_basis",
    "compare_levels",
    "conditional_effects",
    "conditional_smooths",
    "cross_entropy",
    "custom_family",
    "data_grid",
    "design_matrix",
    "entropy",
    "fit",
    "fit_many",
    "fit_multiple",
    "from_r",
    "get_prior",
    "has_real_table",
    "kl_divergence",
    "lf",
    "load",
    "load_data",
    "loo_compare",
    "marginal_means",
    "model_weights",
    "negative",
    "nlf",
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
    "point_interval",
    "positive",
    "pp_check",
    "prior",
    "regression_table",
    "set_mecor",
    "set_rescor",
    "standardize",
    "subplots",
    "unstandardize",
    "von_bertalanffy",
]
