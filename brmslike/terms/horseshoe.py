"""The regularised horseshoe prior on a predictor's coefficients (Piironen and Vehtari 2017)."""

from collections.abc import Sequence

import numpy as np

from brmslike.design.matrix import Column
from brmslike.errors import BrmslikeError
from brmslike.lazy import Tensor, pt
from brmslike.priors.assignment import Assignment
from brmslike.priors.density import Density
from brmslike.terms.plan import Arrays, Block, Graph, Plan, Section, Step, Variable
from brmslike.terms.term import Predictor


def plan(
    key: str,
    predictor: Predictor,
    columns: Sequence[Column],
    densities: Sequence[Density],
    priors: Assignment,
    rows: int,
) -> Plan:
    if len(set(densities)) > 1:
        raise BrmslikeError("horseshoe() is for every coefficient of its class: remove the priors on single ones.")
    df, scale_global, df_global, scale_slab, df_slab, par_ratio, autoscale = densities[0].arguments
    # As in brms, the global scale of the mean's coefficients is in units of a constant sigma.
    by_sigma = bool(autoscale) and predictor.has_one_sigma
    global_prior = Density("student_t", (df_global, 0.0, par_ratio / rows**0.5 or scale_global), lb=0.0)
    suffix = f"_{predictor.name}" if predictor.name else ""

    def log_global_prior(draws: Arrays) -> np.ndarray:
        unit = draws["sigma"] if by_sigma else 1.0
        return global_prior.log_density(draws[f"{key}_global"] / unit) - np.log(unit)

    result = Plan(
        adapt_delta=0.95,
        has_funnel=True,
        blocks=[
            Block(f"{key}_z", [Density("normal", (0.0, 1.0))] * len(columns)),
            Block(f"{key}_local", [Density("student_t", (df, 0.0, 1.0), lb=0.0)] * len(columns)),
            Block(f"{key}_unit_global", [global_prior], scalar=True),
        ],
        definitions={
            f"{key}_global": Step(_global_scale, (key, by_sigma)),
            f"{key}_scales": Step(_scales, (key,)),
            key: Step(_coefficients, (key,)),
        },
        log_priors=[log_global_prior],
        inputs={f"{key}_scale_slab": np.asarray(scale_slab)},
        variables=[
            Variable(f"{key}_global", [f"hs_global{suffix}"], shape=()),
            Variable(f"{key}_scales", [f"sdb_{predictor.named(column.name)}" for column in columns]),
        ],
    )
    slab = Block(f"{key}_slab", [Density("inv_gamma", (df_slab / 2, df_slab / 2), lb=0.0)], scalar=True)
    result.add(slab, [f"hs_slab{suffix}"], Section.HIDDEN)
    return result


def _global_scale(graph: Graph, key: str, by_sigma: bool) -> Tensor:
    return graph[f"{key}_unit_global"] * (graph["sigma"] if by_sigma else 1.0)


def _scales(graph: Graph, key: str) -> Tensor:
    slab_variance = graph.data(f"{key}_scale_slab") ** 2 * graph[f"{key}_slab"]
    unbounded = graph[f"{key}_global"] * graph[f"{key}_local"]
    return unbounded / pt.sqrt(1 + unbounded**2 / slab_variance)


def _coefficients(graph: Graph, key: str) -> Tensor:
    return graph[f"{key}_z"] * graph[f"{key}_scales"]
