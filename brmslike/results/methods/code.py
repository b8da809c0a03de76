"""The method of `Fit` that writes its call."""

from brmslike.results.posterior import Posterior


class CodeMethods(Posterior):
    pass
