"""R's way of matching the arguments of a call to a function's parameters."""

from typing import NamedTuple

from brmslike.errors import listing, suggestion
from brmslike.formula.syntax import Call, Node


class Arguments(NamedTuple):
    named: dict[str, Node]  # by the parameter's full name
    dots: list[tuple[str, Node]]  # what is left for `...`, each with its keyword or empty text


def match(call: Call, signature: str, required: int = 0) -> Arguments:
    """By exact name, then by a name's unique beginning, then by position. After `...`, only exact names count.

    `signature` lists the parameters, with spaces between them.
    """
    parameters = signature.split()
    leading = parameters[: parameters.index("...")] if "..." in parameters else parameters
    named: dict[str, Node] = {}

    def bind(parameter: str, node: Node) -> None:
        if parameter in named:
            raise node.error(f"{call.function}() is given {parameter!r} twice.")
        named[parameter] = node

    inexact = []
    for keyword, node in zip(call.keywords, call.arguments, strict=True):
        if keyword in parameters and keyword != "...":
            bind(keyword, node)
        else:
            inexact.append((keyword, node))

    unmatched, open_to_beginnings = [], [name for name in leading if name not in named]
    for keyword, node in inexact:
        candidates = [name for name in open_to_beginnings if keyword and name.startswith(keyword)]
        if len(candidates) > 1:
            raise node.error(f"{keyword!r} could mean any of {listing(candidates)}. Write it out.")
        if candidates:
            bind(candidates[0], node)
        else:
            unmatched.append((keyword, node))

    dots, free = [], [name for name in leading if name not in named]
    for keyword, node in unmatched:
        if free and not keyword:
            bind(free.pop(0), node)
        elif "..." in parameters:
            dots.append((keyword, node))
        elif keyword:
            raise node.error(f"{call.function}() has no argument {keyword!r}.{suggestion(keyword, parameters)}")
        else:
            raise node.error(f"{call.function}() has too many arguments: it takes {', '.join(parameters)}.")
    if missing := [name for name in parameters[:required] if name not in named]:
        raise call.error(f"{call.function}() needs its argument {missing[0]!r}.")
    return Arguments(named, dots)
