"""A folder of submissions, marked by the command that a lecturer gets."""

import subprocess
import sys

import nbformat
import pandas as pd
import psutil
import pytest
from openpyxl import load_workbook

from classroom.assignment import PROMPT, Assignment
from classroom.handouts import stored_seed
from classroom.marking import mark
from tools.classroom.folder import write_coursework
from tools.execute import execute

pytestmark = pytest.mark.marking


def submit(path, notebook, old="", new=""):
    for cell in notebook.cells:
        cell.source = cell.source.replace(old, new)
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)
    return path


def lecturer(root, *arguments):
    command = [sys.executable, "lecturer", *arguments]
    return subprocess.run(command, cwd=root, capture_output=True, text=True, check=True)


def test_a_class_is_marked_around_the_submissions_that_fail(tmp_path):
    write_coursework(tmp_path, "first")
    lecturer(tmp_path, "draw", "second")
    assert stored_seed(tmp_path) == "second"
    assert "first" in (tmp_path / "lecturer/earlier_seeds.txt").read_text()

    def read(side):
        return nbformat.read(tmp_path / side / "homework_2.ipynb", 4)

    folder, start = tmp_path / "class", "import numpy as np"
    submit(folder / "Zoë Ng/homework_2.ipynb", read("lecturer/solutions"))
    submit(folder / "=1+1.ipynb", read("students/homework"), PROMPT, "Flat loss.")
    submit(folder / "slip.ipynb", read("lecturer/solutions"), "/ np.linalg.norm(w)")
    submit(
        folder / "crash.ipynb",
        read("students/homework"),
        start,
        "import os; os._exit(1)",
    )
    submit(folder / "old.ipynb", Assignment(2, "first").notebook(solved=True))
    (folder / "essay.pdf").write_bytes(b"%PDF\xff")
    assert "Marked 3 of 6" in lecturer(tmp_path, "mark", "2", "class").stdout

    results = tmp_path / "class_results"
    sheet = pd.read_excel(results / "marks.xlsx", index_col="submission")
    marks = sheet["code (of 14)"].dropna().to_dict()
    assert marks == {"Zoë Ng/homework_2.ipynb": 14, "=1+1.ipynb": 0, "slip.ipynb": 9}
    assert "crashed" in sheet.note["crash.ipynb"]
    assert "another seed" in sheet.note["old.ipynb"]
    assert "isn't a notebook" in sheet.note["essay.pdf"]
    assert {c.data_type for c in load_workbook(results / "marks.xlsx").active["A"]} == {
        "s"
    }
    assert "length of w" in (results / "feedback/slip.ipynb.txt").read_text("utf-8")
    answers = (results / "written_answers.txt").read_text("utf-8")
    assert "=1+1.ipynb\n\nFlat loss." in answers


def test_an_endless_loop_is_stopped_with_its_kernel(tmp_path):
    assignment, note = Assignment(2, "a"), tmp_path / "pid"
    loop = f"import os\nwith open({str(note)!r}, 'w') as f: f.write(str(os.getpid()))\nwhile True: pass"
    path = submit(
        tmp_path / "a.ipynb", assignment.notebook(False), "import numpy as np", loop
    )
    marked = mark(assignment, path, seconds=20)
    assert not marked.marks and "still running after 20 s" in marked.note
    pid = int(note.read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie"


def test_a_student_checks_their_work_from_the_notebook_and_its_zip(tmp_path):
    assignment = Assignment(4, "a")
    assignment.write_archive(tmp_path)
    wrong = "np.sqrt(1 + strength) - 1", "np.sqrt(strength)"
    notebook = execute(submit(tmp_path / "a.ipynb", assignment.notebook(True), *wrong))
    shown = [
        cell.outputs[0].data["text/plain"]
        for cell in notebook.cells
        if cell.source.startswith("grader.check")
    ]
    assert ["All test cases passed" in text for text in shown] == [True, False, True]
    assert "cross term" in shown[1] and "Only the form" in shown[2]
