"""The lessons as students get them."""

import re
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from classroom.blanks import blank_functions

SOLUTION = re.compile(r"^#### Solution\b", re.M)
SECTION = re.compile(r"^#{1,3} ", re.M)
# The functions of lesson 3 that its text specifies in full.
TO_RETYPE = (
    "make_domain",
    "row_losses",
    "representation",
    "train",
    "objective",
    "ascend",
    "gradframe",
)
RETYPE = (
    "**In this copy, the method's functions are blank.** Write each from the text above "
    "it. The stored outputs show what you should get, and the cell under *The library "
    "does the same* checks your ascent."
)


def _without_solutions(cells: list[NotebookNode]) -> Iterator[NotebookNode]:
    """A solution runs from its heading to the next section, over any number of cells."""
    solving = False
    for cell in cells:
        if cell.cell_type != "markdown":
            if not solving:
                yield cell
            continue
        for part in re.split(r"^(?=#{1,3} |#### Solution\b)", cell.source, flags=re.M):
            if SOLUTION.match(part):
                solving = True
                yield new_code_cell("")
            elif SECTION.match(part):
                solving = False
            if part.strip() and not solving:
                yield new_markdown_cell(part.strip())


def _outside_the_site(cell: NotebookNode) -> Iterator[NotebookNode]:
    """Only Quarto reads directives, and the folder has no pages but the lessons."""
    if cell.cell_type == "markdown":
        other_page = r"\[([^\]]+)\]\((?:studies|reference|library)/[^)]*\)"
        cell.source = re.sub(other_page, r"\1 (on the course's site)", cell.source)
        yield cell
        return
    caption = re.search(r'^#\| fig-cap: "(.*)"$', cell.source, re.M)
    cell.source = re.sub(r"^#\|.*\n?", "", cell.source, flags=re.M)
    if cell.source.strip():
        yield cell
    if caption:
        yield new_markdown_cell(f"**Figure.** {caption[1]}")


def student_copy(path: Path) -> NotebookNode:
    """The lesson without its solutions, with an empty cell under each exercise."""
    notebook = nbformat.read(path, 4)
    cells = [part for cell in notebook.cells for part in _outside_the_site(cell)]
    notebook.cells = list(_without_solutions(cells))
    return notebook


def blanked_copy(student: NotebookNode) -> NotebookNode:
    """Lesson 3 for a student to retype."""
    notebook = deepcopy(student)
    for cell in notebook.cells:
        if cell.cell_type == "code" and re.search(r"^def ", cell.source, re.M):
            cell.source = blank_functions(cell.source, only=TO_RETYPE)
    notebook.cells[0].source += f"\n\n{RETYPE}"
    return notebook
