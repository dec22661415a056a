"""Makes a reveal.js deck from each lesson: `python -m tools.slides FOLDER`.

Nothing is written for the slides. A deck holds the lesson's aims, then its equations,
figures and tables in order, its exercise "Predict" as a question for the room, and its
summary. The words around each become the speaker's notes.
"""

import base64
import html
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import yaml

from tools.sync import ROOT

ASSETS = ROOT / "nbs/assets"
LESSONS = sorted((ROOT / "nbs").glob("[0-9]*.ipynb"))
PROJECT = """\
project: { output-dir: decks, lib-dir: libs, resources: [katex] }
format:
  revealjs:
    html-math-method: { method: katex, url: katex/ }
    css: slides.css
    width: 1280
    height: 720
    slide-number: true
    auto-stretch: false
"""
# What fits on a slide: the characters in about four lines, and the rows of a table.
MOST_WORDING, MOST_ROWS = 320, 10


def slide(title: str, body: str, notes: str = "") -> str:
    spoken = f"\n\n::: notes\n{notes}\n:::" if notes else ""
    return f"## {title}\n\n{body}{spoken}"


def paragraphs(text: str) -> list[str]:
    return re.split(r"\n\n+", text.strip())


def sentences(paragraph: str) -> list[str]:
    return re.split(r"(?:(?<=[.?])|(?<=\.\*\*))\s+(?=[A-Z*])", paragraph)


def equation_slide(title: str, before: str, equation: str, after: str) -> str:
    """An equation with the words that lead to it, and those that define its symbols."""
    if after.startswith(("#", "$$")):
        after = ""
    defined = sentences(after)[0] if after.startswith(("where", "Here ")) else ""
    if before.startswith("where"):  # the slide before this one had that sentence
        before = " ".join(sentences(before)[1:])
    return slide(title, f"{before}\n\n{equation}\n\n{defined}", after)


def figure_slide(title: str, source: str, file: str) -> str:
    words = yaml.safe_load("\n".join(re.findall(r"^#\| fig-(.*)", source, re.M)))
    image = f'<img class="figure" src="{file}" alt="{html.escape(words["alt"])}">'
    return slide(title, f"{image}\n\n::: caption\n{words['cap']}\n:::")


def raw(markup: str) -> str:
    return f"```{{=html}}\n{markup}\n```"


def table_slide(title: str, markup: str, comment: str) -> str:
    """A table of results, over the start of the paragraph that reads it."""
    parts = sentences(comment)
    while len(parts) > 1 and len(" ".join(parts)) > MOST_WORDING:
        parts.pop()
    table = re.search(r"<table.*</table>", markup, re.S)[0]  # type: ignore[index]
    return slide(title, f"{raw(table)}\n\n::: caption\n{' '.join(parts)}\n:::", comment)


def output_slides(
    title: str, cell: nbformat.NotebookNode, comment: str, figure: Path
) -> Iterator[str]:
    """What a cell shows: a figure, which is saved as `figure`, sliders or a table."""
    for shown in (output.get("data", {}) for output in cell.outputs):
        markup = shown.get("text/html", "")
        if "image/png" in shown:
            figure.write_bytes(base64.b64decode(shown["image/png"]))
            yield figure_slide(title, cell.source, f"figures/{figure.name}")
        elif 'class="explorer"' in markup:
            yield slide(title, raw(markup))
        elif 0 < markup.count("<tr") <= MOST_ROWS and comment:
            yield table_slide(title, markup, comment)


def teaching_slides(lesson: Path, folder: Path) -> Iterator[str]:
    """The equations, figures and tables that come before the summary."""
    title, cells = "The problem", nbformat.read(lesson, 4).cells
    for number, (cell, following) in enumerate(pairwise(cells)):
        if cell.cell_type == "code":
            comment = paragraphs(following.source)[0]
            # A paragraph that begins with "Now" has moved on from the output.
            if following.cell_type == "code" or comment.startswith(("#", "Now ")):
                comment = ""
            figure = folder / f"figures/{lesson.stem}_{number}.png"
            yield from output_slides(title, cell, comment, figure)
            continue
        parts = ["", *paragraphs(cell.source), ""]
        for before, part, after in zip(parts, parts[1:], parts[2:]):
            if part == "## Summary":
                return
            if part.startswith("## "):
                title = part.removeprefix("## ")
            elif part.startswith("$$"):
                yield equation_slide(title, before, part, after)


def prose(lesson: Path) -> str:
    cells = nbformat.read(lesson, 4).cells
    # A code cell ends whatever passage came before it.
    return "\n\n".join(c.source if c.cell_type == "markdown" else "#" for c in cells)


def passage(lesson: Path, pattern: str) -> tuple[str, ...]:
    if not (match := re.search(pattern, prose(lesson), re.M | re.S)):
        raise ValueError(f"{lesson.name} lacks a part that its slides need: {pattern}")
    return match.groups()


def heading(lesson: Path) -> tuple[str, ...]:
    """The lesson's title, and the question under it."""
    return passage(lesson, r"\A# (.*?)\n\n> (.*?)$")


def deck(lesson: Path, folder: Path) -> str:
    title, question = heading(lesson)
    (aims,) = passage(lesson, r"^(\*\*You will be able to\*\*.*?)(?: Allow |\n\n)")
    topic, task, answer = passage(
        lesson, r"^### \d\. Predict: (.*?)\n\n(.*?)#### Solution\n(.*?)^#"
    )
    for number in re.findall(r"\((\d+\.\d+)\)", task):  # the room needs to see them
        cited = (p for p in paragraphs(prose(lesson)) if rf"\tag{{{number}}}" in p)
        task = "\n\n".join([task, *cited])
    (summary,) = passage(lesson, r"^## Summary\n(.*?)^#")
    # Unescaped, Markdown would take "4. Title" for a list.
    front = {"title": title.replace(". ", "\\. ", 1), "subtitle": question}
    slides = [
        f"---\n{json.dumps(front, ensure_ascii=False)}\n---",
        slide("The aim", aims),
        *teaching_slides(lesson, folder),
        slide(f"For the room: {topic} {{.question}}", task, answer),
        slide("Summary {.summary}", f"::: incremental\n{summary}\n:::"),
    ]
    # Links to other pages would lead nowhere from a deck.
    return re.sub(
        r"\[([^\[\]]+)\]\([^()\s]+\.(?:ipynb|qmd)[^()]*\)", r"\1", "\n\n".join(slides)
    )


def contents() -> str:
    items = "".join(
        '<p><a href="{}.html">{}</a><br>{}</p>\n'.format(
            lesson.stem, *map(html.escape, heading(lesson))
        )
        for lesson in LESSONS
    )
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Slides</title>'
        '<meta name="viewport" content="width=device-width">'
        '<body style="font: 1.1em/1.4 sans-serif; max-width: 45em; margin: auto; padding: 1em">'
        "<h1>Slides</h1><p>The arrow keys move, S shows the speaker's notes, "
        f"and E lays a deck out for printing.</p>\n{items}"
    )


def build(out: Path) -> None:
    """Fill `out` with a deck for each lesson, and a list of them. They need no network."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "figures").mkdir()
        shutil.copytree(ASSETS / "katex", folder / "katex")
        shutil.copy(ASSETS / "slides.css", folder)
        (folder / "_quarto.yml").write_text(PROJECT, encoding="utf-8")
        for lesson in LESSONS:
            text = deck(lesson, folder)
            (folder / f"{lesson.stem}.qmd").write_text(text, encoding="utf-8")
        subprocess.run(["quarto", "render", "--quiet"], cwd=folder, check=True)
        shutil.copytree(folder / "decks", out, dirs_exist_ok=True)
    (out / "index.html").write_text(contents(), encoding="utf-8")


if __name__ == "__main__":
    build(Path(sys.argv[1]))
