"""Families, which brmslike takes as their R call in text."""

from dataclasses import replace
from typing import Any

from brmslike.families import find_family
from brmslike.formula.parser import parse
from brmslike.formula.syntax import Call, Node, Text
from brmslike.pasting.values import FamilyCall, RList, is_na, is_vector
from brmslike.pasting.workspace import Workspace, blaming, plain_text


def family_call(space: Workspace, call: Call) -> FamilyCall:
    """With what the script has assigned in place of its names. A bare name of a link stays, as in `poisson(log)`."""
    arguments = []
    for keyword, node in zip(call.keywords, call.arguments, strict=True):
        if call.function == "mixture" and not keyword:
            component = as_family(node, space.value(node))
            if not isinstance(component, str):
                raise node.error("in pasted code, a mixture takes only brms's own families.")
            arguments.append(parse(component))
        else:
            arguments.append(space.filled_in(node))
    return FamilyCall(plain_text(replace(call, arguments=tuple(arguments), package="")))


def as_family(node: Node, value: Any) -> Any:
    """What `fit` takes for one family."""
    if isinstance(value, RList) and all(isinstance(item, str) for item in value.items):
        value = value.items  # c("binomial", link = "probit")
    if isinstance(value, FamilyCall):
        value = value.text
    elif isinstance(value, tuple) and len(value) == 2 and all(isinstance(x, str) or is_na(x) for x in value):
        words = tuple(Text(word) for word in value if not is_na(word))
        value = str(Call("brmsfamily", words, ("",) * len(words)))
    elif not isinstance(value, str) and (value is None or is_vector(value) or isinstance(value, RList)):
        raise node.error('expected a family, such as poisson() or c("binomial", "probit").')
    with blaming(node):
        find_family(value)
    return value
