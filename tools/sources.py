"""Writes a page for each package, which lists the notebooks that it is exported from."""

import re
from collections import defaultdict
from pathlib import Path

import nbformat

from tools.sync import ROOT, notebooks


def by_package() -> dict[str, list[str]]:
    """Each package's notebooks, as items of a Markdown list."""
    packages = defaultdict(list)
    for path in notebooks():
        text = "\n".join(cell.source for cell in nbformat.read(path, 4).cells)
        exported = re.search(r"^#\| *default_exp:? (?:(\w+)\.)?(\S+)", text, re.M)
        if not exported and path.parent.name != "library":
            continue
        package, module = exported.groups() if exported else (None, None)
        title, summary = re.findall(r"\A# (.*)\n+(?:> (.*))?", text)[0]
        link = f"[{title}](../{path.relative_to(ROOT / 'nbs').as_posix()})"
        named = f" (`{module}`)" if module else ""
        packages[package or "gradframe_nb"].append(f"- {link}{named}. {summary}")
    return packages


def write_pages(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for package, items in by_package().items():
        opening = (
            f"These notebooks make the modules of `{package}`. "
            "[Architecture](../reference/architecture.ipynb) says how they fit together."
        )
        text = "\n\n".join([f"# {package}", opening, "\n".join(items)])
        (folder / f"{package}.qmd").write_text(text, encoding="utf-8")
