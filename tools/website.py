"""Builds the site in nbs/_site from the stored outputs, with its downloads.

GRADFRAME_REPOSITORY may hold a GitHub repository as OWNER/NAME. Each page then links to
its notebook on that repository's branch `colab`, which the publishing workflow fills
from nbs/_site/downloads.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import nbformat

from tools import api
from tools.sync import ROOT, notebooks, with_setup


def build_wheel(folder: Path) -> Path:
    """Build through an sdist, so that nothing stale in the checkout gets in."""
    with TemporaryDirectory() as built:
        command = [sys.executable, "-m", "build", "--outdir", built, ROOT]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return Path(shutil.copy(next(Path(built).glob("*.whl")), folder))


def published(repository: str, commit: str = "") -> str:
    """What a set-up cell installs when no wheel has been uploaded."""
    pinned = f"@{commit}" if commit else ""
    address = f"git+https://github.com/{repository}{pinned}"
    return f"gradframe_nb[course] @ {address}" if repository else ""


def run_box(path: str, wheel: str, repository: str) -> str:
    """The Markdown that tells a reader how to run the notebook at nbs/`path`."""

    def link(text: str, file: str) -> str:
        href = f"{'../' * path.count('/')}downloads/{file}"
        return f'<a href="{href}" download>{text}</a>'

    # Quarto takes a link to a notebook for a link to its page, unless it is escaped.
    saved = path.replace(".ipynb", "%2Eipynb")
    notebook, library = link("this notebook", saved), link("the library's wheel", wheel)
    if repository:
        colab = (
            f"https://colab.research.google.com/github/{repository}/blob/colab/{path}"
        )
        course = link("the whole course", "course.zip")
        text = f"**[Open in Colab]({colab})**, or download {notebook} or {course}."
    else:
        text = (
            "**To run this page in Colab**\n\n"
            f"1. Download {notebook}, and open it with *File → Upload notebook*.\n"
            f"2. Download {library}, drop it in the *Files* pane, and choose "
            f"*Runtime → Run all*. There is also {link('a zip of the course', 'course.zip')}."
        )
    return f"::: run-this\n{text}\n:::"


def write_downloads(folder: Path, wheel: Path, source: str) -> None:
    """Every notebook with its set-up cell, and all of them in a zip with the wheel."""
    with ZipFile(folder / "course.zip", "w", ZIP_DEFLATED) as archive:
        archive.write(wheel, wheel.name)
        archive.write(ROOT / "LICENSE", "LICENSE")
        for path in notebooks():
            name = path.relative_to(ROOT / "nbs")
            (folder / name).parent.mkdir(exist_ok=True)
            nbformat.write(with_setup(nbformat.read(path, 4), source), folder / name)
            archive.write(folder / name, name.as_posix())


def write_page(path: Path, name: str, wheel: str, repository: str) -> None:
    """Prepare a copy of a notebook for Quarto."""
    notebook = nbformat.read(path, 4)
    for cell in notebook.cells:
        # Quarto reads nbdev's directives as YAML, in which a key needs its colon.
        cell.source = re.sub(r"^(#\| *\w+)$", r"\1:", cell.source, flags=re.M)
        if cell.id == "set-up":
            first = notebook.cells[0]
            head = re.match(r"# .*\n(\n> .*\n)?", first.source + "\n")[0]  # type: ignore[index]
            box = "" if name == "index.ipynb" else run_box(name, wheel, repository)
            first.source = f"{head}\n{box}\n{first.source[len(head) :]}"
    nbformat.write(notebook, path)


def main() -> None:
    repository = os.environ.get("GRADFRAME_REPOSITORY", "")
    site = ROOT / "nbs/_site"
    shutil.rmtree(site, ignore_errors=True)
    with TemporaryDirectory() as scratch:
        pages, downloads = Path(scratch) / "pages", Path(scratch) / "downloads"
        shutil.copytree(ROOT / "nbs", pages)
        downloads.mkdir()
        wheel = build_wheel(downloads)
        source = published(repository, os.environ.get("GITHUB_SHA", ""))
        write_downloads(downloads, wheel, source)
        for path in notebooks():
            name = path.relative_to(ROOT / "nbs").as_posix()
            write_page(pages / name, name, wheel.name, repository)
        api.write_pages(pages / "api")
        subprocess.run(["quarto", "render", pages], check=True)
        shutil.move(pages / "_site", site)
        shutil.move(downloads, site / "downloads")


if __name__ == "__main__":
    main()
