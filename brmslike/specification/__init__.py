"""Formula, table, family and priors put together: everything that a model means, as plain arrays and keys."""
