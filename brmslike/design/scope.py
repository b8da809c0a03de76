"""A table's rows as a formula sees them."""

import numpy as np

from brmslike.design.expressions import evaluate
from brmslike.design.frame import Frame
from brmslike.design.values import Value
from brmslike.formula.syntax import Node


class Scope(Frame):
    """Evaluates expressions on a table."""

    def value(self, node: Node) -> Value:
        with np.errstate(all="ignore"):  # what is not finite is reported by row, where it is used
            return evaluate(self, node)
