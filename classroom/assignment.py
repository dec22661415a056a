"""Makes one homework's notebooks, tests and data from its sources and a seed.

In notebook.py, a cell tagged "answer" is blanked for students, and one tagged "rubric"
gives way to a place to write. In checks.py, a check named q2_... belongs to question 2,
and only a hidden check may read TRUTH, which becomes what the seed planted.
"""

import ast
import re
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import jupytext
import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from classroom.blanks import blank_answer
from classroom.seeds import Drawn, generator, stamp

TOPICS = ["kinds_of_shift", "worst_cases", "leaks", "invariance", "referee"]
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
WRITTEN = "**Your answer.**"
PROMPT = "Double-click here, and write after the bold words."
INSTRUCTIONS = """\
**To start,** put `{name}.zip` beside this notebook (in Colab, drop it in the *Files* pane), and run the next cell.

**To check your work,** run the `grader.check` cell under each question. Further checks are hidden, and a check on a table tests only the form of your answer. The code is worth {automatic} marks, and the written answer {written}.

**To hand in,** restart, run all the cells, and download the notebook (in Colab, *File → Download → Download .ipynb*). It is run again for marking, so keep the names of the functions and variables.

*Data set {stamp}.*"""
SET_UP = """\
from importlib.util import find_spec
from pathlib import Path
from shutil import unpack_archive

if not Path("{name}").is_dir():
    if not Path("{name}.zip").is_file():
        raise RuntimeError(
            "Put {name}.zip beside this notebook (in Colab, in the Files pane), "
            "and run this cell again."
        )
    unpack_archive("{name}.zip")
if not find_spec("otter"):
    %pip install -q "otter-grader>=7,<8"

import otter

grader = otter.Notebook(tests_dir="{name}/tests")"""


@dataclass(frozen=True)
class Check:
    """One of otter-grader's test cases."""

    question: str
    code: str
    points: int
    hidden: bool
    reads: list[str]


@dataclass(frozen=True)
class Assignment:
    """Homework `number`, from 1, with the data of `seed`."""

    number: int
    seed: str

    @property
    def name(self) -> str:
        return f"homework_{self.number}"

    @property
    def stamp(self) -> str:
        return stamp(self.seed, self.name)

    def _source(self, file: str) -> str:
        folder = Path(__file__).parent / "homework" / TOPICS[self.number - 1]
        return (folder / file).read_text(encoding="utf-8")

    @cached_property
    def drawn(self) -> Drawn:
        data = import_module(f"classroom.homework.{TOPICS[self.number - 1]}.data")
        return data.draw(generator(self.seed, self.name))

    @cached_property
    def _checks_and_preamble(self) -> tuple[list[Check], str]:
        source, checks, shared = self._source("checks.py"), [], []
        for node in ast.parse(source).body:
            code = ast.get_source_segment(source, node) or ""
            match node:
                case ast.FunctionDef(decorator_list=[ast.Call() as call]):
                    options = {k.arg: ast.unparse(k.value) for k in call.keywords}
                    checks.append(
                        Check(
                            question=node.name.partition("_")[0],
                            code=f"@{ast.unparse(call)}\n{code}",
                            points=int(options["points"]),
                            hidden=options.get("hidden") == "True",
                            reads=[argument.arg for argument in node.args.args],
                        )
                    )
                case _ if not code.startswith("TRUTH"):
                    shared.append(code)
        return checks, "\n".join(shared)

    @property
    def checks(self) -> list[Check]:
        return self._checks_and_preamble[0]

    @property
    def rubric(self) -> str:
        cells = jupytext.reads(self._source("notebook.py"), "py:percent").cells
        return next(c.source for c in cells if "rubric" in c.metadata.get("tags", []))

    @property
    def written_marks(self) -> int:
        return sum(map(int, re.findall(r"^\| (\d+) \|", self.rubric, re.M)))

    def test_files(self, hidden: bool) -> dict[str, str]:
        """Each question's file for otter-grader, with or without the hidden checks."""
        checks, preamble = self._checks_and_preamble
        truth = [f"TRUTH = {self.drawn.truth!r}"] if hidden else []
        files: dict[str, list[str]] = {}
        for check in checks:
            if hidden or not check.hidden:
                head = [preamble, f'OK_FORMAT = False\nname = "{check.question}"']
                files.setdefault(check.question, head + truth).append(check.code)
        return {f"{name}.py": "\n\n".join(file) + "\n" for name, file in files.items()}

    def notebook(self, solved: bool) -> nbformat.NotebookNode:
        """What a student is given or, if `solved`, the solution with its rubric."""
        title, *body = jupytext.reads(self._source("notebook.py"), "py:percent").cells
        instructions = INSTRUCTIONS.format(
            name=self.name,
            automatic=sum(check.points for check in self.checks),
            written=self.written_marks,
            stamp=self.stamp,
        )
        cells = [
            new_markdown_cell(f"{title.source}\n\n{instructions}"),
            new_code_cell(SET_UP.format(name=self.name)),
        ]
        question = ""
        for cell in body:
            tags, text = cell.metadata.get("tags", []), cell.source
            if heading := re.match(r"## Question (\d+)", text):
                question = f"q{heading[1]}"
            checks = [check for check in self.checks if check.question == question]
            if "answer" in tags:
                wanted = [*dict.fromkeys(name for c in checks for name in c.reads)]
                cells.append(
                    new_code_cell(text if solved else blank_answer(text, wanted))
                )
                cells.append(new_code_cell(f'grader.check("{question}")'))
            elif "rubric" in tags:
                cells.append(
                    new_markdown_cell(f"{WRITTEN}\n\n{text if solved else PROMPT}")
                )
            elif cell.cell_type == "code":
                cells.append(new_code_cell(text))
            else:
                marks = sum(check.points for check in checks) or self.written_marks
                if heading:
                    text = text.replace("\n", f" ({marks} marks)\n", 1)
                cells.append(new_markdown_cell(text))
        return new_notebook(cells=cells, metadata={"kernelspec": KERNEL})

    def write_archive(self, folder: Path) -> Path:
        """The zip that goes with the notebook: the tables and the public checks."""
        path = folder / f"{self.name}.zip"
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:
            for name, table in self.drawn.tables.items():
                archive.writestr(f"{self.name}/{name}.csv", table.to_csv(index=False))
            for name, code in self.test_files(hidden=False).items():
                archive.writestr(f"{self.name}/tests/{name}", code)
        return path
