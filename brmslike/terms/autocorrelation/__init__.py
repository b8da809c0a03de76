"""Terms that make rows depend on each other, in time or in space.

A Gaussian or Student response has residuals of its own, and a `Dependence` correlates them. Other families get latent
residuals, and car() has effects by area. Both of those are added to the predictor, and leave the rows independent.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from brmslike.design.scope import Scope
from brmslike.formula.syntax import Call, Node, is_call
from brmslike.terms.autocorrelation.areas import AreaEffects
from brmslike.terms.autocorrelation.base import SIGNATURES, AutocorrelationTerm, columns_named, has_residuals
from brmslike.terms.autocorrelation.fixed import KnownCovariance
from brmslike.terms.autocorrelation.latent import LatentSeries
from brmslike.terms.autocorrelation.simultaneous import SimultaneousAutoregression
from brmslike.terms.autocorrelation.temporal import ResidualSeries
from brmslike.terms.population import Population
from brmslike.terms.predictor import Predictor
from brmslike.terms.special import Claimed, SpecialTerm


class Autocorrelation(SpecialTerm):
    """One kind for all these terms, since which of them a predictor can hold depends on the others."""

    @classmethod
    def claims(cls, variable: Node) -> bool:
        return is_call(variable, *SIGNATURES)

    @classmethod
    def expressions(cls, variable: Node) -> Sequence[Node]:
        assert isinstance(variable, Call)
        return [*columns_named(variable, "time"), *columns_named(variable, "gr")]

    @classmethod
    def build(cls, scope: Scope, claimed: Claimed, populations: Mapping[str, Population]) -> list[Any]:
        built: list[AutocorrelationTerm] = []
        for predictor, terms in claimed:
            for term in terms:
                call = next(node for node in term if cls.claims(node))
                assert isinstance(call, Call)
                if len(term) > 1:
                    raise call.error(f"{call.function}() cannot be part of an interaction.")
                new = _kind(predictor, call)(predictor, call, populations.get(predictor.key))
                for other in built:
                    _refuse_clash(new, other)
                built.append(new)
        return built


def _kind(predictor: Predictor, call: Call) -> type[AutocorrelationTerm]:
    if predictor.family.components:
        raise call.error(f"{call.function}() is not supported in mixtures.")
    if call.function == "car":
        return AreaEffects
    if not predictor.is_the_mean:
        mend = f' Pass autocor="~ {call}" to bf().' if predictor.nlpar else ""
        raise call.error(
            f"{call.function}() is supported only for a response's one mean, not for {predictor.address.name}.{mend}"
        )
    if call.function not in ("sar", "fcor"):
        return ResidualSeries if has_residuals(predictor.family) else LatentSeries
    if not has_residuals(predictor.family):
        raise call.error(f"{call.function}() is not supported for {predictor.family}, only for gaussian and student.")
    return SimultaneousAutoregression if call.function == "sar" else KnownCovariance


def _refuse_clash(new: AutocorrelationTerm, other: AutocorrelationTerm) -> None:
    if new.predictor.key != other.predictor.key:
        return
    if new.dimension == other.dimension or (new.takes_residuals and other.takes_residuals):
        raise new.call.error(f"{new.call.function}() is not supported beside {other.call}. Keep one of them.")


KINDS: tuple[type[SpecialTerm], ...] = (Autocorrelation,)
