"""Programs and models from release 30f4a90. Never regenerate the fixtures: they stand for what users have."""

import json
import pickle
from dataclasses import replace
from importlib import import_module
from inspect import signature
from pathlib import Path

import pandas as pd
import pytest
import torch

from gradframe_nb import load_model
from gradframe_nb._aliases import _RENAMED

RELEASED = Path(__file__).parent / "fixtures/30f4a90"
NAMES = json.loads((RELEASED / "names.json").read_text(encoding="utf-8"))
MODELS = sorted([*RELEASED.glob("*.pickle"), *RELEASED.glob("*.gradframe")])


@pytest.mark.parametrize("module", NAMES)
def test_every_name_is_importable_from_its_old_path(module):
    starred = {}
    exec(f"from {module} import *", starred)
    for name, about in NAMES[module].items():
        assert starred[name] is getattr(import_module(module), name)
        assert set(about.get("members", ())) <= set(dir(starred[name]))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.name)
def test_a_saved_or_pickled_model_predicts_the_same(path):
    model = (
        pickle.loads(path.read_bytes())
        if path.suffix == ".pickle"
        else load_model(path)
    )
    rows = pd.read_csv(RELEASED / "rows.csv", parse_dates=["joined"])
    X = rows.drop(columns=rows.filter(like="expected").columns)
    predicted = (
        model.predict(X) if path.stem == "regressor" else model.predict_proba(X)[:, -1]
    )
    assert predicted == pytest.approx(rows[f"expected_{path.stem}"], rel=1e-5, abs=1e-5)


def accepted(thing):
    """The parameters that can be passed by position, and every one that has a name."""
    parameters = signature(thing).parameters.values()
    positional = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    return positional, {p.name for p in parameters}


@pytest.mark.parametrize("module", NAMES)
def test_old_arguments_keep_their_places_and_names(module):
    for name, about in NAMES[module].items():
        if not about.get("positional", about.get("keyword")):
            continue
        thing = getattr(import_module(module), name)
        home = _RENAMED.get(thing.__module__.removeprefix("gradframe_nb."), {})
        new = dict(entry.split("=") for entry in home.get(thing.__name__, "").split())
        positional, named = accepted(thing)
        old = [new.get(one, one) for one in about.get("positional", ())]
        assert positional[: len(old)] == old, name
        assert {new.get(one, one) for one in about.get("keyword", ())} <= named, name


def test_a_method_written_with_the_old_names_trains():
    from gradframe_nb.method.batches import Dealer, Run
    from gradframe_nb.method.networks import MLP, Ramps
    from gradframe_nb.method.training import Method, Schedule, Trainer, toy_domains

    class Scaled(Method):
        def own_parameters(self, weights, head, n_domains):
            return (
                super()
                .own_parameters(weights, head, n_domains)
                .new_ones(len(weights), 1)
            )

        def output_scale(self, own):
            return own[:, 0]

        def objective(self, step):
            assert step.dice.order(2).shape == step.dice.roll("random", (2,)).shape
            return step.risks(step.outputs() * step.own[..., None, None]).mean(1)

    rows, split = toy_domains([1, 1], n=100)
    network = MLP(6, ramps=Ramps.at_quantiles(rows.x.numpy(), 2))
    schedule = replace(Schedule(epochs=1, epoch=3), epoch=5)
    run = replace(Run(split, knob=1.0), knob=2.0)
    stack = Trainer(rows, network, schedule=schedule).train(Scaled(), [run])
    assert (schedule.epoch, schedule.steps_per_epoch, Schedule.epoch) == (5, 5, 50)
    assert run.knob == run.setting == 2 and network.ramps is network.encoding
    assert stack.own[0, 0] == stack.scale[0] != 1
    assert Dealer(run, 8, True).deal(3).shape == (3, 2, 4)


def test_a_network_that_inherits_nothing_trains():
    from gradframe_nb.method.batches import Run
    from gradframe_nb.method.minmax import GRADFrame
    from gradframe_nb.method.training import Schedule, Trainer, toy_domains

    class Line:
        head = torch.ones(6, dtype=torch.bool)

        def initial(self, seed):
            return torch.zeros(6)

        def snapshot(self, weights):
            return weights.detach().clone()

        def __call__(self, weights, x, drop=None, mute=None):
            return x @ weights[..., None], x

    rows, split = toy_domains([1, 1], n=300)
    trainer = Trainer(rows, Line(), schedule=Schedule(2, 20, learning_rate=0.05))
    assert trainer.train(GRADFrame(), [Run(split)]).weights[0, 0] > 0.7
