"""A cached result is reused only when nothing that made it has changed."""

import sys
from time import perf_counter_ns
from types import ModuleType

import joblib
import pytest
import torch

from gradframe_nb.method.jobs import run_jobs
from gradframe_nb.method.keys import fingerprint

PROGRAM = """
import numpy as np, torch
from dataclasses import dataclass
from functools import cache, cached_property, partial
from gradframe_nb import Method
ARRAY, TENSOR, INNER = np.full(3, {array}), torch.tensor({tensor}), np.ones({inner})
class Settings:
    rate = {instance}
SETTINGS, SCALED = Settings(), partial(max, {partial})
@cache
def helper(x, *, by={keyword}):
    return x * by
@dataclass(frozen=True)
class Mine(Method):
    weights = torch.tensor({attribute})
    @property
    def a(self): return {property}
    @cached_property
    def b(self): return {cached}
    @staticmethod
    def c(): return {static}
    @classmethod
    def d(cls): return {classmethod}
    def objective(self, step):
        return ARRAY, TENSOR, helper(1), SETTINGS.rate, SCALED, (lambda: INNER)()
"""
PLACES = "array tensor inner instance partial keyword attribute property cached static classmethod"


def written(**changes):
    names = {"__name__": "__main__"}
    exec(PROGRAM.format(**dict.fromkeys(PLACES.split(), 1) | changes), names)
    return names["Mine"]()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("place", PLACES.split())
def test_whatever_a_method_reads_is_in_its_key(place):
    assert (
        fingerprint(written())
        == fingerprint(written())
        != fingerprint(written(**{place: 2}))
    )


def test_one_cell_of_a_large_tensor_is_in_the_key():
    table = torch.zeros(1000, 100)
    before = fingerprint(table)
    table[500, 50] = 1e-6
    assert fingerprint(table) != before


def stamp(*_):
    return perf_counter_ns()


def test_what_cannot_be_keyed_is_run_again_and_the_rest_is_not(tmp_path, monkeypatch):
    config = ModuleType("config")
    monkeypatch.setitem(sys.modules, "config", config)
    config.__file__ = str(tmp_path / "config.py")
    jobs = [(1,), (lambda: open("rate.txt"),), (lambda: config.rate,)]  # noqa: SIM115
    with pytest.warns(UserWarning, match="not cached"):
        first, second = (run_jobs(stamp, None, jobs, cache=tmp_path) for _ in range(2))
    assert [a == b for a, b in zip(first, second)] == [True, False, False]
    assert len(list(tmp_path.iterdir())) == 1


def test_every_core_means_one_process_beside_a_gpu(monkeypatch):
    asked, parallel = [], joblib.Parallel
    monkeypatch.setattr(
        joblib,
        "Parallel",
        lambda n, **options: asked.append(n) or parallel(1, **options),
    )
    monkeypatch.setattr(joblib, "effective_n_jobs", lambda n: 4 if n < 0 else n)
    for gpu, device in [(False, "auto"), (True, "auto"), (True, "cpu")]:
        monkeypatch.setattr(torch.cuda, "is_available", lambda gpu=gpu: gpu)
        run_jobs(stamp, None, [()], n_jobs=-1, device=device)
    assert asked == [-1, -1]  # beside a GPU in use, the jobs ran in this process


UNKEYABLE = {
    "a module of the user's": "import config\ndef read(): return config.rate",
    "an import inside": "def read():\n    import config\n    return config.rate",
    "a name imported inside": "def read():\n    from config import rate\n    return rate",
    "the environment": "import os\ndef read(): return os.environ['RATE']",
    "a reader by another name": "from numpy import load as get\ndef read(): return get('rate')",
    "what can't be pickled": "from threading import Lock\nLOCK = Lock()\ndef read(): return LOCK",
    "a TorchScript function": "import torch\nNEG = torch.jit.CompilationUnit('def f(x): return -x\\n').f\ndef read(): return NEG",
    "a refusal with no message": "class Shy(list):\n    def __iter__(self): raise OSError\nSHY = Shy()\ndef read(): return SHY",
    "state kept from pickle": "class Shy:\n    def __getstate__(self): return {}\nSHY = Shy()\ndef read(): return SHY",
    "a name in a text": "def read(): return eval('RATE')",
    "a module looked up": "import sys\ndef read(): return sys.modules['config'].rate",
}
HOLDERS = {
    "a method": "class Mine:\n    def objective(self): return read()\nheld = Mine()",
    "a dict": "held = {'a': read, 'b': 1}",
    "a dict's key": "held = {read: 1, 2: 3}",
    "a set": "held = {read, 1}",
    "a frozen set": "held = frozenset([read])",
}


def held(program):
    names = {"__name__": "__main__"}
    exec(program, names)
    return names["held"]


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("reader", UNKEYABLE)
def test_what_cannot_be_keyed_is_found_at_any_depth(reader, holder, monkeypatch):
    config = ModuleType("config")
    config.__file__ = "config.py"
    monkeypatch.setitem(sys.modules, "config", config)
    thing = held(f"{UNKEYABLE[reader]}\n{HOLDERS[holder]}")
    with pytest.warns(UserWarning, match="not cached"):
        assert fingerprint(thing) is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("holder", HOLDERS)
def test_a_function_is_keyed_by_its_code_at_any_depth(holder):
    one, again, other = (
        fingerprint(held(f"def read(): return {value}\n{HOLDERS[holder]}"))
        for value in (1, 1, 2)
    )
    assert one == again != other


INDIRECT = {
    "a metaclass": "class Meta(type):\n    rate = {}\nclass held(metaclass=Meta): pass",
    "a setter": "class held:\n    rate = property(None, lambda self, value: {})",
    "a borrowed name": "import functools, torch\nheld = functools.wraps(torch.relu)(lambda x: {})",
    "a package's wrapper": "import torch\nheld = torch.vmap(torch.sum, in_dims={})",
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("way", INDIRECT)
def test_code_that_is_reached_indirectly_is_in_the_key(way):
    one, again, other = (fingerprint(held(INDIRECT[way].format(v))) for v in (1, 1, 2))
    assert one == again != other
