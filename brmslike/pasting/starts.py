"""Starting values, which brms takes under the names of its Stan code."""

import warnings
from typing import Any

from brmslike.design.frame import Extras
from brmslike.design.table import as_table
from brmslike.errors import listing, warn
from brmslike.priors.prior import as_priors
from brmslike.specification.call import ModelCall, as_extras
from brmslike.specification.specification import Specification


def usable_starts(arguments: dict[str, Any]) -> Any:
    """Of the `init` among these arguments of `fit`, the single numbers whose parameters are sampled here too.

    The rest are left out with a warning. They do not change the model, and Stan too passes over names that it lacks.
    """
    init = arguments["init"]
    chains = [init] if isinstance(init, dict) else init
    if not (isinstance(chains, list) and all(isinstance(values, dict) for values in chains)):
        return init
    sampled = _sampled_names(arguments)
    kept: list[dict[str, float]] = [{} for _ in chains]
    left_out = []
    for own, values in zip(kept, chains, strict=True):
        for name, value in values.items():
            ours = name if name in sampled else f"{name}_Intercept"  # Stan's b_k, for the formula k ~ 1
            if ours in sampled and isinstance(value, float):
                own[ours] = value
            else:
                left_out.append(name)
    if left_out:
        warn(f"the starting values of {listing(dict.fromkeys(left_out))} are for Stan's code, and are not used.")
    return None if not any(kept) else kept[0] if isinstance(init, dict) else kept


def _sampled_names(arguments: dict[str, Any]) -> set[str]:
    extras = as_extras(**{name: arguments[name] for name in Extras._fields if name in arguments})
    family, priors = arguments.get("family", "gaussian"), as_priors(arguments.get("prior"))
    data = arguments.get("data")
    with warnings.catch_warnings(action="ignore"):  # the fit gives them
        call = ModelCall(arguments["formula"], family, arguments.get("link"), priors, extras=extras)
        spec = Specification(call, as_table(data[0] if isinstance(data, list) and data else data))
    blocks = {block.key: block for block in spec.plan.blocks}
    return {
        name
        for variable in spec.variables
        if variable.key in blocks
        for name, prior in zip(variable.names, blocks[variable.key].priors, strict=False)
        if prior.name != "constant"
    }
