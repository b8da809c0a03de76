"""The methods of `Fit` that write its model down for a reader."""

from brmslike.results.posterior import Posterior


class ReportingMethods(Posterior):
    pass
