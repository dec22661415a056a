"""Runs one notebook through otter-grader: `python run_submission.py`, in its folder.

The folder holds submission.ipynb and tests/, and gains outcome.json. This is a process of
its own, so that the marker can stop it at the time limit.
"""

import json
from pathlib import Path

from otter.execute import grade_notebook
from otter.test_files import TestFile


def hints(result: TestFile) -> list[str]:
    """The messages of the failed checks, without otter's quotation of the check's code."""
    messages = []
    for case in result.test_case_results:
        if not case.passed:
            kind, _, text = (case.message or "").split("\n", 3)[-1].partition(": ")
            raised = f"A check of your answer raised {kind}: {text}"
            messages.append(text if kind == "AssertionError" else raised)
    return list(dict.fromkeys(messages))


def main() -> None:
    tests = Path("tests").resolve()
    results = grade_notebook(
        "submission.ipynb",
        test_dir=tests.as_posix(),
        tests_glob=[path.as_posix() for path in sorted(tests.glob("*.py"))],
    )
    if results.has_catastrophic_failure():
        raise RuntimeError("The checks could not run after the notebook's last cell.")
    outcome = {
        "marks": {name: result.score for name, result in results.results.items()},
        "hints": {name: hints(result) for name, result in results.results.items()},
        "errors": [
            f"{output.ename}: {output.evalue}"[:200]
            for cell in results.notebook.cells
            for output in cell.get("outputs", [])
            if output.output_type == "error"
        ],
    }
    Path("outcome.json").write_text(json.dumps(outcome), encoding="utf-8")


if __name__ == "__main__":
    main()
