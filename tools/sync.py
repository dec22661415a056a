"""Writes what is derived from other files: set-up cells, README.md and the package."""

import base64
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat

ROOT = Path(__file__).parent.parent
SETUP = """\
#| include: false
# Set-up: installs the library where it is missing, as in a fresh Colab runtime.
from glob import glob
from importlib.metadata import distributions

PUBLISHED = "{published}"
if not list(distributions(name="gradframe_nb")):
    wheels = sorted(glob("gradframe_nb-*.whl"))
    if not (wheels or PUBLISHED):
        raise RuntimeError(
            "Download the file gradframe_nb-….whl from the top of this lesson's web "
            "page, upload it to Colab's Files pane, and run this cell again."
        )
    package = f"{{wheels[-1]}}[course]" if wheels else PUBLISHED
    %pip install -q "{{package}}\""""


def notebooks(root: Path = ROOT) -> list[Path]:
    """The lessons, then the notebooks of each folder."""
    folders = ("", "studies", "reference", "library")
    return [
        p for name in folders for p in sorted((root / "nbs" / name).glob("*.ipynb"))
    ]


def with_setup(
    notebook: nbformat.NotebookNode, published: str = ""
) -> nbformat.NotebookNode:
    """The notebook with a set-up cell after its opening cell, if it has code to run.

    `published` is what pip installs when no wheel has been uploaded.
    """
    first, *rest = [cell for cell in notebook.cells if cell.id != "set-up"]
    if any(cell.cell_type == "code" for cell in rest):
        code = SETUP.format(published=published)
        rest.insert(0, nbformat.v4.new_code_cell(code, id="set-up"))
    notebook.cells = [first, *rest]
    return notebook


def write_readme(root: Path) -> None:
    """The landing page's prose, table and picture, with links seen from the root."""
    blocks = ["<!-- Made from nbs/index.ipynb by `make sync`. -->"]
    for cell in nbformat.read(root / "nbs/index.ipynb", 4).cells:
        if cell.cell_type == "markdown":
            blocks.append(cell.source)
        for output in cell.get("outputs", []):
            if "image/png" in output.data:
                picture = base64.b64decode(output.data["image/png"])
                (root / "nbs/overview.png").write_bytes(picture)
                (alt,) = re.findall(r'fig-alt: "(.*)"', cell.source)
                blocks.append(f"![{alt}](overview.png)")
            else:
                blocks.append(output.data["text/markdown"])
    text = re.sub(r"\]\((?!https?:|#)", "](nbs/", "\n\n".join(blocks))
    (root / "README.md").write_text(text + "\n", encoding="utf-8", newline="\n")


def sync(root: Path) -> None:
    """Bring every derived file under `root` up to date."""
    for path in notebooks(root):
        nbformat.write(with_setup(nbformat.read(path, 4)), path)
    for module in root.glob("gradframe_nb/*/*.py"):  # so none outlives its notebook
        module.unlink()
    for folder in root.glob("gradframe_nb/*/"):
        if not any(path.name != "__pycache__" for path in folder.iterdir()):
            shutil.rmtree(folder)
    for command in ("nbdev-clean", "nbdev-export"):
        subprocess.run([Path(sys.executable).with_name(command)], cwd=root, check=True)
    (root / "gradframe_nb/_modidx.py").unlink()  # only nbdev's own site reads it
    write_readme(root)


def out_of_step() -> list[str]:
    """The files that `sync` would change, found by running it on a copy."""

    def contents(root: Path) -> set[tuple[Path, bytes]]:
        paths = [root / "README.md", root / "pyproject.toml", *notebooks(root)]
        paths += root.glob("gradframe_nb/**/*.py")
        return {(path.relative_to(root), path.read_bytes()) for path in paths}

    with TemporaryDirectory() as folder:
        for path, _ in (before := contents(ROOT)):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / path, folder / path)
        sync(Path(folder))
        return sorted({str(path) for path, _ in before ^ contents(Path(folder))})


if __name__ == "__main__":
    if "--check" not in sys.argv:
        sync(ROOT)
    elif stale := out_of_step():
        sys.exit(f"Out of step: {', '.join(stale)}. Run `make sync`.")
