"""Priors whose arguments are other parameters, as in normal(0, sigma)."""

from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd

from brmslike.design.frame import columns_of
from brmslike.design.scope import Scope
from brmslike.errors import BrmslikeError, suggestion
from brmslike.formula.syntax import Name, Node
from brmslike.priors.numeric import NumericPrior
from brmslike.terms.plan import Arrays, Block, Plan
from brmslike.terms.program import Program, compile_program


class References:
    """A prior can name the parameters that have priors of their own, by their names among the draws."""

    def __init__(self, plan: Plan) -> None:
        blocks = {block.key: block for block in plan.blocks}
        named = {
            block.key: [name for p in block.priors for _, node in p.references for name in _names(node)]
            for block in plan.blocks
        }
        self.exist = any(named.values())
        variables = [variable for variable in plan.variables if variable.key in blocks] if self.exist else []
        self.places = {name: (v.key, i) for v in variables for i, name in enumerate(v.names)}
        for key, names in named.items():
            if unknown := [name for name in names if name.name not in self.places]:
                raise unknown[0].error(
                    f"a prior's arguments must be numbers or parameters, and the model has no {unknown[0].name!r}."
                    f"{suggestion(unknown[0].name, self.places)} For a value from Python, use an f-string."
                )
            if names and blocks[key].ordered:
                raise names[0].error("a parameter as an argument is not supported in the prior of ordered parameters.")
        needs = {key: [self.places[name.name][0] for name in names] for key, names in named.items()}
        try:
            order = TopologicalSorter(needs).static_order() if self.exist else blocks
            self.in_order: list[Block] = [blocks[key] for key in order]  # each after those that its priors name
        except CycleError:
            raise BrmslikeError("priors name each other's parameters in a circle, or one of their own class.") from None

    def program(self, node: Node) -> Program:
        """Its parameters are a block's key and a position in it, with a space between."""
        keys = {name: f"{key} {position}" for name, (key, position) in self.places.items()}
        return compile_program(node, keys, lambda rest: ("number", float(Scope().operand(rest)), 0))

    def given(self, prior: NumericPrior, draws: Arrays) -> NumericPrior:
        """With a vector of draws for each such argument."""
        values = {}
        for position, node in prior.references:
            places = {name.name: self.places[name.name] for name in _names(node)}
            table = pd.DataFrame(
                {name: np.reshape(draws[key], (len(draws[key]), -1))[:, i] for name, (key, i) in places.items()}
            )
            values[position] = (
                np.full(len(table), np.nan) if table.isna().any(axis=None) else Scope(table).operand(node)
            )
        return prior.with_arguments(values) if values else prior


def _names(node: Node) -> list[Name]:
    return columns_of(node, Scope().table)
