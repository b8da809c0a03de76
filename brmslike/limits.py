"""Sizes past which input is refused at once. docs/tables.md states them."""

TEXT_LENGTH = 100_000  # characters in one formula, prior or hypothesis
NESTING = 50  # brackets, calls and signs inside one another
LISTED_VALUES = 10_000  # in one c(...) or a:b
TERMS = 5_000  # of one formula, once expanded
COLUMNS = 5_000  # of one design matrix
CELLS = 500_000_000  # rows x columns of one design matrix: 4 GB
MAGNITUDE = 1e100  # of a value in the model, so that sums of squares stay finite
PROCESS_POINTS = 1_000  # distinct points of one exact Gaussian process, in a fit or new in a prediction
CORRELATED_EFFECTS = 30  # varying coefficients that share one correlation matrix
NONLINEAR_OPERATIONS = 500  # on parameters, in one non-linear expression
STORED_VALUES = 1_000_000_000  # iterations x parameters of one fit: 8 GB
UNCONSTRAINED = 1_000  # parameters of a fit that keeps its draws in the sampler's space, for Bayes factors and the like
