"""Makes a search for a term of the glossary find its lesson first.

Quarto's search ranks an entry by how closely its title, section and text match. So each
term gets an entry that has the term in all three, and that links into the lesson.
Source notebooks keep only their openings, since their code would crowd out the pages
that explain a term, and make every keystroke slow.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import nbformat

from tools.sync import ROOT

OPENING = 400  # characters: a summary and about one paragraph


def glossary() -> Iterator[tuple[str, str, str]]:
    """Each term, its meaning, and the page of its lesson."""
    text = nbformat.read(ROOT / "nbs/reference/glossary.ipynb", 4).cells[0].source
    row = r"^\| (.+?) \| (.+) \| \[\d+\]\(\.\./(\w+)\.ipynb\) \|$"
    for terms, meaning, lesson in re.findall(row, text, re.M):
        yield from ((term, meaning, f"{lesson}.html") for term in terms.split(", "))


def spellings(term: str) -> list[str]:
    """The term as people type it: GroupDRO as Group DRO too, and in American."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|-", " ", term)
    return list(dict.fromkeys([term, spaced, term.replace("isation", "ization")]))


def glossary_entries(entries: list[dict]) -> list[dict]:
    added = []
    for term, meaning, page in glossary():
        sections = [entry for entry in entries if entry["href"].startswith(page)]
        headed = [s for s in sections if term.lower() in s["section"].lower()]
        # The entry for the page as a whole comes first, and repeats some sections.
        mentioned = [s for s in sections[1:] if term.lower() in s["text"].lower()]
        place = (headed or mentioned or sections)[0]
        for name in spellings(term):
            words = {"title": name, "section": name, "text": f"{name}: {meaning}"}
            added.append(place | words | {"objectID": f"glossary {name}"})
    return added


def improve(index: Path) -> None:
    """Rewrite Quarto's search.json."""
    entries = []
    for entry in json.loads(index.read_text(encoding="utf-8")):
        if not entry["href"].startswith("library/"):
            entries.append(entry)
        elif "#" not in entry["href"]:
            entries.append(entry | {"text": entry["text"][:OPENING]})
    index.write_text(json.dumps(glossary_entries(entries) + entries), encoding="utf-8")
