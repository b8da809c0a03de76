"""Priors that shrink many parameters of one predictor together, by giving each a scale.

They are the regularised horseshoe (Piironen and Vehtari 2017) and R2D2 (Zhang and others 2022). A coefficient is normal
with its scale, and a standard deviation is its scale. The terms know nothing of this: their blocks are replaced here.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from brmslike.errors import BrmslikeError
from brmslike.lazy import Tensor, pt
from brmslike.priors.numeric import JOINT_PRIORS, NumericPrior
from brmslike.terms import simplex
from brmslike.terms.plan import Arrays, Block, Graph, Plan, Section, Step, Variable
from brmslike.terms.predictor import Predictor

_COEFFICIENT_CLASSES = ("b", "ar", "ma")


def apply_joint_priors(plan: Plan, predictors: Sequence[Predictor]) -> None:
    by_owner: dict[tuple[str, ...], list[Block]] = defaultdict(list)
    for block in plan.blocks:
        owners = {prior.owner[:3] for prior in block.priors if prior.name in JOINT_PRIORS}
        if len(owners) == 1 and not all(prior.owner for prior in block.priors):
            raise BrmslikeError("horseshoe() and R2D2() are for whole classes: remove the priors on single parameters.")
        if len(owners) > 1:
            raise BrmslikeError("horseshoe() and R2D2() are not supported on group-level terms that share an ID.")
        if owners:
            by_owner[owners.pop()].append(block)
    for predictor in predictors:
        if blocks := by_owner[predictor.resp, predictor.address.dpar, predictor.nlpar]:
            _replace_blocks(plan, predictor, blocks)


def _replace_blocks(plan: Plan, predictor: Predictor, blocks: list[Block]) -> None:
    key, prior = f"{predictor.key}_joint", _main_prior(blocks)
    options = dict(zip(JOINT_PRIORS[prior.name], prior.arguments, strict=True))
    # As in brms, the scales of the mean's coefficients are in units of sigma, if all rows have the same.
    sigma_key = predictor.sigma_key if options["autoscale"] else ""
    sizes = [len(block.priors) for block in blocks]
    make = _horseshoe if prior.name == "horseshoe" else _r2d2
    plan.extend(replace(make(key, predictor, options, sum(sizes), sigma_key), adapt_delta=0.95, has_funnel=True))
    plan.blocks[:] = [block for block in plan.blocks if block not in blocks]
    names = {variable.key: variable.names for variable in plan.variables}
    for block, end in zip(blocks, np.cumsum(sizes), strict=True):
        places = np.arange(end - len(block.priors), end)
        plan.inputs[f"{block.key}_among_scales"] = places[0, ...] if block.scalar else places
        own_scales = Step(_own_scales, (key, block.key))
        if block.priors[0].owner[3] not in _COEFFICIENT_CLASSES:
            plan.definitions[block.key] = own_scales
            continue
        plan.blocks.append(
            Block(f"{block.key}_z", [NumericPrior("normal", (0.0, 1.0))] * len(places), scalar=block.scalar)
        )
        plan.definitions |= {f"{block.key}_scales": own_scales, block.key: Step(_coefficients, (block.key,))}
        shape = () if block.scalar else None
        plan.variables.append(Variable(f"{block.key}_scales", [f"sd{name}" for name in names[block.key]], shape=shape))


def _main_prior(blocks: list[Block]) -> NumericPrior:
    """The one whose arguments hold for all the classes."""
    by_class = {block.priors[0].owner[3]: block.priors[0] for block in blocks}
    if len({prior.name for prior in by_class.values()}) > 1:
        raise BrmslikeError("one formula can have horseshoe() or R2D2(), but not both.")
    main = [prior for prior in by_class.values() if prior.arguments[-1] or len(by_class) == 1]
    if len(main) != 1:
        raise BrmslikeError("with such a prior on several classes, give main = TRUE to one, whose arguments then hold.")
    return main[0]


def _horseshoe(key: str, predictor: Predictor, options: dict[str, float], size: int, sigma_key: str) -> Plan:
    scale = options["par_ratio"] / predictor.scope.size**0.5 or options["scale_global"]
    global_prior = NumericPrior("student_t", (options["df_global"], 0.0, scale), lb=0.0)

    def log_global_prior(draws: Arrays) -> np.ndarray:
        unit = draws[sigma_key] if sigma_key else 1.0
        return global_prior.log_density(draws[f"{key}_global"] / unit) - np.log(unit)

    plan = Plan(
        blocks=[
            Block(f"{key}_local", [NumericPrior("student_t", (options["df"], 0.0, 1.0), lb=0.0)] * size),
            Block(f"{key}_unit_global", [global_prior], scalar=True),
        ],
        definitions={f"{key}_global": Step(_global_scale, (key, sigma_key)), key: Step(_horseshoe_scales, (key,))},
        inputs={f"{key}_scale_slab": np.asarray(options["scale_slab"])},
        variables=[Variable(f"{key}_global", [predictor.address.suffixed("hs_global")], shape=())],
        log_priors=[(predictor.slot("b"), log_global_prior)],
    )
    slab = Block(f"{key}_slab", [NumericPrior("inv_gamma", (options["df_slab"] / 2,) * 2, lb=0.0)], scalar=True)
    plan.add(slab, [predictor.address.suffixed("hs_slab")], Section.HIDDEN)
    return plan


def _r2d2(key: str, predictor: Predictor, options: dict[str, float], size: int, sigma_key: str) -> Plan:
    plan = simplex.unnamed(f"{key}_phi", np.full(size, options["cons_D2"]))
    shapes = options["mean_R2"] * options["prec_R2"], (1 - options["mean_R2"]) * options["prec_R2"]
    share = Block(f"{key}_R2", [NumericPrior("beta", shapes, 0.0, 1.0)], scalar=True)
    plan.add(share, [predictor.address.suffixed("R2D2_R2")], Section.HIDDEN)
    plan.definitions[key] = Step(_r2d2_scales, (key, sigma_key))
    return plan


def _global_scale(graph: Graph, key: str, sigma_key: str) -> Tensor:
    return graph[f"{key}_unit_global"] * (graph[sigma_key] if sigma_key else 1.0)


def _horseshoe_scales(graph: Graph, key: str) -> Tensor:
    slab_variance = graph.data(f"{key}_scale_slab") ** 2 * graph[f"{key}_slab"]
    unbounded = graph[f"{key}_global"] * graph[f"{key}_local"]
    return unbounded / pt.sqrt(1 + unbounded**2 / slab_variance)


def _r2d2_scales(graph: Graph, key: str, sigma_key: str) -> Tensor:
    explained = graph[f"{key}_R2"] / (1 - graph[f"{key}_R2"])
    return pt.sqrt(graph[f"{key}_phi"] * explained) * (graph[sigma_key] if sigma_key else 1.0)


def _own_scales(graph: Graph, key: str, block: str) -> Tensor:
    return graph[key][graph.data(f"{block}_among_scales")]


def _coefficients(graph: Graph, block: str) -> Tensor:
    return graph[f"{block}_z"] * graph[f"{block}_scales"]
