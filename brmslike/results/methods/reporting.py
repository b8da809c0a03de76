"""The methods of `Fit` that write its model down for a reader."""

from brmslike.reporting.equation import Equation, equation
from brmslike.results.posterior import Posterior


class ReportingMethods(Posterior):
    def equation(self) -> Equation:
        """The likelihood, links, predictors, group structure and priors as mathematics. `str()` of it is LaTeX."""
        return equation(self.specification)
