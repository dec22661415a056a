"""Every public name has a complete docstring, and an example that runs."""

import doctest
import inspect

import pytest

import gradframe_nb
from tools import api

THINGS = {name: getattr(gradframe_nb, name) for name in api.NAMES}
THINGS |= {
    f"{name}.{key}": method
    for name, thing in THINGS.items()
    for key, method in api.methods(thing).items()
}


@pytest.mark.parametrize("name", THINGS)
def test_every_parameter_and_the_result_are_described(name):
    thing = THINGS[name]
    sections = api.sections(thing)
    described = {
        key.strip("* "): text
        for title in ("Parameters", "Attributes")
        for keys, _, text in api.entries(sections.get(title, ""))
        for key in keys.split(",")
    }
    assert [p.name for p in api.parameters(thing) if not described.get(p.name)] == []
    if not inspect.isclass(thing) and inspect.signature(thing).return_annotation:
        assert "Returns" in sections


@pytest.mark.parametrize("name", api.NAMES)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(
        inspect.getdoc(THINGS[name]), {}, name, None, 0
    )
    flags = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    failed, attempted = doctest.DocTestRunner(optionflags=flags).run(example)
    assert attempted and not failed


def test_a_signature_can_be_pasted():
    code = (
        api.signature("compare", gradframe_nb.compare)
        .strip("`")
        .removeprefix("python\n")
    )
    pasted = {}
    exec(f"def {code.strip()}: pass", pasted)
    assert api.parameters(pasted["compare"]) == api.parameters(gradframe_nb.compare)
