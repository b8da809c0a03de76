"""The arguments of brm() and brm_multiple(), as those of `fit` and `fit_multiple`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from brmslike.errors import suggestion
from brmslike.formula.formula import Formula
from brmslike.formula.syntax import Call, Node, is_call
from brmslike.pasting.base import table_of
from brmslike.pasting.families import as_family
from brmslike.pasting.formulas import as_formula, for_each_response, with_constants
from brmslike.pasting.matching import match
from brmslike.pasting.values import (
    Language,
    PriorSet,
    RList,
    column_names,
    from_python,
    is_na,
    is_table,
    is_vector,
    to_python,
)
from brmslike.pasting.workspace import Workspace, blaming

SIGNATURES = {
    "brm": """formula data family prior autocor data2 cov_ranef sample_prior sparse knots drop_unused_levels stanvars
        stan_funs fit save_pars save_ranef save_mevars save_all_pars init inits chains iter warmup thin cores threads
        opencl normalize control algorithm backend future silent seed save_model stan_model_args file file_compress
        file_refit empty rename ...""",
    "brm_multiple": """formula data family prior data2 autocor cov_ranef sample_prior sparse knots stanvars stan_funs
        silent recompile combine fit algorithm seed file file_compress file_refit ...""",
}
# These say how R or Stan does the work. They are not even evaluated, so `threads = threading(2)` passes.
_WITHOUT_EFFECT = (
    *("sparse", "save_pars", "save_ranef", "save_mevars", "save_all_pars", "save_warmup", "save_model", "rename"),
    *("cores", "parallel_chains", "threads", "opencl", "future", "backend", "normalize", "recompile"),
    *("silent", "refresh", "verbose", "open_progress", "show_messages", "show_exceptions"),
    *("stan_model_args", "file_compress", "output_dir", "sig_figs"),
)
_TUNING = (  # of Stan's own sampler
    *("stepsize", "step_size", "stepsize_jitter", "metric", "adapt_engaged", "adapt_gamma", "adapt_kappa"),
    *("adapt_t0", "adapt_init_buffer", "adapt_term_buffer", "adapt_window"),
)
_CONTROLS = ("adapt_delta", "max_treedepth")
_PLAIN = ("sample_prior", "knots", "drop_unused_levels", "data2", "chains", "iter", "warmup", "thin", "seed")
_READ = ("formula", "data", "family", "prior", "autocor", "init", "inits", "init_r", "control", "algorithm", "file")
_NO_STAN = "brmslike does not use Stan, and so takes no Stan code"
_ONLY_AT_DEFAULT = {
    "stanvars": (None, _NO_STAN),
    "stan_funs": (None, _NO_STAN),
    "cov_ranef": (None, "write (1 | gr(g, cov = A)), with A in data2"),
    "fit": (None, "call the update() method of the earlier fit"),
    "empty": (False, "get_prior() shows a model without fitting it"),
    "combine": (True, "fit_many() returns the fits one by one"),
}


def read_call(space: Workspace, call: Call, overridden: Collection[str]) -> dict[str, Any]:
    """What is `overridden` is not read, so that a keyword of from_r can stand in for code that would be refused."""
    given = _given(space, call)
    if "inits" in given:
        given.setdefault("init", given.pop("inits"))
    given = {name: node for name, node in given.items() if name not in overridden}
    if "formula" not in given or not (given.keys() | set(overridden)) & {"data"}:
        raise call.error(f"{call.function}() needs a formula and data.")
    values = {name: space.value(node) for name, node in given.items()}
    if is_table(values["formula"]) and "data" in given:  # d |> brm(y ~ x)
        given["formula"], given["data"] = given["data"], given["formula"]
        values["formula"], values["data"] = values["data"], values["formula"]
    values = {name: value for name, value in values.items() if not _is_nothing(value)}
    if call.function == "brm_multiple" and "file" in values:
        raise given["file"].error("brm_multiple(file=) is not supported. Pass file=None, and save() the fit.")
    if call.function == "brm_multiple" and "data2" in values:
        values["data2"] = _shared_data2(given["data2"], values["data2"])

    found = {name: to_python(given[name], values[name]) for name in (*_PLAIN, "file_refit") if name in values}
    if "data" in values:
        read = _tables if call.function == "brm_multiple" else _table
        with blaming(given["data"]):
            found["data"] = read(given["data"], values["data"])
    found["formula"] = _formula(given, values)
    if "family" in values:
        found["family"] = _families(given["family"], values["family"])
    if "prior" in values:
        if not isinstance(values["prior"], PriorSet):
            raise given["prior"].error("prior takes what prior() or set_prior() makes, joined with c() or +.")
        found["prior"] = list(values["prior"].priors)
    if "file" in values:  # the fit is in another format, so it must not take the place of R's file
        found["file"] = space.option(given, "file", str).removesuffix(".rds")
    return found | _sampler_settings(space, given, values)


def _is_nothing(value: Any) -> bool:
    return value is None or is_na(value) or (isinstance(value, RList) and not value.items)


def _given(space: Workspace, call: Call) -> dict[str, Node]:
    given, dots = match(call, SIGNATURES[call.function])
    known = [*_READ, *_PLAIN, *_CONTROLS, "file_refit", *_WITHOUT_EFFECT, *_ONLY_AT_DEFAULT]
    for keyword, node in dots:
        if keyword not in known:
            offer = suggestion(keyword, known[: -len(_ONLY_AT_DEFAULT)])
            raise node.error(f"the argument {keyword!r} of {call.function}() is not supported.{offer}")
        if given.setdefault(keyword, node) is not node:
            raise node.error(f"{call.function}() is given {keyword!r} twice.")
    for name, (default, advice) in _ONLY_AT_DEFAULT.items():
        if name in given:
            node = given.pop(name)
            if str(node) not in ("NULL", "NA") and (default is None or space.value(node) is not default):
                raise node.error(f"{name}= is not supported: {advice}.")
    return {name: node for name, node in given.items() if name not in _WITHOUT_EFFECT}


def _table(node: Node, value: Any) -> Any:
    if not (isinstance(value, RList) or is_table(value)):
        raise node.error("the data must be a table from objects, or a list of columns.")
    return table_of(node, value)


def _tables(node: Node, value: Any) -> list[Any]:
    if not isinstance(value, RList):
        raise node.error("brm_multiple() takes a list of tables.")
    return [_table(node, item) for item in value.items]


def _shared_data2(node: Node, value: Any) -> Any:
    """brm_multiple() takes a list with the data2 of each table."""
    lists = value.items if isinstance(value, RList) else ()
    if not lists or not all(isinstance(one, RList) for one in lists):
        raise node.error("brm_multiple() takes a list for each table, as in data2 = list(list(A = A), list(A = A)).")
    if len({(one.names, tuple(x if is_vector(x) else id(x) for x in one.items)) for one in lists}) > 1:
        raise node.error("a data2 that differs between the tables is not supported.")
    return lists[0]


def _formula(given: dict[str, Node], values: dict[str, Any]) -> Formula:
    model = as_formula(given["formula"], values.get("formula"))
    if "autocor" not in values:
        return model
    if not isinstance(autocor := values["autocor"], Language):
        raise given["autocor"].error("autocor takes a formula, such as ~ ar(time, id).")
    with blaming(given["autocor"]):
        return for_each_response(model, lambda part: replace(part, autocor=part.autocor or autocor.text))


def _families(node: Node, value: Any) -> Any:
    if isinstance(value, RList) and not (is_call(node, "c") and all(isinstance(x, str) for x in value.items)):
        return [as_family(node, item) for item in value.items]
    return as_family(node, value)


def _sampler_settings(space: Workspace, given: dict[str, Node], values: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    control = to_python(given["control"], values["control"]) if "control" in values else {}
    if not isinstance(control, Mapping):
        raise given["control"].error("control takes a list, such as list(adapt_delta = 0.95).")
    control = {name: value for name, value in control.items() if name not in _TUNING}
    if control := control | {name: values[name] for name in _CONTROLS if name in values}:
        found["control"] = control
    if "init" in values and not (isinstance(values["init"], str) and values["init"] == "random"):
        found["init"] = to_python(given["init"], values["init"])
    elif "init_r" in values:
        found["init"] = space.option(given, "init_r", float)
    if (algorithm := space.option(given, "algorithm", str, "sampling")) != "sampling":
        found["algorithm"] = algorithm
    return found


def with_script_constants(space: Workspace, arguments: dict[str, Any]) -> dict[str, Any]:
    """With the numbers that the formula names written into it. As in brms, they may also come in data2."""
    data, data2 = arguments.get("data"), arguments.get("data2")
    taken = column_names(data[0] if isinstance(data, list | tuple) and data else data)
    if isinstance(data2, Mapping):
        values = {name: from_python(value) for name, value in data2.items()}
        constants = {name: x for name, x in values.items() if is_vector(x) or getattr(x, "ndim", 2) == 1}
        space.names |= constants
        arguments = arguments | {"data2": {name: value for name, value in data2.items() if name not in constants}}
        taken += arguments["data2"]
    return arguments | {"formula": with_constants(space, arguments["formula"], taken)}
