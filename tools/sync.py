"""Writes what is derived from other files: the set-up cells and the package."""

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
            "This copy can't install the library. In Colab's address bar, change "
            "blob/main/nbs to blob/colab for one that can. Or download the wheel from "
            "the top of this notebook's web page, drop it in the Files pane, and rerun."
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


def out_of_step() -> list[str]:
    """The files that `sync` would change, found by running it on a copy."""

    def contents(root: Path) -> set[tuple[Path, bytes]]:
        paths = [root / "pyproject.toml", *notebooks(root)]
        paths += (p for p in root.glob("gradframe_nb/**/*.py") if p.stem != "_modidx")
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
