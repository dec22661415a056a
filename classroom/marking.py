"""Marks one submitted notebook."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import psutil
from nbformat.v4 import new_code_cell, new_notebook

from classroom.assignment import PROMPT, WRITTEN, Assignment

RUNNER = Path(__file__).with_name("run_submission.py")


@dataclass
class Marked:
    """A submission's outcome. If it couldn't be marked, it has a note and no marks."""

    marks: dict[str, float] = field(default_factory=dict)
    hints: dict[str, list[str]] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    written: str = ""
    note: str = ""


def _read_cells(path: Path) -> list[tuple[str, str]]:
    """Each cell's type and text. Nothing else is kept, since metadata can steer otter."""
    cells = json.loads(path.read_bytes())["cells"]
    return [(cell["cell_type"], "".join(cell["source"])) for cell in cells]


def _written_answer(cells: list[tuple[str, str]]) -> str:
    """The text of all the cells from the last question on, which is the written one."""
    starts = [
        k
        for k, (_, text) in enumerate(cells)
        if re.match(r"## Question \d+\. Ex", text)
    ]
    if not starts:
        return "(The question's heading is gone. Open the notebook.)"
    text = "\n\n".join(text for _, text in cells[starts[0] + 1 :])
    return text.replace(WRITTEN, "").replace(PROMPT, "").strip()


def _stop(process: subprocess.Popen) -> None:
    """The kernel is in a session of its own, so it must be found as a child."""
    parent = psutil.Process(process.pid)
    for member in [*parent.children(recursive=True), parent]:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()


def _run(assignment: Assignment, code: list[str], seconds: float) -> Marked:
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        shutil.unpack_archive(assignment.write_archive(folder), folder)
        (folder / "tests").mkdir()
        for name, text in assignment.test_files(hidden=True).items():
            (folder / "tests" / name).write_text(text, encoding="utf-8")
        notebook = new_notebook(cells=[new_code_cell(text) for text in code])
        nbformat.write(notebook, folder / "submission.ipynb")
        with open(folder / "log.txt", "w+", encoding="utf-8", errors="replace") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", RUNNER],
                cwd=folder,
                # A student's stray `pip install` must not change the marker's packages.
                env=os.environ | {"PIP_NO_INDEX": "1", "PYTHONUTF8": "1"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
            try:
                process.wait(seconds)
            except subprocess.TimeoutExpired:
                return Marked(note=f"Not marked: still running after {seconds:g} s.")
            finally:
                if process.poll() is None:
                    _stop(process)
            if process.returncode:
                log.seek(0)
                cause = log.read().strip().rpartition("\n")[2][:200]
                return Marked(note=f"Not marked: it crashed. {cause}")
        return Marked(**json.loads((folder / "outcome.json").read_bytes()))


def mark(assignment: Assignment, path: Path, seconds: float) -> Marked:
    """Run the notebook at `path` against all the checks, for at most `seconds`."""
    try:
        cells = _read_cells(path)
    except (OSError, ValueError, LookupError, TypeError):
        return Marked(note="Not marked: it isn't a notebook (.ipynb).")
    stamps = re.findall(r"Data set (\w{8})\b", "\n".join(text for _, text in cells))
    if stamps and assignment.stamp not in stamps:
        return Marked(note="Not marked: it is for another homework or another seed.")
    marked = _run(assignment, [text for kind, text in cells if kind == "code"], seconds)
    marked.written = _written_answer(cells)
    if marked.errors:
        marked.note = f"A cell failed with {marked.errors[0]}"
    return marked
