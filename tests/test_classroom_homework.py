"""The homework's checks, run in this process on right, blank and mistaken answers."""

import re
from functools import cache
from shutil import unpack_archive
from zipfile import ZipFile

import pytest
from otter.test_files.exception_test import ExceptionTestFile

from classroom.assignment import TOPICS, Assignment
from classroom.markbook import possible_marks
from classroom.run_submission import hints

NUMBERS = range(1, len(TOPICS) + 1)
homework = cache(Assignment)


def code_of(assignment, solved):
    cells = assignment.notebook(solved).cells
    code = [cell.source for cell in cells if cell.cell_type == "code"]
    return "\n".join(text for text in code if "grader" not in text)


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(assignment, code, hidden=True):
        unpack_archive(assignment.write_archive(tmp_path))
        exec(code, variables := {})
        files = map(
            ExceptionTestFile.from_string, assignment.test_files(hidden).values()
        )
        results = {file.name: file for file in files}
        for result in results.values():
            result.run(variables)
        return results

    return run


@pytest.mark.parametrize("seed", ["a", "another phrase", "2026"])
@pytest.mark.parametrize("number", NUMBERS)
def test_the_solution_gets_full_marks(check, number, seed):
    assignment = homework(number, seed)
    results = check(assignment, code_of(assignment, solved=True))
    assert [hint for result in results.values() for hint in hints(result)] == []
    assert sum(result.score for result in results.values()) == 14
    assert assignment.written_marks == 6


@pytest.mark.parametrize("number", NUMBERS)
def test_a_blank_gets_nothing_and_each_public_check_says_what_to_do(check, number):
    assignment = homework(number, "a")
    blank = code_of(assignment, solved=False)
    assert not any(result.score for result in check(assignment, blank).values())
    for result in check(assignment, blank, hidden=False).values():
        assert re.match("Return|Set", hints(result)[0])


@pytest.mark.parametrize("number", NUMBERS)
def test_students_get_no_solution_rubric_hidden_check_or_truth(number, tmp_path):
    assignment = homework(number, "a secret phrase")
    with ZipFile(assignment.write_archive(tmp_path)) as archive:
        tests = [archive.read(n).decode() for n in archive.namelist() if ".py" in n]
    cells = assignment.notebook(solved=False).cells
    given = "\n".join([*tests, *(cell.source for cell in cells)])
    for secret in (
        "TRUTH",
        "hidden=True",
        "secret phrase",
        "| marks |",
        "    return np",
    ):
        assert secret not in given
    solved = assignment.notebook(solved=True).cells
    answers = [
        k - 1 for k, cell in enumerate(cells) if cell.source[:12] == "grader.check"
    ]
    assert len(answers) == len(possible_marks(assignment))
    for k in answers:
        for line in solved[k].source.splitlines():
            if len(line) > 25 and not re.match(r'def |\s*"""', line):
                assert line.strip() not in given


@pytest.mark.parametrize("number", NUMBERS)
def test_the_seed_decides_the_answers(number):
    truth = homework(number, "a").drawn.truth
    assert truth == Assignment(number, "a").drawn.truth
    assert truth != homework(number, "2026").drawn.truth


# The homework, a change to its solution, the marks lost, and the hint.
MISTAKES = [
    (1, "range(500)", "range(1)", {"q1": 4}, "one round"),
    (1, "q = source_share\n", "q = source_share = 0.5\n", {"q1": 2}, "Divide by π"),
    (1, " if s**2 < 2 else np.inf", " if s**2 < 2 else np.nan", {"q2": 1}, "np.inf"),
    (1, "1 / (s * np.sqrt(2 - s**2))", "1 / np.sqrt(2 - s**2)", {"q2": 3}, "factor 1/s"),
    (1, "[same_rule, same_classes]", "[same_classes, same_rule]", {"q3": 2}, "class's means"),
    (2, "weights[order] -= taken", "weights[order[0]] -= taken.sum()", {"q1": 3}, "negative"),
    (2, "return weights", "return weights[order]", {"q1": 5}, "sorted order"),
    (2, "np.clip(1 - price * margins, 0, 1)", "np.maximum(1 - price * margins, 0)", {"q2": 3, "q3": 3}, "already wrong"),
    (2, " / np.linalg.norm(w)", "", {"q3": 5}, "length of w"),
    (3, "months < month - gap", "months <= month - gap", {"q1": 4}, "month 1 alone"),
    (3, "months < month - gap", "np.isin(months, np.unique(months[months < month])[:-gap])", {"q1": 2}, "calendar months"),
    (3, "at_most**k) / n", "at_most**k)", {"q2": 4}, "divide by n"),
    (3, "(by_outcome.loc[1] - by_outcome.loc[0]).abs()", "changes.abs().mean()", {"q3": 6}, "changed the most"),
    (3, "(by_outcome.loc[1] - by_outcome.loc[0])", "export[columns].corrwith(export.churn)", {"q3": 6}, "known on the day"),
    (3, "!= leaky_column]", '!= leaky_column] + ["shop_rate"]', {"q3": 3}, "shop_rate"),
    (4, "np.clip(crossing, min(m0, m1), max(m0, m1))", "crossing", {"q1": 2}, "outside the two means"),
    (4, "np.sqrt(1 + strength) - 1", "np.sqrt(strength)", {"q2": 4}, "cross term"),
    (4, "anchored.nlargest(2)", "pooled.nlargest(2)", {"q3": 5}, "more correlated"),
    (5, "np.maximum.accumulate(scaled)", "scaled", {"q1": 2}, "running maximum"),
    (5, "(m - 1) * rho", "m * rho", {"q2": 3}, "m - 1 others"),
    (5, " & (gains.mean() > 0)", "", {"q3": 1}, "sign"),
    (5, 'losses.groupby("customer").mean()', "losses", {"q3": 3}, "customer's mean"),
    (5, "holm(stats.ttest_1samp(gains, 0).pvalue)", "stats.ttest_1samp(gains, 0).pvalue", {"q3": 1}, "Holm"),
    (5, "jumps[changed_column].idxmax()", "jumps[changed_column].idxmax() - 1", {"q4": 2}, "old rule"),
]  # fmt: skip


@pytest.mark.parametrize("number, right, wrong, lost, hint", MISTAKES)
def test_a_typical_mistake_loses_its_marks_with_a_hint(
    check, number, right, wrong, lost, hint
):
    assignment = homework(number, "a")
    code = code_of(assignment, solved=True)
    assert code.count(right) == 1
    results = check(assignment, code.replace(right, wrong))
    losses = {
        q: r.possible - r.score for q, r in results.items() if r.score < r.possible
    }
    assert losses == lost
    assert hint in " ".join(hints(results[min(lost)]))
