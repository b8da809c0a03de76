"""Parameters that a family has once for all its rows, and that are more than single numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from brmslike.design.scope import Scope
from brmslike.lazy import Tensor, pt
from brmslike.priors.assignment import Assignment
from brmslike.priors.numeric import NumericPrior
from brmslike.terms import correlation, simplex
from brmslike.terms.plan import Block, Graph, Guess, Plan, Section, Step, Supply
from brmslike.terms.population import Population
from brmslike.terms.predictor import Predictor
from brmslike.terms.term import ModelTerm


class FamilyPart(ModelTerm):
    """`predictor` is that of its response's mean, or of one of them."""

    def __init__(self, predictor: Predictor, prefix: str, name: str) -> None:
        self.predictor = replace(predictor, address=replace(predictor.address, dpar=""))
        self.scope, self.name, self.key = predictor.scope, name, prefix + name

    def rows(self, scope: Scope) -> dict[str, np.ndarray]:
        return {}

    def uses(self, resp: str) -> Iterator[dict[str, str]]:
        return iter(())


class Shares(FamilyPart):
    """The weights of a mixture's components."""

    def __init__(self, predictor: Predictor, prefix: str, names: Sequence[str]) -> None:
        super().__init__(predictor, prefix, "theta")
        self.names = names
        self.slots = [self.predictor.slot(self.name, **simplex.DIRICHLET)]

    def plan(self, priors: Assignment) -> Plan:
        plan = simplex.plan(self.key, self.slots[0], priors, self.names, Section.FAMILY)
        plan.supplies.append(Supply(self.predictor.resp, self.name, self.key))
        return plan


class BaselineHazards(FamilyPart):
    """The weights of the splines in a baseline hazard, a simplex for each group. `size` counts those of all groups."""

    def __init__(self, predictor: Predictor, prefix: str, groups: Sequence[str], size: int) -> None:
        super().__init__(predictor, prefix, "sbhaz")
        self.slots = [self.predictor.slot("sbhaz", group=group, **simplex.DIRICHLET) for group in groups or [""]]
        self.size = size // len(self.slots)

    def plan(self, priors: Assignment) -> Plan:
        plan, keys = Plan(), tuple(f"{self.key}{i}" for i in range(len(self.slots)))
        for key, slot in zip(keys, self.slots, strict=True):
            stem = f"{self.predictor.address.suffixed('sbhaz')}[{slot.group}{',' * bool(slot.group)}"
            names = [f"{stem}{k + 1}]" for k in range(self.size)]
            plan.extend(simplex.plan(key, slot, priors, names, Section.HIDDEN))
        plan.definitions[self.key] = Step(_joined, (keys,))
        plan.derived[self.key] = lambda draws: np.hstack([draws[key] for key in keys])
        plan.supplies.append(Supply(self.predictor.resp, self.name, self.key))
        return plan


def _joined(graph: Graph, keys: tuple[str, ...]) -> Tensor:
    return pt.concatenate([graph[key] for key in keys])


class FixedShares(FamilyPart):
    """The weights of a mixture where the user has given them all."""

    def __init__(self, predictor: Predictor, prefix: str, weights: Sequence[float]) -> None:
        super().__init__(predictor, prefix, "theta")
        self.weights = np.array(weights) / sum(weights)

    def plan(self, priors: Assignment) -> Plan:
        plan = Plan(supplies=[Supply(self.predictor.resp, self.name, self.key)])
        names = [self.predictor.address.suffixed(f"theta{k + 1}") for k in range(len(self.weights))]
        plan.add(Block(self.key, [NumericPrior("constant", (float(x),)) for x in self.weights]), names, Section.FAMILY)
        return plan


class CategoryCorrelations(FamilyPart):
    """Among the log ratios of a logistic normal."""

    def __init__(self, predictor: Predictor, prefix: str, categories: Sequence[str]) -> None:
        super().__init__(predictor, prefix, "lncor")
        self.categories = categories
        self.slots = [correlation.slot("lncor", resp=predictor.resp)] if len(categories) > 1 else []

    def plan(self, priors: Assignment) -> Plan:
        key, names, stem = self.key, self.categories, self.predictor.address.suffixed("lncor")
        if self.slots:
            plan = correlation.plan(key, self.slots[0], priors, stem, names, names, Section.FAMILY)
            plan.extend(correlation.for_predictions(key, len(names)))
        else:
            plan = Plan(definitions={f"{key}_cholesky": Step(_one_by_one, ())})
            plan.derived[f"{key}_cholesky"] = lambda draws: np.ones((1, 1, 1))
        plan.supplies.append(Supply(self.predictor.resp, self.name, f"{key}_cholesky"))
        return plan


def order_intercepts(plan: Plan, key: str, populations: Sequence[Population], centres: np.ndarray) -> None:
    """Replace the intercepts of a mixture's components by one increasing vector, which tells the components apart."""
    blocks = {block.key: block for block in plan.blocks}
    intercepts = [blocks[population.intercept_key] for population in populations]
    plan.blocks[:] = [block for block in plan.blocks if block not in intercepts]
    guess = Guess(centres, populations[0].predictor.unit / len(centres))
    plan.blocks.append(Block(key, [block.priors[0] for block in intercepts], guess, ordered=True))
    for position, (block, population) in enumerate(zip(intercepts, populations, strict=True)):
        plan.definitions[block.key] = Step(_entry, (key, position))
        plan.log_priors.append((population.intercept_slots[0], lambda d, b=block: b.priors[0].log_density(d[b.key])))  # type: ignore[misc]


def _one_by_one(graph: Graph) -> Tensor:
    return pt.ones((1, 1))


def _entry(graph: Graph, key: str, position: int) -> Tensor:
    return graph[key][position]
