"""brms's way of spelling names."""

from collections.abc import Iterable

_SPELLING = str.maketrans(
    {"+": "P", "-": "M", "*": "MU", "/": "D", "^": "E", "=": "EQ", "$": "USD", **dict.fromkeys(" ()[],\"'?`")}
)


def brms_name(label: str) -> str:
    """`I(x^2)` becomes `IxE2`."""
    return label.translate(_SPELLING)


def made_distinct(names: Iterable[str], mark: str = "__") -> list[str]:
    """Number the repeats: a, a becomes a, a__1."""
    names = list(names)
    taken, distinct = set(names), []
    last_number: dict[str, int] = {}
    for name in names:
        candidate = name
        if name in last_number:
            while candidate in taken:
                last_number[name] += 1
                candidate = f"{name}{mark}{last_number[name]}"
            taken.add(candidate)
        last_number.setdefault(name, 0)
        distinct.append(candidate)
    return distinct
