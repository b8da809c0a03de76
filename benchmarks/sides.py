"""The same models through brmslike and through Bambi + nutpie: 4 chains of 1,000 kept draws on two cores.

Each side imports its library when it is made, so that a new process pays for the import.
"""

from typing import Any

import pandas as pd


class Brmslike:
    def __init__(self) -> None:
        import brmslike

        self.library: Any = brmslike

    def fit(self, formula: str, table: pd.DataFrame, family: str = "gaussian", width: float = 1.0) -> Any:
        prior = self.library.prior
        priors = [prior(f"normal(0, {width})"), prior("normal(0, 1)", "Intercept")]
        priors += [prior("exponential(1)", "sigma")] * (family != "bernoulli") + [prior("exponential(1)", "sd")] * (
            "|" in formula
        )
        model = self.library.bf(formula, **({"nu": 4} if family == "student" else {}))
        return self.library.fit(model, table, family, priors, cores=2, seed=1, progress=False)

    def summary(self, fit: Any) -> str:
        return str(fit)

    def least_ess(self, fit: Any) -> float:
        return float(fit.convergence["Bulk_ESS"].min())

    def loo(self, fit: Any) -> float:
        return fit.loo().elpd

    def predict(self, fit: Any, table: pd.DataFrame) -> Any:
        return fit.posterior_predict(table)


class Bambi:
    def __init__(self) -> None:
        import arviz
        import bambi

        self.library, self.arviz = bambi, arviz

    def fit(self, formula: str, table: pd.DataFrame, family: str = "gaussian", width: float = 1.0) -> Any:
        prior = self.library.Prior
        priors = {"common": prior("Normal", mu=0, sigma=width), "Intercept": prior("Normal", mu=0, sigma=1)}
        priors |= {} if family == "bernoulli" else {"sigma": prior("Exponential", lam=1)}
        priors |= {"nu": 4} if family == "student" else {}
        priors |= {"group_specific": prior("Normal", mu=0, sigma=prior("Exponential", lam=1))} if "|" in formula else {}
        # Bambi's | is brms's ||.
        model = self.library.Model(
            formula.replace("||", "|"), table, family.replace("student", "t"), priors, auto_scale=False
        )
        return model, model.fit(inference_method="nutpie", chains=4, cores=2, random_seed=1, progressbar=False)

    def summary(self, fit: Any) -> str:
        return str(self.arviz.summary(fit[1]))

    def least_ess(self, fit: Any) -> float:
        """Of the parameters that brmslike prints: the groups' own effects are left out on both sides."""
        names = [name for name, variable in fit[1].posterior.data_vars.items() if variable.ndim == 2]
        return min(float(ess) for ess in self.arviz.ess(fit[1], var_names=names).data_vars.values())

    def loo(self, fit: Any) -> float:
        return self.arviz.loo(fit[0].compute_log_likelihood(fit[1], inplace=False)).elpd

    def predict(self, fit: Any, table: pd.DataFrame) -> Any:
        return fit[0].predict(fit[1], kind="response", data=table, inplace=False)


SIDES: dict[str, Any] = {"brmslike": Brmslike, "bambi": Bambi}
