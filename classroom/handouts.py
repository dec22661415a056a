"""Writes everything in the classroom folder that depends on the seed."""

from pathlib import Path

import jupytext
import nbformat

from classroom.assignment import KERNEL, TOPICS, Assignment
from classroom.competition import data
from classroom.competition.examples import example_entries


def _folder(path: Path) -> Path:
    path.mkdir(parents=True, exist_ok=True)
    return path


def stored_seed(root: Path) -> str:
    """The seed of the handouts under `root`, or "" if none have been drawn."""
    path = root / "lecturer/seed.txt"
    return path.read_text(encoding="utf-8").strip() if path.exists() else ""


def write_homework(root: Path, assignment: Assignment) -> None:
    for side, solved in [("students/homework", False), ("lecturer/solutions", True)]:
        folder = _folder(root / side)
        nbformat.write(assignment.notebook(solved), folder / f"{assignment.name}.ipynb")
        assignment.write_archive(folder)


def write_competition(root: Path, seed: str) -> None:
    competition = data.draw(seed)
    students = _folder(root / "students/competition")
    to_predict = competition.held_out.drop(columns=["churn", "split"])
    competition.train.to_csv(students / "train.csv", index=False)
    to_predict.to_csv(students / "to_predict.csv", index=False)
    starter = jupytext.read(Path(data.__file__).with_name("starter.py"))
    starter.metadata = {"kernelspec": KERNEL}
    nbformat.write(starter, students / "competition.ipynb")

    examples = _folder(root / "lecturer/example_entries")
    for name, p in example_entries(competition.train, to_predict).items():
        entry = to_predict[["id"]].assign(probability=p.round(6))
        entry.to_csv(examples / f"{name}.csv", index=False)
    labels = competition.held_out[["id", "split", "churn"]]
    labels.to_csv(root / "lecturer/competition_labels.csv", index=False)


def write_handouts(root: Path, seed: str) -> None:
    for number in range(1, len(TOPICS) + 1):
        write_homework(root, Assignment(number, seed))
    write_competition(root, seed)
    (root / "lecturer/seed.txt").write_text(seed + "\n", encoding="utf-8")
