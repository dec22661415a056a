"""Writes what is derived from other files: each notebook's set-up cell and Colab badge, and README.md."""

import re
import sys
from configparser import ConfigParser
from pathlib import Path

import nbformat

ROOT = Path(__file__).parent.parent
SETUP = """\
#| include: false
# Set-up: installs the library where it is missing, as in a fresh Colab runtime.
import importlib.util

SOURCE = "{source}"{hint}
if importlib.util.find_spec("gradframe_nb") is None:
    %pip install -q "{{SOURCE}}{extra}\""""
BADGE = "[![Open in Colab](https://colab.research.google.com/assets/colab-badge.svg)]({link})"


def repository() -> str:
    settings = ConfigParser()
    settings.read(ROOT / "settings.ini", encoding="utf-8")
    return settings["DEFAULT"]["repository"].removesuffix("/").removesuffix(".git")


def with_setup(notebook: nbformat.NotebookNode, name: str, address: str = "") -> nbformat.NotebookNode:
    """The notebook with its set-up cell, and its badge if there is an address, after the opening cell."""
    if address:
        code = SETUP.format(source=f"gradframe_nb[course] @ git+{address}", hint="", extra="")
    else:
        hint = "  # the folder of your uploaded copy"
        code = SETUP.format(source="/content/gradframe_nb", hint=hint, extra="[course]")
    added = [nbformat.v4.new_code_cell(code, id="set-up")]
    if "github.com/" in address:
        link = f"https://colab.research.google.com/github/{address.split('github.com/')[1]}/blob/main/nbs/{name}"
        added.insert(0, nbformat.v4.new_markdown_cell(BADGE.format(link=link), id="badge"))
    first, *rest = [cell for cell in notebook.cells if cell.id not in ("set-up", "badge")]
    notebook.cells = [first, *added, *rest]
    return notebook


def readme() -> str:
    """The landing page as Markdown: its prose and its Markdown outputs, with links seen from the root."""
    blocks = ["<!-- Made from nbs/index.ipynb by `make sync`. -->"]
    for cell in nbformat.read(ROOT / "nbs/index.ipynb", 4).cells:
        if cell.cell_type == "markdown":
            blocks.append(cell.source)
        blocks += [output.data["text/markdown"] for output in cell.get("outputs", [])]
    return re.sub(r"\]\((?!https?:|#)", "](nbs/", "\n\n".join(blocks)) + "\n"


def sync(write: bool) -> list[str]:
    """The names of the files that are out of step, which are rewritten if `write`."""
    stale = []
    for path in sorted(ROOT.glob("nbs/[0-9]*.ipynb")):
        notebook = nbformat.read(path, 4)
        before = [cell.source for cell in notebook.cells]
        if before != [cell.source for cell in with_setup(notebook, path.name, repository()).cells]:
            stale.append(path.name)
            if write:
                nbformat.write(notebook, path)
    if (ROOT / "README.md").read_text(encoding="utf-8") != readme():
        stale.append("README.md")
        if write:
            (ROOT / "README.md").write_text(readme(), encoding="utf-8")
    return stale


if __name__ == "__main__":
    checking = "--check" in sys.argv
    if (stale := sync(write=not checking)) and checking:
        sys.exit(f"Out of step: {', '.join(stale)}. Run `make sync`.")
