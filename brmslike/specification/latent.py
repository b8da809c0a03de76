"""The true values behind me() and mi(). All the formulas of a model share them."""

from collections import defaultdict
from collections.abc import Sequence

from brmslike.formula.syntax import Call, Name
from brmslike.specification.outcome import Outcome
from brmslike.terms.imputation import Imputation
from brmslike.terms.measurement_error import MeasurementError, me_arguments
from brmslike.terms.predictor import Predictor
from brmslike.terms.products import Products
from brmslike.terms.term import ModelTerm


def latent_terms(outcomes: Sequence[Outcome], terms: Sequence[ModelTerm], *, mecor: bool) -> list[ModelTerm]:
    """Also tells each term that holds such a call where the graph has its values."""
    holders = [term for term in terms if isinstance(term, Products)]
    calls = list(dict.fromkeys(call for holder in holders for call in holder.latent_calls))
    if calls and any(outcome.subset for outcome in outcomes):
        raise calls[0].error(f"{calls[0].function}() as a predictor is not supported beside subset().")

    def users(own: Sequence[Call]) -> list[Predictor]:
        return [holder.predictor for holder in holders if set(own) & set(holder.latent_calls)]

    found: list[ModelTerm] = []
    keys: dict[Call, str] = {}
    by_group = defaultdict(list)
    for call in (call for call in calls if call.function == "me"):
        by_group[me_arguments(call).get("gr")].append(call)
    for number, own in enumerate(by_group.values(), start=1):
        found.append(measured := MeasurementError(number, own, users(own), correlated=mecor))
        keys |= measured.keys

    columns = {call: _imputed_column(call) for call in calls if call.function == "mi"}
    for outcome in (outcome for outcome in outcomes if "mi" in outcome.response.additions):
        own, response = (
            [call for call, column in columns.items() if column == outcome.formula.response],
            outcome.response,
        )
        if own:
            response.require_observed()
        if any(user.resp == outcome.resp for user in users(own)):
            raise own[0].error("a response cannot predict itself.")
        if response.is_observed:
            mean, error = outcome.parameters.means[0], response.additions["mi"].get("sdy")
            found.append(imputed := Imputation(mean, outcome.prefix, error, response.training_rows, users(own)))
            keys |= dict.fromkeys(own, imputed.complete_key)
    if lacking := [call for call in calls if call not in keys]:
        column = columns[lacking[0]]
        raise lacking[0].error(f'{column} needs a model of its own. Add one, as with + bf("{column} | mi() ~ 1").')
    for holder in holders:
        holder.compile(keys)
    return found


def _imputed_column(call: Call) -> Name:
    arguments = call.bind("x", "idx", required=1)
    if "idx" in arguments:
        raise arguments["idx"].error("mi(idx = ) is not supported.")
    if not isinstance(arguments["x"], Name):
        raise arguments["x"].error("mi() takes a column as it is. Transform outside it, as in log(mi(x)).")
    return arguments["x"]
