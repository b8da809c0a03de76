"""Conditional autoregressive effects of areas, `car(M, gr, type)`, at a cost that is linear in the borders.

Each field is split into contrasts between areas and a common level, which are independent a priori. The data cannot
tell that level from the intercept, and left inside the field it makes a long ridge. The contrasts start as independent
effects, which `centring.py` tunes, and a further density ties the neighbours together.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from brmslike.design.matrices import matrix_for_levels, require_symmetric
from brmslike.design.scope import Scope
from brmslike.errors import listing, warn
from brmslike.formula.syntax import Call
from brmslike.lazy import Tensor, pt
from brmslike.priors.assignment import Assignment
from brmslike.terms.autocorrelation.base import is_set
from brmslike.terms.autocorrelation.latent import picked_effects
from brmslike.terms.autocorrelation.neighbours import Neighbours
from brmslike.terms.autocorrelation.row_matrix import RowMatrixTerm, matrix_of_rows
from brmslike.terms.centring import add_latent, gaussian_effects
from brmslike.terms.plan import Arrays, Graph, Guess, Plan, Step, Variable
from brmslike.terms.population import Population
from brmslike.terms.predictor import Predictor
from brmslike.terms.term import Request

_SOFT_ZERO = 0.001  # in brms, the standard deviation of the mean of an icar field, in units of its scale


class AreaEffects(RowMatrixTerm):
    """Without `gr`, each row is an area."""

    dimension = "space"

    def __init__(self, predictor: Predictor, call: Call, population: Population | None) -> None:
        super().__init__(predictor, call, population)
        self.type, scope, node = self.choice("escar", "esicar", "icar", "bym2"), self.scope, self.arguments["M"]
        if self.group_columns:
            self.areas = scope.remember("areas", self.arguments["gr"], lambda: self.groups(scope).used_levels())
            matrix = matrix_for_levels(scope, node, self.areas)
        else:
            self.areas, matrix = scope.table.index.tolist(), matrix_of_rows(scope, node)
            require_symmetric(node, matrix)
        self._check(matrix)
        self.neighbours = Neighbours(matrix != 0)
        if self.type == "bym2" and self.neighbours.parts > 1:
            self._refuse_parts("bym2")
        self.slots = [predictor.spread_slot("sdcar")]
        if self.type == "escar":
            self.slots.insert(0, predictor.slot("car", lb=0.0, ub=1.0))
        elif self.type == "bym2":
            self.slots.insert(0, predictor.slot("rhocar", default="beta(1, 1)", lb=0.0, ub=1.0))

    def _check(self, matrix: np.ndarray) -> None:
        node, areas = self.arguments["M"], np.array(self.areas, dtype=object)
        if (is_own := np.diag(matrix) != 0).any():
            raise node.error(f"{node} makes {listing(areas[is_own])} their own neighbours. Set its diagonal to 0.")
        if (is_isolated := ~matrix.any(axis=0)).any():
            raise node.error(
                f"{node} has isolated areas, with no neighbour in the table: {listing(areas[is_isolated])}. "
                "Link each to its nearest area, or drop its rows."
            )
        if not np.isin(matrix[matrix != 0], 1).all():
            warn(f"car() takes no weights: as in brms, every entry of {node} that is not 0 counts as 1.")

    def _refuse_parts(self, what: str) -> None:
        raise self.arguments["M"].error(
            f"{what} is not supported here: the areas fall into {self.neighbours.parts} sets with no border between "
            'them, whose levels have no prior. Link the sets, or use type = "escar".'
        )

    def rows(self, scope: Scope) -> dict[str, np.ndarray]:
        if not self.group_columns:
            return {f"{self.key}_index": np.arange(scope.size)}
        return {f"{self.key}_index": scope.on_levels(self.arguments["gr"], self.groups(scope), self.areas).codes}

    def uses(self, resp: str) -> Iterator[dict[str, str]]:
        yield self.roles(self.group_columns, "group")

    def together(self, scope: Scope) -> None:
        return None

    def check_held_out(self, rows: np.ndarray) -> None:
        """With `gr`, a refit keeps every area, so one that has lost its rows is predicted from its neighbours."""
        if not self.group_columns:
            self.refuse_refit("car() has no gr. Name a column of areas, even if each row has its own.")

    def rows_to_predict(self, scope: Scope, request: Request, draws: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        key = self.key
        if request.incl_autocor and not self.group_columns and (places := self.places(scope)) is not None:
            return {f"{key}_index": places}
        is_grid = not (is_set(scope, self.group_columns) or is_set(scope, self.response_columns))
        if request.incl_autocor and self.group_columns and not is_grid:
            return self.rows(request.groups or scope)
        draws[f"{key}_rcar"] = np.zeros((len(draws[f"{key}_rcar"]), 1))
        return {f"{key}_index": np.zeros(scope.size, dtype=np.int64)}

    def plan(self, priors: Assignment) -> Plan:
        plan, key, size, unit = Plan(adapt_delta=0.9), self.key, len(self.areas), self.predictor.unit
        for slot in self.slots:
            self.add_scalar(
                plan, priors, slot, Guess(unit / 2, unit / 4) if slot.class_ == "sdcar" else Guess(0.5, 0.25)
            )
        add_latent(plan, f"{key}_field", (1, size), sd_of=np.arange(size)[None])
        plan.blocks[-1] = replace(plan.blocks[-1], correlate=self._correlate)
        if self.type in ("escar", "bym2"):
            shape = 1, 1 if self.type == "escar" else size
            add_latent(plan, f"{key}_own", shape, sd_of=np.zeros(shape, dtype=np.int64))
        plan.inputs |= {f"{key}_{name}": np.asarray(value) for name, value in self._constants().items()}
        intercept = self.population.intercept_key if self.population and self.population.has_intercept else ""
        plan.definitions[f"{key}_rcar"] = Step(_effects, (key, self.type, intercept))
        name = self.predictor.address.suffixed("rcar")
        plan.variables.append(Variable(f"{key}_rcar", [f"{name}[{i + 1}]" for i in range(size)]))
        plan.contributions.append((self.predictor.key, Step(picked_effects, (f"{key}_rcar", f"{key}_index"))))
        return plan

    def _constants(self) -> dict[str, np.ndarray | float]:
        """Those that take a dense matrix are remembered, for refits and saved fits."""
        graph, remember = self.neighbours, self.scope.remember
        constants = {"first": graph.first, "second": graph.second, "counts": graph.counts, "direction": graph.direction}
        if self.type == "escar":
            eigenvalues = remember("eigenvalues", self.call, lambda: np.linalg.eigvalsh(graph.deflated()))
            return constants | {"eigenvalues": np.minimum(eigenvalues, 1.0)}
        if self.type == "bym2":
            constants["typical_variance"] = remember("typical variance", self.call, graph.typical_variance)
        return constants | {"log_determinant": graph.intrinsic_log_determinant()}

    def _correlate(self, deviates: np.ndarray, earlier: Arrays) -> np.ndarray:
        if self.type != "escar" and self.neighbours.parts > 1:
            self._refuse_parts("drawing from the prior")
        if self.type == "escar" and f"{self.key}_car" not in earlier:
            raise self.call.error("drawing from the prior is not supported where that of car names other parameters.")
        eigenvalues, vectors = np.linalg.eigh(self.neighbours.deflated())
        alpha = earlier[f"{self.key}_car"] if self.type == "escar" else 1.0
        return (deviates / np.sqrt(1 - alpha * eigenvalues)) @ vectors.T


def _effects(graph: Graph, key: str, kind: str, intercept: str) -> Tensor:
    sd, counts = graph[f"{key}_sdcar"], graph.data(f"{key}_counts")
    centre = graph[intercept] if intercept else pt.zeros(())
    if kind == "escar":
        alpha = graph[f"{key}_car"]
        field, _ = _field(graph, key, sd, alpha, pt.log1p(-alpha * graph.data(f"{key}_eigenvalues")).sum())
        spread = sd / pt.sqrt((1 - alpha) * counts.sum())
        level = gaussian_effects(graph, f"{key}_own", spread[None], centre[None])[0, 0]
        return field - pt.sum(field * counts) / counts.sum() + level
    scale = sd * pt.sqrt(graph[f"{key}_rhocar"] / graph.data(f"{key}_typical_variance")) if kind == "bym2" else sd
    field, spare = _field(graph, key, scale, 1.0, graph.data(f"{key}_log_determinant"))
    field -= field.mean()
    if kind == "esicar":
        return field
    field += scale * _SOFT_ZERO * spare
    if kind == "icar":
        return field
    spread = sd * pt.sqrt(1 - graph[f"{key}_rhocar"])
    return field + gaussian_effects(graph, f"{key}_own", spread[None], field + centre)[0]


def _field(graph: Graph, key: str, scale: Tensor, alpha: Tensor, log_determinant: Tensor) -> tuple[Tensor, Tensor]:
    """A field with the right contrasts, and the standard normal deviate that its level is. See `Neighbours`."""
    first, second, counts = (graph.data(f"{key}_{name}") for name in ("first", "second", "counts"))
    field = gaussian_effects(graph, f"{key}_field", scale / pt.sqrt(counts))[0]
    x = field / scale
    level = pt.sum(x * pt.sqrt(counts) * graph.data(f"{key}_direction"))
    graph.add_density(f"{key}_ties", alpha * (pt.sum(x[first] * x[second]) - level**2 / 2) + log_determinant / 2)
    return field, level
