"""Group-level effects: coefficients that vary by group, indexed rather than coded as columns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from brmslike import limits
from brmslike.design.matrix import Column
from brmslike.design.scope import Scope
from brmslike.errors import listing
from brmslike.formula.algebra import is_group_term
from brmslike.formula.syntax import Node
from brmslike.lazy import Tensor
from brmslike.priors.assignment import Assignment
from brmslike.terms import correlation
from brmslike.terms.centring import add_latent, gaussian_effects
from brmslike.terms.group.absorption import INTERCEPT, Absorption
from brmslike.terms.group.grouping import VaryingTerm, level_label, read_group_term
from brmslike.terms.group.new_levels import draw_new_levels
from brmslike.terms.group.row_sums import row_sums
from brmslike.terms.plan import Block, Graph, Grid, Guess, Plan, Section, Step, Variable, linear_effect
from brmslike.terms.population import Population
from brmslike.terms.predictor import Predictor
from brmslike.terms.special import Claimed, SpecialTerm
from brmslike.terms.term import Request

_FEW_LEVELS = 50  # which leave a standard deviation poorly known


class Member(NamedTuple):
    """One predictor's share of a set of varying coefficients."""

    key: str
    predictor: Predictor
    term: VaryingTerm
    columns: list[Column]
    rows: slice  # among all the set's coefficients

    @property
    def effects_key(self) -> str:
        return f"{self.key}_r"


class GroupEffects(SpecialTerm):
    """Coefficients that vary by one grouping and, if correlated, share a covariance matrix."""

    @classmethod
    def claims(cls, variable: Node) -> bool:
        return is_group_term(variable)

    @classmethod
    def expressions(cls, variable: Node) -> Sequence[Node]:
        return [node for term in read_group_term(variable) for node in term.expressions()]

    @classmethod
    def build(cls, scope: Scope, claimed: Claimed, populations: Mapping[str, Population]) -> list[Self]:
        sets: dict[object, list[tuple[Predictor, VaryingTerm]]] = {}
        for predictor, terms in claimed:
            for term in terms:
                if len(term) > 1:
                    raise term[0].error("a group-level term cannot be part of an interaction.")
                for varying in read_group_term(term[0]):
                    shared = (varying.shared_id, varying.grouping) if varying.shared_id else len(sets)
                    sets.setdefault(shared, []).append((predictor, varying))
        in_order = sorted(sets.values(), key=lambda members: members[0][1].grouping.name)
        built = [cls(scope, f"group{i}", members) for i, members in enumerate(in_order)]
        _refuse_repeats(built)
        # A population-level coefficient is absorbed once, by the grouping with the fewest levels, and handed down
        # from there to a grouping nested in that one.
        free = {key: set(range(INTERCEPT, len(population.columns))) for key, population in populations.items()}
        childless: list[GroupEffects] = []
        for effects in sorted(built, key=lambda effects: len(effects.levels)):
            parent = next((coarser for coarser in reversed(childless) if effects.is_nested_in(coarser)), None)
            effects.absorb(populations, free, parent)
            childless = [other for other in childless if other is not parent] + [effects]
        for effects in built:
            effects.map_absorbed([absorption for other in built for absorption in other.absorptions])
        return built

    def __init__(self, scope: Scope, key: str, terms: Sequence[tuple[Predictor, VaryingTerm]]) -> None:
        self.scope, self.key = scope, key
        self.grouping = terms[0][1].grouping
        self.name, self.levels = self.grouping.name, self.grouping.levels(scope)
        self.members: list[Member] = []
        self.count = 0
        for i, (predictor, term) in enumerate(terms):
            columns = term.code(predictor.scope)[0]
            self.members.append(
                Member(f"{key}_{i}", predictor, term, columns, slice(self.count, self.count + len(columns)))
            )
            self.count += len(columns)
        self.correlated = self.count > 1 and all(term.correlated for _, term in terms)
        if self.correlated and self.count > limits.CORRELATED_EFFECTS:
            raise terms[0][1].node.error(
                f"{self.count} correlated coefficients are past the limit of {limits.CORRELATED_EFFECTS}. Use ||."
            )
        self.coefficients = [(member.predictor, column) for member in self.members for column in member.columns]
        self.sd_slots = [
            predictor.spread_slot("sd", group=self.name, coef=column.name, label=column.label, term=column.term)
            for predictor, column in self.coefficients
        ]
        self.cor_slot = correlation.slot("cor", group=self.name)
        self.slots = [*self.sd_slots, self.cor_slot] if self.correlated else self.sd_slots
        self.absorbed: list[tuple[str, np.ndarray]] = []  # a block's key, and its map to coefficients x levels
        self.absorptions: list[Absorption] = []  # one for each member
        self.ancestors: list[GroupEffects] = []

    @property
    def index(self) -> np.ndarray:
        """Of its first member's rows."""
        return self.training_rows[f"{self.members[0].key}_index"]

    def is_nested_in(self, other: "GroupEffects") -> bool:
        if len({id(member.predictor.scope) for member in (*self.members, *other.members)}) > 1:
            return False
        return len(other.levels) < len(self.levels) and bool((self._parents(other)[self.index] == other.index).all())

    def _parents(self, other: "GroupEffects") -> np.ndarray:
        """For each level, the other grouping's level on one of its rows."""
        parents = np.zeros(len(self.levels), dtype=np.int64)
        parents[self.index] = other.index
        return parents

    def absorb(
        self, populations: Mapping[str, Population], free: dict[str, set[int]], parent: "GroupEffects | None"
    ) -> None:
        self.ancestors = [*parent.ancestors, parent] if parent else []
        for member in self.members:
            population, varying = populations[member.predictor.key], self.training_rows[f"{member.key}_Z"]
            handed = [one.taken for one in parent.absorptions if one.population is population] if parent else []
            absorption = Absorption(population, varying, self.training_rows[f"{member.key}_index"], len(self.levels))
            absorption.take(free[member.predictor.key].union(*handed))
            free[member.predictor.key] -= absorption.taken.keys()
            self.absorptions.append(absorption)

    def map_absorbed(self, everyones: Sequence[Absorption]) -> None:
        for member, absorption in zip(self.members, self.absorptions, strict=True):
            slopes = {
                position for one in everyones if one.population is absorption.population for position in one.slopes
            }
            for block, part in absorption.maps(slopes).items():
                whole = np.zeros((self.count, *part.shape[1:]))
                whole[member.rows] = part
                self.absorbed.append((block, whole.reshape(-1, part.shape[-1])))

    def _inherited(self, number: int, ancestor: "GroupEffects") -> dict[str, np.ndarray]:
        """Where each effect finds the ancestor's effect of the same coefficient, and whether there is one."""
        rows = np.array(
            [ancestor.coefficients.index(one) if one in ancestor.coefficients else -1 for one in self.coefficients]
        )
        places = np.maximum(rows, 0)[:, None] * len(ancestor.levels) + self._parents(ancestor)
        return {
            f"{self.key}_from{number}": places.ravel(),
            f"{self.key}_has{number}": np.repeat(1.0 * (rows >= 0), len(self.levels)),
        }

    def coded(self) -> Sequence[Column]:
        return [column for _, column in self.coefficients]

    def serves(self, resp: str) -> bool:
        return any(member.predictor.resp == resp for member in self.members)

    def uses(self, resp: str) -> Iterator[dict[str, str]]:
        for member in self.members:
            if member.predictor.resp == resp:
                yield from (self.roles(term, "", member.predictor.scope) for term in member.term.varying.terms)
                yield self.roles(self.grouping.columns, "group", member.predictor.scope)

    def rows(self, scope: Scope) -> dict[str, np.ndarray]:
        """Those of the fit: each member has the rows of its own response."""
        rows = {}
        for member in self.members:
            rows[f"{member.key}_Z"] = member.term.code(member.predictor.scope)[1]
            rows[f"{member.key}_index"] = self.grouping.read(member.predictor.scope).with_levels(self.levels).codes
        return rows

    def plan(self, priors: Assignment) -> Plan:
        plan, key, group = Plan(adapt_delta=0.9 if len(self.levels) < _FEW_LEVELS else 0.8), self.key, self.name
        names = [predictor.named(column.name) for predictor, column in self.coefficients]
        labels = [predictor.named(column.label) for predictor, column in self.coefficients]
        guesses = [member.predictor.guess(self.training_rows[f"{member.key}_Z"]) for member in self.members]
        spread = np.concatenate([guess.spread for guess in guesses])
        guess = Guess(spread / 2, spread / 2, any(guess.only_if_flat for guess in guesses))
        sds = Block(f"{key}_sd", [priors[slot] for slot in self.sd_slots], guess)
        plan.add(sds, [f"sd_{group}__{n}" for n in names], Section.GROUPS, [f"sd({x})" for x in labels], group=group)
        if self.correlated:
            plan.extend(
                correlation.plan(key, self.cor_slot, priors, f"cor_{group}", names, labels, Section.GROUPS, group)
            )

        add_latent(plan, key, (self.count, len(self.levels)))
        plan.inputs |= {f"{key}_{i}_map": matrix for i, (_, matrix) in enumerate(self.absorbed)}
        for number, ancestor in enumerate(self.ancestors):
            plan.inputs |= self._inherited(number, ancestor)
        blocks = tuple(block for block, _ in self.absorbed)
        plan.definitions[f"{key}_all"] = Step(
            _effects, (key, blocks, tuple(one.key for one in self.ancestors), self.correlated)
        )
        levels = [".".join(label.replace("\t", " ").split(" ")) for label in self.grouping.labels(self.scope)]
        for member in self.members:
            rows = (member.rows.start, member.rows.stop) if len(self.members) > 1 else (None, None)
            plan.definitions[member.effects_key] = Step(_share, (f"{key}_all", *rows))
            plan.contributions.append((member.predictor.key, Step(row_sums, (member.key,))))
            stem = f"r_{group}__{member.predictor.address.name}" if member.predictor.address.name else f"r_{group}"
            effects = [f"{stem}[{level},{column.name}]" for column in member.columns for level in levels]
            grid = Grid(stem, group, [column.name for column in member.columns], self.grouping.labels(self.scope))
            shape = (len(member.columns), len(levels))
            plan.variables.append(Variable(member.effects_key, effects, shape=shape, grid=grid))
        return plan

    def rows_to_predict(self, scope: Scope, request: Request, draws: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        wanted = None if request.included is None else request.included.get(self.name, frozenset())
        members, rows = [member for member in self.members if member.predictor.resp == request.resp], {}
        is_wanted = wanted is None or any(column.name in wanted for member in members for column in member.columns)
        index = self._index_with_new_levels(scope, request, draws) if is_wanted else np.zeros(scope.size, np.int64)
        for member in members:
            kept = np.array([wanted is None or column.name in wanted for column in member.columns])
            matrix = member.term.code(scope)[1] if kept.any() else np.zeros((scope.size, len(kept)))
            rows |= {f"{member.key}_Z": matrix * kept, f"{member.key}_index": index}
        return rows

    def _index_with_new_levels(self, scope: Scope, request: Request, draws: dict[str, np.ndarray]) -> np.ndarray:
        groups = self.grouping.read(request.groups or scope, allow_unset=bool(request.new_levels))
        known = set(self.levels)
        new = [level for level in groups.used_levels() if level not in known]
        if new and not request.new_levels:
            raise self.grouping.columns[-1].error(
                f"{self.name} has levels that the fit never saw: {listing(map(level_label, new))}. "
                'Pass allow_new_levels=True to draw their effects, or re_formula="NA" to leave the effects out.'
            )
        if new:
            known_effects = np.concatenate([draws[member.effects_key] for member in self.members], axis=1)
            added = draw_new_levels(self.key, self.name, known_effects, new, request, draws)
            for member in self.members:
                draws[member.effects_key] = np.concatenate([known_effects, added], axis=2)[:, member.rows]
        return groups.with_levels([*self.levels, *new]).codes


def _refuse_repeats(built: Sequence[GroupEffects]) -> None:
    seen = set()
    for effects in built:
        for member in effects.members:
            for column in member.columns:
                identity = (frozenset(effects.grouping.columns), member.predictor.key, column.label)
                if identity in seen:
                    raise member.term.node.error(
                        f"{column.label} varies by {effects.name} twice. Start one term with 0 +, or merge them."
                    )
                seen.add(identity)


def _effects(graph: Graph, key: str, absorbed: tuple[str, ...], ancestors: tuple[str, ...], correlated: bool) -> Tensor:
    parts = [
        graph.data(f"{key}_{i}_map")[:, 0] * graph[block]
        if graph[block].ndim == 0
        else linear_effect(graph, f"{key}_{i}_map", block)
        for i, block in enumerate(absorbed)
    ]
    for i, ancestor in enumerate(ancestors):
        parts.append(graph[f"{ancestor}_all"].ravel()[graph.data(f"{key}_from{i}")] * graph.data(f"{key}_has{i}"))
    cholesky = graph[f"{key}_cholesky"] if correlated else None
    return gaussian_effects(graph, key, graph[f"{key}_sd"], sum(parts[1:], parts[0]) if parts else None, cholesky)


def _share(graph: Graph, key: str, start: int | None, stop: int | None) -> Tensor:
    return graph[key][start:stop]
