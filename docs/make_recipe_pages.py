"""Run the recipes on the real tables and write their pages: python docs/make_recipe_pages.py [chapter ...]"""

import argparse
import ast
import inspect
import io
import re
import sys
import time
import warnings
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from brmslike.recipes.__main__ import figure_file
from brmslike.recipes.registry import CHAPTERS, Printed, Result, find, names, rounded, run

FOLDER = Path(__file__).parent / "recipes"
PAGES = {
    "chapter7": ("chapter-7", "Chapter 7: entropy, overfitting and model comparison"),
    "chapter8": ("chapter-8", "Chapter 8: interactions"),
    "chapter8_text": ("chapter-8-text", "Chapter 8, section by section"),
    "chapter9": ("chapter-9", "Chapter 9: Markov chain Monte Carlo"),
    "homework": ("homework", "Homework: foxes, cherry trees and dinosaurs"),
}
# General tools, which the index describes. Their code is not part of any one analysis.
NOT_SHOWN = ("brmslike.recipes.registry", "brmslike.recipes.dags")
DPI, COLOURS = 130, 256


# Source code


@cache
def top_level(module: str) -> tuple[dict[str, tuple[ast.stmt, str]], dict[str, tuple[str, str]]]:
    """A module's definitions with their text, and the names that it takes from other recipe modules."""
    source = inspect.getsource(import_module(module))
    lines = source.splitlines()
    defined: dict[str, tuple[ast.stmt, str]] = {}
    imported: dict[str, tuple[str, str]] = {}
    for node in ast.parse(source).body:
        if isinstance(node, ast.ImportFrom):
            if (origin := node.module or "").startswith("brmslike.recipes.") and origin not in NOT_SHOWN:
                imported |= {alias.asname or alias.name: (origin, alias.name) for alias in node.names}
            continue
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            bound = [node.name]
            # The page gives the question, so the decorator would only repeat it.
            node.decorator_list = [each for each in node.decorator_list if not ast.unparse(each).startswith("recipe(")]
            start = min(each.lineno for each in [node, *node.decorator_list]) - 1
        else:
            bound = [each.id for each in ast.walk(node) if isinstance(each, ast.Name) and type(each.ctx) is ast.Store]
            start = node.lineno - 1
        while start and lines[start - 1].startswith("#"):
            start -= 1
        defined |= dict.fromkeys(bound, (node, "\n".join(lines[start : node.end_lineno])))
    return defined, imported


def definitions(module: str, name: str, shown: set[ast.stmt]) -> Iterator[str]:
    """A definition after all that it needs, leaving out what the page has shown already."""
    defined, imported = top_level(module)
    if name in imported:
        yield from definitions(*imported[name], shown)
    elif name in defined and defined[name][0] not in shown:
        node, text = defined[name]
        shown.add(node)
        used = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
        local = {each.id for each in used if type(each.ctx) is ast.Store}
        local |= {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
        for each in sorted(used, key=lambda each: (each.lineno, each.col_offset)):
            if each.id not in local:
                yield from definitions(module, each.id, shown)
        yield text


def source_code(name: str, shown: set[ast.stmt]) -> str:
    function = find(name).function
    parts = list(definitions(function.__module__, function.__name__, shown))
    constants = [part for part in parts if not re.search(r"^(def|class) ", part, re.MULTILINE)]
    blocks = ["\n".join(constants), *(part for part in parts if part not in constants)]
    return "```python\n" + "\n\n\n".join(filter(None, blocks)) + "\n```"


# Markdown


def escaped(text: object) -> str:
    """Text that GitHub and MkDocs both show as it is, apart from `code`."""
    parts = re.split(r"(`[^`]*`)", str(text))
    for position in range(0, len(parts), 2):
        plain = parts[position].replace("&", "&amp;").replace("<", "&lt;")
        plain = re.sub(r"[\\*\[\]]|(?<!\w)_|_(?!\w)", r"\\\g<0>", plain)
        parts[position] = re.sub(r"~(?=\S)", "&#126;", plain)
    return "".join(parts)


def prose(text: str) -> str:
    """Line breaks are kept, and a list gets the blank line before it that MkDocs needs."""
    text = re.sub(r"^(?!- |\d+\. )(.+)\n(?=- |\d+\. )", r"\1\n\n", escaped(text), flags=re.MULTILINE)
    return re.sub(r"(?<=\S)\n(?!\n|- |\d+\. )", "<br>\n", text)


def sentence(title: str) -> str:
    """A title with a capital, unless it opens with a name from the code."""
    return escaped(title[0].upper() + title[1:] if re.match(r"[a-z]{2,}(?![\w(\[])", title) else title)


def pipe_table(header: list[str], rows: list[list[str]], numeric: list[bool]) -> str:
    lines = [header, ["--:" if right else ":--" for right in numeric], *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "&#124;") for cell in line) + " |" for line in lines)


def frame_table(frame: pd.DataFrame) -> str:
    index = frame.index
    has_labels = not (pd.api.types.is_integer_dtype(index) and index.name is None)
    levels = list(range(index.nlevels)) if has_labels else []
    header = [index.names[level] or "" for level in levels]
    header += [" ".join(map(str, name)) if isinstance(name, tuple) else name for name in frame.columns]
    rows = [
        [*(index.get_level_values(level)[position] for level in levels), *values]
        for position, values in enumerate(rounded(frame).to_numpy())
    ]
    numeric = [False] * len(levels) + [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
    cells = [[escaped(cell).replace("\n", " ") for cell in row] for row in [header, *rows]]
    return pipe_table(cells[0], cells[1:], numeric)


def printed_table(printed: list[Printed]) -> str:
    rows = []
    for each in printed:
        text = f"{each.text:z,.10f}".rstrip("0").rstrip(".")
        allowance = f"{each.tolerance or 0:.2g}"
        decimals = max(len(text.partition(".")[2]), len(allowance.partition(".")[2]), int(abs(each.ours) < 1000))
        verdict = "need not agree" if each.tolerance is None else f"± {each.tolerance:.3g}"
        verdict += "" if each.agrees else ", **missed**"
        rows.append([escaped(each.what), text, f"{each.ours:z,.{decimals}f}", verdict])
    return pipe_table(["Quantity", "Text", "Ours", "Tolerance"], rows, [False, True, True, True])


def png(figure: Figure) -> bytes:
    """A palette PNG, about a third of the size of a full-colour one."""
    full, small = io.BytesIO(), io.BytesIO()
    figure.savefig(full, format="png", dpi=DPI)
    image = Image.open(full).convert("RGB")
    image.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=1).save(small, "png", optimize=True)
    return small.getvalue()


def section(result: Result, code: str, figures: str) -> str:
    parts = [f"## {result.name}", f"**{escaped(result.question)}**"]
    if result.tables or result.figures or result.printed:
        parts.append(code)
    for title, frame in result.tables.items():
        parts += [f"*{sentence(title)}*", frame_table(frame)]
    for title in result.figures:
        parts += [f"*{sentence(title)}*", f"![{sentence(title)}]({figures}/{figure_file(result.name, title)})"]
    answer = prose(result.answer)
    parts.append("**Answer.**" + ("\n\n" if re.match(r"- |\d+\. ", answer) else " ") + answer)
    if result.printed:
        parts += ["*Beside the source text*", printed_table(result.printed)]
    return "\n\n".join(parts)


# Pages


def run_and_report(name: str) -> Result:
    start = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        result = run(name)
    print(f"{name:<6}{time.perf_counter() - start:6.1f} s", flush=True)
    for message in dict.fromkeys(f"{each.category.__name__}: {each.message}" for each in caught):
        print("    " + message.replace("\n", "\n    "))
    for each in result.printed:
        if not each.agrees:
            print(f"    Missed: {each}")
    return result


def write_page(chapter: str) -> None:
    """Nothing is written until every recipe has run."""
    page, title = PAGES[chapter]
    links = " · ".join(f"[{name}](#{name.lower().replace('.', '')})" for name in names(chapter))
    parts = [
        f"<!-- Written by docs/make_recipe_pages.py from recipes/{chapter}.py. Edit those, not this page. -->",
        f"# {title}",
        f"These are the recipes of `brmslike.recipes.{chapter}`. Helpers and constants appear where they are first "
        "used. The [overview](index.md) says how to run a recipe and how to read the comparisons with the source text.",
        links,
    ]
    shown: set[ast.stmt] = set()
    images: dict[str, bytes] = {}
    for name in names(chapter):
        result = run_and_report(name)
        images |= {figure_file(name, title): png(figure) for title, figure in result.figures.items()}
        parts.append(section(result, source_code(name, shown), f"figures/{page}"))
    folder = FOLDER / "figures" / page
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("*.png"):
        old.unlink()
    for file, image in images.items():
        (folder / file).write_bytes(image)
    (FOLDER / f"{page}.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    print(f"Wrote {page}.md and {len(images)} figures ({sum(map(len, images.values())) / 1e6:.2f} MB)")


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the recipes' pages from a run on the real tables.")
    parser.add_argument("chapters", nargs="*", metavar="chapter", help=f"{', '.join(CHAPTERS)}; all by default")
    by_page = {page: chapter for chapter, (page, _) in PAGES.items()}
    chapters = [by_page.get(name, name) for name in parser.parse_args().chapters] or CHAPTERS
    if unknown := [name for name in chapters if name not in CHAPTERS]:
        sys.exit(f"There is no chapter {unknown[0]!r}. Choose from {', '.join(CHAPTERS)}.")
    mpl.use("Agg")
    for chapter in chapters:
        write_page(chapter)


if __name__ == "__main__":
    main()
