"""The distribution of a set of varying coefficients over the levels: its parameters, and the effects in the graph.

As in brms, with z standard normal, s a level's stratum, C the coefficients' Cholesky factor, L that of the known
covariance and m the Student-t multipliers, level j has the effects

    m[j] * sum over i of L[j, i] * sd[s(i)] * (C[s(i)] @ z[i])    if the coefficients are correlated
    m[j] * sd[s(j)] * sum over i of L[j, i] * z[i]                if not

The two differ only where levels of different strata are related.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from brmslike import limits
from brmslike.design.scope import Scope
from brmslike.lazy import Tensor, pt
from brmslike.priors.assignment import Assignment
from brmslike.terms import correlation
from brmslike.terms.centring import add_latent, gaussian_effects
from brmslike.terms.group import student
from brmslike.terms.group.covariance import KnownCovariance
from brmslike.terms.group.member import Member
from brmslike.terms.group.strata import Strata
from brmslike.terms.plan import Block, Graph, Guess, Plan, Section, Step

_FEW_LEVELS = 50  # which leave a standard deviation poorly known


class _Form(NamedTuple):
    """What the graph needs to know."""

    key: str
    correlations: tuple[str, ...]  # a key for each stratum; none if the coefficients are uncorrelated
    tails: str  # the key of the Student-t multipliers, if any
    has_cov: bool
    scales_last: bool  # the strata's standard deviations apply after the known covariance


class Distribution:
    """`tails_key` is that of the first Student-t set of this grouping, which holds the parameters for them all."""

    def __init__(self, scope: Scope, key: str, members: Sequence[Member], tails_key: str) -> None:
        first = members[0].term
        options, grouping = first.options, first.grouping
        self.key, self.members, self.group = key, members, grouping.name
        self.tails_key = tails_key if options.is_student else ""
        self.coefficients = [(member.predictor, column) for member in members for column in member.columns]
        self.shape = count, levels = len(self.coefficients), len(members[0].levels)
        self.correlated = count > 1 and all(member.term.options.correlated for member in members)
        if self.correlated and count > limits.CORRELATED_EFFECTS:
            raise first.node.error(
                f"{count} correlated coefficients are past the limit of {limits.CORRELATED_EFFECTS}. Use ||."
            )
        self.strata = Strata(scope, grouping, options.by) if options.by else None
        self.covariance = None
        if options.cov:
            sizes = np.bincount(np.concatenate(members[0].training_indices), minlength=levels)
            needs_cholesky = self.strata and self.correlated
            self.covariance = KnownCovariance(
                scope, options.cov, grouping.labels(scope), None if needs_cholesky else sizes
            )
        self.stratum_keys = [f"{key}_by{i}" for i in range(len(self.strata.levels))] if self.strata else [key]

        self.sd_slots = [
            predictor.spread_slot("sd", group=self.group, coef=column.name, label=column.label, term=column.term)
            for predictor, column in self.coefficients
        ]
        self.cor_slot = correlation.slot("cor", group=self.group)
        self.slots = [*self.sd_slots, self.cor_slot] if self.correlated else [*self.sd_slots]
        if self.tails_key == key:
            self.slots.append(student.slot(self.group))

    def plan(self, priors: Assignment, mean: Step | None) -> Plan:
        """Defines `{key}_all`. `mean` gives the population values that the sampler moves the effects with."""
        key, levels = self.key, self.shape[1]
        smallest = np.bincount(self.strata.of_groups).min() if self.strata else levels
        plan = Plan(adapt_delta=0.9 if smallest < _FEW_LEVELS else 0.8)
        self._add_spreads(plan, priors)
        if self.tails_key == key:
            plan.extend(student.plan(key, self.group, levels, priors))
        form = _Form(
            key,
            tuple(self.stratum_keys) if self.correlated else (),
            f"{self.tails_key}_multipliers" if self.tails_key else "",
            has_cov=bool(self.covariance),
            scales_last=bool(self.covariance and self.strata and not self.correlated),
        )
        self._add_latent(plan, form)
        plan.definitions[f"{key}_all"] = Step(_effects, (form, mean))
        return plan

    def _add_spreads(self, plan: Plan, priors: Assignment) -> None:
        """The standard deviations and the correlations, stratum after stratum."""
        group, suffixes = self.group, [f":{name}" for name in self.strata.names] if self.strata else [""]
        names = [[predictor.named(c.name) + suffix for predictor, c in self.coefficients] for suffix in suffixes]
        labels = [[predictor.named(c.label) + suffix for predictor, c in self.coefficients] for suffix in suffixes]
        plan.add(
            Block(f"{self.key}_sd", [priors[slot] for slot in self.sd_slots] * len(suffixes), self._guess()),
            [f"sd_{group}__{name}" for own in names for name in own],
            Section.GROUPS,
            [f"sd({label})" for own in labels for label in own],
            group=group,
        )
        if self.correlated:
            for i, key in enumerate(self.stratum_keys):
                stem = f"cor_{group}"
                plan.extend(
                    correlation.plan(key, self.cor_slot, priors, stem, names[i], labels[i], Section.GROUPS, group)
                )

    def _guess(self) -> Guess:
        guesses = [member.predictor.guess(np.sum(member.training_matrices, axis=0)) for member in self.members]
        spread = np.tile(np.concatenate([guess.spread for guess in guesses]), len(self.stratum_keys))
        if self.covariance:
            spread /= np.linalg.norm(self.covariance.cholesky) / np.sqrt(self.shape[1])
        return Guess(spread / 2, spread / 2, any(guess.only_if_flat for guess in guesses))

    def _add_latent(self, plan: Plan, form: _Form) -> None:
        key, (count, levels) = self.key, self.shape
        places = np.indices(self.shape)[0] + (count * self.strata.of_groups if self.strata else 0)
        sd_of = places
        if form.scales_last:
            sd_of = np.indices(self.shape)[0]
            plan.inputs[f"{key}_strata"] = np.arange(count * len(self.stratum_keys)).reshape(-1, count)
        elif form.tails and not form.has_cov:
            sd_of = np.arange(count * levels).reshape(self.shape)
        add_latent(plan, key, self.shape, sd_of, cholesky_row_of=places)
        if sd_of is not places:
            plan.inputs[f"{key}_sd_places"] = places
        if self.covariance:
            plan.inputs[f"{key}_root"] = np.ascontiguousarray(self.covariance.root.T)


def _effects(graph: Graph, form: _Form, mean: Step | None) -> Tensor:
    key, sds = form.key, graph[f"{form.key}_sd"]
    factors = [graph[f"{stratum}_cholesky"] for stratum in form.correlations]
    cholesky = pt.concatenate(factors) if len(factors) > 1 else next(iter(factors), None)
    scales = sds
    if form.scales_last:  # the components get the strata's mean, which each level then trades for its own
        scales = pt.mean(sds[graph.data(f"{key}_strata")], axis=0)
    elif form.tails and not form.has_cov:
        scales = (sds[graph.data(f"{key}_sd_places")] * graph[form.tails]).ravel()
    effects = gaussian_effects(graph, key, scales, mean(graph) if mean else None, cholesky)
    if not form.has_cov:
        return effects
    effects = pt.dot(effects, graph.data(f"{key}_root"))
    if form.scales_last:
        effects = effects * sds[graph.data(f"{key}_sd_places")] / scales[:, None]
    return effects * graph[form.tails] if form.tails else effects
