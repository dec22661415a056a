"""Writes what is derived from other files: set-up cells, Colab badges, README.md and the exported package."""

import base64
import re
import shutil
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat

ROOT = Path(__file__).parent.parent
SETUP = """\
#| include: false
# Set-up: installs the library where it is missing, as in a fresh Colab runtime.
from importlib.metadata import distributions

SOURCE = "{source}"{hint}
if not list(distributions(name="gradframe_nb")):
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
        code = SETUP.format(source="/content/gradframe", hint=hint, extra="[course]")
    added = [nbformat.v4.new_code_cell(code, id="set-up")]
    if "github.com/" in address:
        link = (
            f"https://colab.research.google.com/github/{address.split('github.com/')[1]}/blob/main/nbs/{name}"
        )
        added.insert(0, nbformat.v4.new_markdown_cell(BADGE.format(link=link), id="badge"))
    first, *rest = [cell for cell in notebook.cells if cell.id not in ("set-up", "badge")]
    notebook.cells = [first, *added, *rest]
    return notebook


def write_readme(root: Path) -> None:
    """The landing page's prose, table and picture, with links seen from the root."""
    blocks = ["<!-- Made from nbs/index.ipynb by `make sync`. -->"]
    for cell in nbformat.read(root / "nbs/index.ipynb", 4).cells:
        if cell.cell_type == "markdown":
            blocks.append(cell.source)
        for output in cell.get("outputs", []):
            if "image/png" in output.data:
                (root / "nbs/overview.png").write_bytes(base64.b64decode(output.data["image/png"]))
                blocks += [f"![{alt}](overview.png)" for alt in re.findall(r'fig-alt: "(.*)"', cell.source)]
            else:
                blocks.append(output.data["text/markdown"])
    text = re.sub(r"\]\((?!https?:|#)", "](nbs/", "\n\n".join(blocks))
    (root / "README.md").write_text(text + "\n", encoding="utf-8")


def sync(root: Path) -> None:
    """Bring every derived file under `root` up to date."""
    for path in sorted(root.glob("nbs/[0-9]*.ipynb")):
        nbformat.write(with_setup(nbformat.read(path, 4), path.name, repository()), path)
    for module in root.glob("gradframe_nb/*/*.py"):  # so that none outlives its notebook
        module.unlink()
    for command in ("nbdev-clean", "nbdev-export"):
        subprocess.run([Path(sys.executable).with_name(command)], cwd=root, check=True)
    write_readme(root)


def out_of_step() -> list[str]:
    """The files that `sync` would change, found by running it on a copy."""
    patterns = ["README.md", "pyproject.toml", "settings.ini", "nbs/*.ipynb", "gradframe_nb/**/*.py"]

    def contents(root: Path) -> set[tuple[Path, bytes]]:
        return {
            (path.relative_to(root), path.read_bytes()) for pattern in patterns for path in root.glob(pattern)
        }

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
