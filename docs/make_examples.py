"""Run the manual's examples and rewrite their output: python docs/make_examples.py [page ...]

A page's python blocks run in order, in one namespace and an empty folder. As in a notebook, a block shows what it
prints, its warnings and the value of its last line. That replaces the text block after it. If an image follows, the
value must be a figure, which is saved there. A block may fail only if its text block starts with "BrmslikeError".
"""

import ast
import contextlib
import io
import re
import sys
import tempfile
import textwrap
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from brmslike import BrmslikeError, BrmslikeWarning

FOLDER = Path(__file__).resolve().parent
EXAMPLE = re.compile(
    r"^```python\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<text>.*?)^```\n)?"
    r"(?P<image>\n!\[[^\]]*\]\((?P<file>[^)]+)\)\n)?",
    re.MULTILINE | re.DOTALL,
)
WIDTH = 100
TABLE_STYLE = {"display.width": WIDTH, "display.max_columns": 20, "display.float_format": "{:z.2f}".format}


class Shown(NamedTuple):
    example: re.Match[str]
    text: str
    figure: Figure | None


def run_page(page: Path) -> list[Shown]:
    examples = EXAMPLE.finditer(page.read_text(encoding="utf-8"))
    namespace: dict[str, Any] = {"__name__": "__main__"}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), pd.option_context(TABLE_STYLE):
        return [run_example(page, example, namespace) for example in examples]


def run_example(page: Path, example: re.Match[str], namespace: dict[str, Any]) -> Shown:
    lines_before = example.string.count("\n", 0, example.start("code"))  # so that a traceback points into the page
    tree = ast.parse("\n" * lines_before + example["code"], page)
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else ast.Constant(None)
    should_fail = (example["text"] or "").startswith("BrmslikeError")
    messages, value = [], None
    with contextlib.redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", BrmslikeWarning)
        warnings.filterwarnings("ignore", "DataTree.ds is deprecated")  # xarray's word to Bambi
        try:
            exec(compile(tree, page, "exec"), namespace)
            value = eval(compile(ast.fix_missing_locations(ast.Expression(last)), page, "eval"), namespace)
        except BrmslikeError as error:
            if not should_fail:
                raise
            messages.append(f"BrmslikeError: {error}")
    plt.close("all")
    figure = value if isinstance(value, Figure) else None
    if should_fail and not messages:
        raise AssertionError(f"{page}:{lines_before}: the page shows an error, but the example ran.")
    if example["image"] and figure is None and page.parent == FOLDER:
        raise AssertionError(f"{page}:{lines_before}: the page shows a figure, but the example gave none.")
    messages += [f"{each.category.__name__}: {each.message}" for each in caught]
    lines = [textwrap.fill(line, WIDTH) for message in messages for line in message.splitlines()]
    lines += printed.getvalue().splitlines() + ([] if value is None or figure else repr(value).splitlines())
    return Shown(example, "".join(line.rstrip() + "\n" for line in lines), figure)


def rewrite(page: Path) -> None:
    from make_recipe_pages import png

    text = page.read_text(encoding="utf-8")
    for example, output, figure in reversed(run_page(page)):
        parts = [f"```python\n{example['code']}```\n", output and f"\n```text\n{output}```\n", example["image"] or ""]
        text = text[: example.start()] + "".join(parts) + text[example.end() :]
        if figure and example["image"]:
            (page.parent / example["file"]).write_bytes(png(figure))
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    plt.switch_backend("Agg")
    for page in [FOLDER.parent / "README.md", *sorted(FOLDER.glob("*.md"))]:
        if not sys.argv[1:] or page.stem in [Path(name).stem for name in sys.argv[1:]]:
            print(page.name, flush=True)
            rewrite(page)
