"""Reading the arguments of s() and t2(), and making the columns of one curve from a table."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from brmslike.checks import whole_number
from brmslike.design.bases.product_smooths import Blocks, TensorSmooth, factor_smooth, random_effects, row_products
from brmslike.design.bases.raw_smooths import BASES, THIN_PLATES, raw_smooth
from brmslike.design.bases.smooths import Smooth, is_centred
from brmslike.design.matrix import read_variable
from brmslike.design.scope import Scope
from brmslike.design.size import check_size
from brmslike.design.values import Factor
from brmslike.errors import BrmslikeError, suggestion
from brmslike.formula.syntax import Call, Name, Node, is_call

type Columns = Callable[[Scope], Blocks]

_OPTIONS = {"s": ("bs", "k", "by", "m", "xt"), "t2": ("bs", "k", "by", "m", "d", "full")}
_MARGIN_K = 5  # to the power of a margin's variables


class SmoothCall:
    """`knotted` has the variables whose knots, if `knots=` gives any, shape the basis."""

    def __init__(self, scope: Scope, call: Call) -> None:
        self.scope, self.call, self.variables = scope, call, call.positional()
        self.options = call.options(*_OPTIONS[call.function])
        self.knotted: set[str] = set()
        if not self.variables:
            raise call.error(f"{call.function}() needs a column.")
        if len(set(map(str, self.variables))) < len(self.variables):
            raise call.error(f"{call.function}() is given the same variable twice.")

    def columns(self, by: np.ndarray) -> Columns:
        """`by` is as in `Smooth.learn`."""
        if self.call.function == "t2":
            return self._tensor(by)
        bs = self.scope.option(self.options, "bs", str, "tp")
        if bs == "fs":
            return self._factor_smooth(by)
        self._refuse("xt", 'it only chooses the basis of bs = "fs"')
        if bs == "re":
            return self._random_effects()
        if bs not in BASES:
            known = (*BASES, "re", "fs")
            raise self.options["bs"].error(f"the basis bs = {bs!r} is not supported.{suggestion(bs, known)}")
        return self._plain(bs, by)

    def _refuse(self, option: str, why: str) -> None:
        if option in self.options:
            raise self.options[option].error(f"{option} is not supported here: {why}.")

    def _points(self, scope: Scope, variables: Sequence[Node]) -> np.ndarray:
        return np.column_stack([scope.as_model_frame().numbers(node) for node in variables])

    def _knots(self, variables: Sequence[Node]) -> np.ndarray | None:
        names = [node.name if isinstance(node, Name) else str(node) for node in variables]
        self.knotted.update(names)
        given = [self.scope.extras.knots[name] for name in names if name in self.scope.extras.knots]
        if given and (len(given) < len(names) or len(set(map(len, given))) > 1):
            raise self.call.error("the knots of a surface are points: give equally many for each of its variables.")
        return np.column_stack(given) if given else None

    def _size_and_order(self) -> tuple[float | None, Any]:
        return self.scope.option(self.options, "k", float), self.scope.number_list(self.options, "m")

    def _plain(self, bs: str, by: np.ndarray) -> Columns:
        x, (k, m), knots = self._points(self.scope, self.variables), self._size_and_order(), self._knots(self.variables)
        smooth = self.scope.basis(self.call, Smooth, lambda: Smooth.learn(x, bs, k, by, m, knots))

        def columns(scope: Scope) -> Blocks:
            unpenalised, penalised = smooth.matrices(self._points(scope, self.variables))
            return Blocks(unpenalised, [penalised])

        return columns

    def _coded(self, scope: Scope, variables: Sequence[Node], copies: int = 1) -> list[np.ndarray]:
        """An indicator for each level of a factor, and one column for a number."""
        scope = scope.as_model_frame()
        values = [read_variable(scope, node) for node in variables]
        check_size(self.call, scope.size, copies * math.prod(len(x.levels) for x in values if isinstance(x, Factor)))
        return [
            np.eye(len(x.levels))[x.codes] if isinstance(x, Factor) else scope.numbers(node)[:, None]
            for node, x in zip(variables, values, strict=True)
        ]

    def _random_effects(self) -> Columns:
        self._refuse("m", "random effects have no derivative to penalise")
        training = random_effects(self._coded(self.scope, self.variables))
        if self.scope.option(self.options, "k", float, -1) not in (-1, training.shape[1]):
            self._refuse("k", f"the levels set the number of random effects, which is {training.shape[1]}")
        divisor = self.scope.remember("divisor", self.call, lambda: float(np.linalg.norm(training, np.inf)))
        if not divisor:
            raise self.call.error("the variables multiply to zero in every row. Remove the term.")
        return lambda scope: Blocks(
            np.empty((scope.size, 0)), [random_effects(self._coded(scope, self.variables)) / divisor]
        )

    def _base_of_factor_smooth(self) -> str:
        """From xt = "cr" or xt = list(bs = "cr")."""
        node = self.options.get("xt")
        if isinstance(node, Call) and is_call(node, "list") and not node.positional():
            return self.scope.option(node.options("bs"), "bs", str, "tp")
        return self.scope.option(self.options, "xt", str, "tp")

    def _factor_smooth(self, by: np.ndarray) -> Columns:
        frame, bs = self.scope.as_model_frame(), self._base_of_factor_smooth()
        factors = [node for node in self.variables if isinstance(read_variable(frame, node), Factor)]
        numeric = [node for node in self.variables if node not in factors]
        if len(factors) != 1 or not numeric:
            raise self.call.error(
                'bs = "fs" takes numeric variables and one factor, as in s(x, g, bs = "fs"). '
                "Write factor(g) for levels that are numbers."
            )
        self._refuse("by", 'brms leaves it out of bs = "fs"')
        x, (k, m), knots = self._points(self.scope, numeric), self._size_and_order(), self._knots(numeric)
        smooth = self.scope.basis(self.call, Smooth, lambda: factor_smooth(raw_smooth(x, bs, k, m, knots)))

        def columns(scope: Scope) -> Blocks:
            trends, wiggles = smooth.matrices(self._points(scope, numeric))
            [levels] = self._coded(scope, factors, trends.shape[1] + wiggles.shape[1])
            parts = wiggles, *trends.T[:, :, None]
            return Blocks(np.empty((scope.size, 0)), [row_products(levels, part) for part in parts])

        return columns

    def _for_each_margin(self, option: str, defaults: list[Any]) -> list[Any]:
        values = self.scope.option(self.options, option, list, defaults)
        if len(values) not in (1, len(defaults)):
            raise self.options[option].error(f"{option} takes one value, or one for each of {len(defaults)} margins.")
        return values * len(defaults) if len(values) == 1 else values

    def _tensor(self, by: np.ndarray) -> Columns:
        given = self.scope.option(self.options, "d", list, [1] * len(self.variables))
        if not all(size in (1, 2, 3) for size in given) or sum(given) != len(self.variables):
            raise self.options["d"].error("d gives each margin one to three variables, and must add up to them all.")
        sizes = list(map(int, given))
        margins = [self.variables[end - size : end] for size, end in zip(sizes, np.cumsum(sizes), strict=True)]
        knots, full = list(map(self._knots, margins)), self.scope.option(self.options, "full", bool, False)
        bases = self._for_each_margin("bs", ["cr"] * len(sizes))
        ks = self._for_each_margin("k", [_MARGIN_K**size for size in sizes])
        orders = self._for_each_margin("m", [None] * len(sizes))

        def learn() -> TensorSmooth:
            check_size(self.call, self.scope.size, math.prod(whole_number("k", k, 3) for k in ks))
            kinds = list(map(_margin_basis, bases, sizes))
            x = [self._points(self.scope, margin) for margin in margins]
            raw = [
                raw_smooth(points, bs, k, m or None, own)
                for points, bs, k, m, own in zip(x, kinds, ks, orders, knots, strict=True)
            ]
            return TensorSmooth.learn(raw, x, full, is_centred(by))

        tensor = self.scope.basis(self.call, TensorSmooth, learn)
        return lambda scope: tensor.blocks([self._points(scope, margin) for margin in margins])


def _margin_basis(bs: str, variables: int) -> str:
    """As in mgcv, a margin of several variables turns these bases of one variable into a thin plate."""
    if bs in ("re", "fs"):
        raise BrmslikeError(f'bs = {bs!r} is not supported in t2(). For a curve in each level, use s(x, g, bs = "fs").')
    return THIN_PLATES[0] if variables > 1 and bs in ("cr", "cs", "ps") else bs
