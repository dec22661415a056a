"""What Quarto runs before and after it renders the site, as `_quarto.yml` asks.

It is run in `_proc`, nbdev's copy of `nbs`. GRADFRAME_REPOSITORY may hold a GitHub
repository as OWNER/NAME. Each page then links to its notebook on that repository's
branch `colab`, which the publishing workflow fills from the site's downloads.
"""

import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tools import search, sources, website

REPOSITORY = os.environ.get("GRADFRAME_REPOSITORY", "")
# nbdev-readme copies the home page alone, which to Quarto is then a whole site.
WHOLE_SITE = "QUARTO_PROJECT_RENDER_ALL" in os.environ and any(Path().glob("01_*"))
PREVIEW = "QUARTO_PREVIEW" in os.environ


def before(pages: Path) -> None:
    """Add the boxes that offer a notebook, and the pages that are made from the code."""
    for name in os.environ["QUARTO_PROJECT_INPUT_FILES"].splitlines():
        if name.endswith(".ipynb") and name != "index.ipynb":
            website.add_run_box(pages / name, name, REPOSITORY)
    if WHOLE_SITE or (PREVIEW and not any(pages.glob("api/*.qmd"))):
        from tools import api  # it imports the whole library, which takes seconds

        api.write_pages(pages / "api")
        sources.write_pages(pages / "source")


def after(site: Path) -> None:
    """Add the glossary's terms to the search, and the slides and downloads."""
    if not WHOLE_SITE or PREVIEW:
        return
    search.improve(site / "search.json")
    commit = os.environ.get("GITHUB_SHA", "")
    website.write_downloads(site / "downloads", website.published(REPOSITORY, commit))
    from tools.classroom import folder  # only a whole site needs the extra [classroom]

    with TemporaryDirectory() as scratch:
        folder.build(classroom := Path(scratch, "classroom"))
        shutil.copytree(classroom / "slides", site / "slides", dirs_exist_ok=True)
        shutil.make_archive(str(site / "downloads/classroom"), "zip", scratch)


if __name__ == "__main__":
    if sys.argv[1] == "before":
        before(Path.cwd())
    else:
        after(Path(os.environ["QUARTO_PROJECT_OUTPUT_DIR"]))
