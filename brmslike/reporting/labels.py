"""Names as a reader wants them, and as text that no format takes for markup."""

import re
import unicodedata

from brmslike.design.matrix import Column
from brmslike.errors import BrmslikeError
from brmslike.formula.parser import parse
from brmslike.formula.syntax import Name, Node, is_call, is_chain

GREEK = re.compile(
    r"alpha|beta|gamma|delta|epsilon|zeta|eta|theta|iota|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau|phi|chi|psi|omega"
)
_CAPITALS = (
    "gamma",
    "delta",
    "theta",
    "lambda",
    "xi",
    "pi",
    "sigma",
    "phi",
    "psi",
    "omega",
)  # that are not Latin's too


def _greek_letter(name: str, case: str) -> str:
    return unicodedata.lookup(f"GREEK {case} LETTER {name.replace('lambda', 'lamda')}")


# What LaTeX's text mode would misread or lack, as mathematics. That way it also shows in a notebook.
_AS_MATHEMATICS = {
    **{mark: "\\" + mark for mark in "_%&#${}"},
    **{mark: mark for mark in "<>|"},
    "\\": r"\backslash",
    "~": r"\sim",
    "^": r"\wedge",
    "×": r"\times",
    "−": "-",
    "²": "{}^2",
    "≤": r"\le",
    "≥": r"\ge",
    **{_greek_letter(name, "SMALL"): "\\" + name for name in GREEK.pattern.split("|")},
    **{_greek_letter(name, "CAPITAL"): "\\" + name.title() for name in _CAPITALS},
}
_SPECIAL = re.compile(f"([{re.escape(''.join(_AS_MATHEMATICS))}])")
_IN_TEXT = {mark: "\\" + mark for mark in "_%&#${}"} | {"^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}


def one_line(text: object) -> str:
    return "".join(" " if unicodedata.category(mark) in ("Cc", "Zl", "Zp") else mark for mark in str(text))


def latex_text(text: str) -> str:
    escaped = _SPECIAL.sub(lambda found: _IN_TEXT.get(found[0], f"${{{_AS_MATHEMATICS[found[0]]}}}$"), one_line(text))
    escaped = re.sub(r"-(?=-)", "-{}", escaped).replace("`", r"\textasciigrave{}")
    return "{}" + escaped if escaped.lstrip().startswith(("[", "*")) else escaped  # which a \\ before it would take


def math_text(text: object) -> str:
    """Upright text, as one group, for use within mathematics."""
    parts = [part for part in _SPECIAL.split(one_line(text)) if part]
    written = [f"{{{_AS_MATHEMATICS[part]}}}" if part in _AS_MATHEMATICS else rf"\text{{{part}}}" for part in parts]
    return written[0] if len(written) == 1 else f"{{{''.join(written)}}}"


def markdown_text(text: str) -> str:
    escaped = re.sub(r"([\\`*_|$~^@#]|\](?=[(\[{]))", r"\\\1", one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;")


def factors_of(column: Column) -> list[str]:
    """Those whose product the column is, with each level apart from its variable: `f[b]` and `x` for fb:x."""
    try:
        term = parse(column.term)
    except BrmslikeError:
        return [column.label]
    stems = list(map(_stem, term.children if is_chain(term, ":") else [term]))
    if not (found := re.fullmatch(":".join(re.escape(stem) + "(.*?)" for stem in stems), column.label, re.DOTALL)):
        return [column.label]
    pairs = zip(stems, found.groups(), strict=True)
    return [stem + level if re.fullmatch(r"(\[\d+\])?", level) else f"{stem}[{level}]" for stem, level in pairs]


def _stem(node: Node) -> str:
    node = node.children[0] if is_call(node, "index", "indicator") else node
    return node.name if isinstance(node, Name) else str(node)
