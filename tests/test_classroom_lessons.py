"""The students' copies of the lessons."""

import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tools.classroom.lessons import TO_RETYPE, blanked_copy, student_copy
from tools.sync import ROOT

LESSONS = sorted(ROOT.glob("nbs/[0-9]*.ipynb"))


def lines_of(cells):
    """Each line of text, code or output, with links cut off and pictures as their data."""
    for cell in cells:
        yield from cell.source.splitlines()
        for output in cell.get("outputs", []):
            yield "OUTPUT " + str(output.get("data") or output.get("text"))


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_no_solution_survives_and_all_else_does(path):
    student = student_copy(path)
    nbformat.validate(student)
    secret, public, solving = set(), set(), False
    for line in lines_of(nbformat.read(path, 4).cells):
        if re.match(r"#### Solution|### \d|## Further reading", line):
            solving = "Solution" in line
        start = line if line.startswith("OUTPUT") else line.partition("[")[0]
        (secret if solving else public).add(start.strip())
    given = "\n".join(lines_of(student.cells))
    secrets = [line for line in secret if len(line) > 25]
    assert len(secrets) > 5 and "Solution" not in given
    public_text = "\n".join(public)
    assert [line for line in secrets if line in given and line not in public_text] == []
    assert [line for line in public if line not in given and line[:2] != "#|"] == []

    exercises = [
        k for k, c in enumerate(student.cells) if re.match(r"### \d\.", c.source)
    ]
    assert len(exercises) == path.read_text(encoding="utf-8").count("#### Solution")
    for k in exercises:
        below = student.cells[k + 1]
        assert (below.cell_type, below.source, below.outputs) == ("code", "", [])
    for target in re.findall(r"\]\(([\w/]+\.ipynb)", given):
        assert ROOT / "nbs" / target in LESSONS


def test_a_solution_may_run_over_several_cells_of_text(tmp_path):
    cells = [
        new_markdown_cell("### 1. Why?\n\n#### Solution\n\nBecause."),
        new_code_cell("# secret\n1"),
        new_markdown_cell("And so.\n\n## Further reading"),
    ]
    nbformat.write(new_notebook(cells=cells), tmp_path / "a.ipynb")
    kept = [cell.source for cell in student_copy(tmp_path / "a.ipynb").cells]
    assert kept == ["### 1. Why?", "", "## Further reading"]


def test_lesson_3_is_blanked_where_the_text_says_what_to_write():
    student = student_copy(LESSONS[2])
    code = "\n".join(cell.source for cell in blanked_copy(student).cells)
    blanks = re.findall(r"^def (\w+)\(.*\):\n    \.\.\.  # your code$", code, re.M)
    assert tuple(blanks) == TO_RETYPE
    assert "autograd" not in code and "optimizer.step" not in code
    assert "assert torch.allclose(moved, theirs" in code and "ax.annotate" in code
