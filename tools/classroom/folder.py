"""Puts the classroom folder together."""

import secrets
import shutil
from pathlib import Path

import nbformat

from classroom.handouts import stored_seed, write_handouts
from tools import slides
from tools.classroom.lessons import blanked_copy, student_copy
from tools.sync import ROOT
from tools.website import build_wheel

LAUNCHER = '''\
"""Makes `python lecturer` a command."""

from pathlib import Path

from classroom.commands import app

app(obj=Path(__file__).resolve().parents[1], prog_name="python lecturer")
'''


def _emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def write_lessons(out: Path) -> None:
    students = _emptied(out / "students/lessons")
    for path in sorted(ROOT.glob("nbs/[0-9]*.ipynb")):
        notebook = student_copy(path)
        nbformat.write(notebook, students / path.name)
        if path.name.startswith("03_"):
            blanked = students / f"{path.stem}_blank.ipynb"
            nbformat.write(blanked_copy(notebook), blanked)
    solved = _emptied(out / "lecturer/lessons")
    for path in ROOT.glob("nbs/[0-9]*.ipynb"):
        shutil.copy(path, solved)


def write_coursework(out: Path, seed: str) -> None:
    """The homework and the competition, with the commands that draw and mark them."""
    shutil.copytree(
        ROOT / "classroom",
        _emptied(out / "lecturer/classroom"),
        ignore=shutil.ignore_patterns("__pycache__"),
        dirs_exist_ok=True,
    )
    (out / "lecturer/__main__.py").write_text(LAUNCHER, encoding="utf-8")
    write_handouts(out, seed.strip() or stored_seed(out) or secrets.token_hex(8))


def build(out: Path, seed: str = "") -> None:
    """Fill `out`. Without a `seed`, keep the one that it has, or else draw one."""
    write_lessons(out)
    write_coursework(out, seed)
    slides.build(_emptied(out / "slides"))
    wheel = build_wheel(out / "students/lessons")
    readme = Path(__file__).with_name("README.md").read_text(encoding="utf-8")
    (out / "README.md").write_text(readme.format(wheel=wheel.name), encoding="utf-8")
    shutil.copy(ROOT / "LICENSE", out)
