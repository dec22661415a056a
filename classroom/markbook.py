"""Writes a class's marks, feedback and written answers."""

from collections import Counter
from pathlib import Path

import pandas as pd
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from classroom.assignment import Assignment
from classroom.marking import Marked
from gradframe_nb.tables.reading import xlsx_bytes


def write_sheet(table: pd.DataFrame, path: Path) -> None:
    """A workbook in which text stays text. It can't hold control characters."""
    path.write_bytes(xlsx_bytes(table.replace(ILLEGAL_CHARACTERS_RE, " ", regex=True)))


def possible_marks(assignment: Assignment) -> Counter[str]:
    possible: Counter[str] = Counter()
    for check in assignment.checks:
        possible[check.question] += check.points
    return possible


def feedback(marked: Marked, possible: Counter[str]) -> str:
    """What one student is told."""
    if not marked.marks:
        return marked.note + "\n"
    lines = []
    for question, most in possible.items():
        lines.append(f"Question {question[1:]}: {marked.marks[question]:g} of {most}")
        lines += [f"  - {hint}" for hint in marked.hints[question]]
    lines += [f"A cell failed with {error}" for error in marked.errors]
    return "\n".join(lines) + "\n"


def write_markbook(assignment: Assignment, marks: dict[str, Marked], out: Path) -> None:
    possible = possible_marks(assignment)
    rows = []
    for name, marked in marks.items():
        path = out / "feedback" / f"{name}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(feedback(marked, possible), encoding="utf-8")
        total = sum(marked.marks.values()) if marked.marks else None
        rows.append(
            {"submission": name}
            | {f"{q} (of {most})": marked.marks.get(q) for q, most in possible.items()}
            | {f"code (of {possible.total()})": total}
            | {f"written (of {assignment.written_marks})": None, "note": marked.note}
        )
    write_sheet(pd.DataFrame(rows), out / "marks.xlsx")
    answers = [
        f"======== {name}\n\n{marked.written or '(No answer.)'}\n"
        for name, marked in marks.items()
    ]
    (out / "written_answers.txt").write_text("\n".join(answers), encoding="utf-8")
    (out / "rubric.md").write_text(assignment.rubric + "\n", encoding="utf-8")
