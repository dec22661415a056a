"""The four extension points, and the mistakes that a new method can make."""

import pickle
from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from gradframe_nb import (
    DGClassifier,
    DGRegressor,
    GRADFrameClassifier,
    Method,
    Recipe,
    compare,
    load_model,
    make_task,
)
from gradframe_nb.baselines.alignment import CORAL, DANN
from gradframe_nb.baselines.methods import METHODS
from gradframe_nb.method.batches import Rows, Run, StackedRandom
from gradframe_nb.method.domains import Split
from gradframe_nb.method.modules import ModuleNetwork
from gradframe_nb.method.networks import MLP
from gradframe_nb.method.optimiser import Schedule
from gradframe_nb.method.toy import toy_domains
from gradframe_nb.method.training import ERM, BalancedERM, Trainer
from gradframe_nb.models.estimators import estimator_for

ROWS, SPLIT = toy_domains([1, 0, -1], n=100)
PLAIN = replace(
    Recipe.named("paper"), hidden=(8,), epochs=1, batch_size=24, learning_rate=0.03
)


@pytest.fixture
def task(customers):
    return make_task(customers, "churn", "joined", domains=3)


def fitted(model, task):
    return model.fit(task.source.X, task.source.y, task.source.groups)


def first_step(method):
    trainer = Trainer(ROWS, MLP(6, hidden=(5,)), device="cpu")
    step = trainer._first_step(method, [Run(SPLIT)])
    step.batch = ROWS.take(np.arange(300).reshape(1, 3, 100), trainer.device)
    step.random = StackedRandom([], trainer.device)
    return step


def test_coral_is_the_mean_over_pairs_of_domains():
    step = first_step(CORAL(2.0))
    z = step.forward()[1][0]
    gaps = [
        (z[i].mean(0) - z[j].mean(0)).square().mean()
        + (z[i].T.cov() - z[j].T.cov()).square().mean()
        for i, j in [(0, 1), (0, 2), (1, 2)]
    ]
    assert torch.allclose(
        CORAL(2.0).objective(step), step.risks().mean() + 2 * sum(gaps) / 3
    )


def test_dann_trains_the_discriminator_and_reverses_its_gradient():
    step, count = first_step(DANN(0.5)), len(MLP(6, hidden=(5,)).head)
    logits = MLP(5, 3, (32,))(step.auxiliary, step.forward()[1].flatten(1, 2))[0]
    confusion = nn.functional.cross_entropy(logits[0], torch.arange(300) // 100)
    expected = step.gradient(confusion[None])
    expected[:, :count] *= -0.5
    expected += step.gradient(step.risks().mean(1))
    assert torch.allclose(DANN(0.5).gradient(step), expected, atol=1e-6)


def test_a_method_with_no_penalty_weights_domains_as_erm_does():
    codes = np.repeat([0, 1], [900, 100])
    rows = Rows(torch.zeros(1000, 1), torch.tensor(codes[:, None]).float())
    trainer = Trainer(
        rows, MLP(1, hidden=()), schedule=Schedule(1, 300, 64, 0.05, averaging=0.98)
    )
    rates = [
        float(
            trainer.train(method, [Run(Split.of(codes, 0, 0))])
            .outputs(rows.x[:1])
            .sigmoid()
        )
        for method in (ERM(), Method(), CORAL(0), DANN(0), BalancedERM())
    ]
    assert rates == pytest.approx([0.1, 0.1, 0.1, 0.1, 0.5], abs=0.02)


def test_a_resumed_run_goes_on_as_if_it_had_never_stopped():
    one_batch = Split((np.arange(50),), (np.arange(0),))

    def train(steps, runs):
        schedule = Schedule(1, steps, 50, 0.01, averaging=0.9)
        return Trainer(ROWS, MLP(6), schedule=schedule).loop(
            ERM(), runs, checkpoints=True
        )

    saved = [train(steps, [Run(one_batch)]).checkpoints[0] for steps in (3, 7)]
    resumed = train(5, [Run(one_batch, resume=one) for one in saved])
    for weights, steps in zip(resumed.weights, (8, 12)):
        assert torch.allclose(
            weights, train(steps, [Run(one_batch)]).weights[0], atol=1e-4
        )


def test_a_resumed_run_keeps_its_best_model_unless_it_finds_a_better():
    trainer = Trainer(ROWS, MLP(6), schedule=Schedule(20, 10))
    first = trainer.loop(ERM(), [Run(SPLIT)], checkpoints=True)
    wild = replace(trainer, schedule=Schedule(2, 10, learning_rate=0.5))
    again = wild.loop(ERM(), [Run(SPLIT, resume=first.checkpoints[0])])
    assert torch.equal(again.weights, first.weights)
    assert len(again.history[0]) == len(first.history[0]) + 2


def test_copies_leave_the_callers_table_alone():
    for rows in (Rows(ROWS.x.clone(), ROWS.y), ROWS.with_room()):
        x = rows.x
        first, second = (rows.with_copies(np.array([k])) for k in (3, 4))
        assert rows.x is x and torch.equal(x, ROWS.x)
        assert torch.equal(first.x[-1], x[3]) and torch.equal(second.x[-1], x[4])


class SignDescent(Method):
    def update(self, step):
        gradient = step.gradient(self.objective(step))
        with torch.no_grad():
            step.parameters -= 0.02 * gradient.sign()


def test_an_update_that_never_calls_adam(task):
    model = fitted(DGClassifier(SignDescent(), recipe=PLAIN, random_state=0), task)
    assert model.score(task.target.X, task.target.y) > 0.75


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            {"objective": lambda _, step: step.risks().mean()},
            "Mine: .*one number for each",
        ),
        ({"objective": lambda _, step: None}, "one number for each"),
        (
            {"objective": lambda _, step: step.risks().mean(1) + step.risks().var()},
            "another's weights",
        ),
        (
            {"objective": lambda _, step: step.risks().mean(1).detach()},
            "doesn't depend",
        ),
        (
            {"update": lambda _, step: step.memory.update(count=1)},
            "first axis is the models",
        ),
        ({"strength": 2.0}, "has no effect"),
        ({"grid": [(1, 2), (3, 4)]}, "dict of lists"),
        ({"grid": {"strenght": [1, 2]}}, "dataclass fields: strength"),
    ],
)
def test_a_mistake_in_a_method_is_named(task, body, message):
    mine = type("Mine", (Method,), body)()
    with pytest.raises(ValueError, match=message):
        compare(task, [mine], recipe=PLAIN)
    with pytest.raises(ValueError, match=message):
        fitted(DGClassifier(mine, recipe=PLAIN), task)


@dataclass(frozen=True)
class Signed(Method):
    """It learns only where its strength and its sign are both 1."""

    sign: float = 1.0
    grid = (0.0, 1.0)

    def objective(self, step):
        return self.sign * step.strength * step.risks().mean(1)


def test_grids_are_searched_or_the_notes_say_why_not(task):
    methods = {
        "own grid": Signed(),
        "as given": Signed(0.5),
        "two settings": (Signed(), {"strength": [0, 1], "sign": [-1, 1]}),
    }
    result = compare(task, methods, 1, recipe=PLAIN)
    assert result.settings == {
        "own grid": 1,
        "as given": None,
        "two settings": {"strength": 1, "sign": 1},
    }
    assert result.summary()["average"].min() > 0.8
    assert "as given ran with 0.5" in repr(
        result
    ) and "own grid sets no strength" in repr(result)


def test_unequal_domains_are_noted(task):
    task.source.groups = task.source.groups.cat.codes > 0
    assert "'erm-balanced'" in compare(task, [Signed(1)], 1, recipe=PLAIN).notes[-1]


@pytest.mark.filterwarnings("ignore:GRADFrame uses domains")
def test_fixed_columns_by_name_in_compare(task):
    def predicted(method, **options):
        return compare(task, {"m": method}, 1, recipe=PLAIN, **options).predictions["m"]

    moving = GRADFrameClassifier(
        (0, 0), radius=3, recipe=replace(PLAIN, move_categories=False)
    )
    fixed = replace(moving, fixed_columns=["spend"])
    assert not np.allclose(predicted(moving), predicted(fixed))
    assert not np.allclose(*(predicted(make_pipeline(one)) for one in (moving, fixed)))
    assert not np.allclose(
        predicted("gradframe"), predicted("gradframe", fixed_columns="spend")
    )
    with pytest.raises(ValueError, match="Did you mean 'spend'"):
        predicted(replace(moving, fixed_columns=["spned"]))


@pytest.mark.parametrize("name", ["gradframe", "erm", "boosting", "erm-recent", "vrex"])
def test_an_estimator_repeats_what_compare_scored(task, quick, name):
    result = compare(task, [name], 1, recipe=quick)
    model = estimator_for(
        name, result.settings[name], task.kind, recipe=quick, random_state=0
    )
    assert np.allclose(
        fitted(model, task).predict_proba(task.target.X), result.predictions[name][0]
    )


@pytest.mark.parametrize(
    "member", [RandomForestClassifier(20), KNeighborsClassifier(), LinearSVC()]
)
def test_any_estimator_is_a_member(task, member, tmp_path):
    useless = replace(PLAIN, learning_rate=1e-9)
    alone, joined = (
        fitted(GRADFrameClassifier((1, 1), recipe=recipe, random_state=0), task)
        for recipe in (useless, replace(useless, estimators=[(member, 0.9)]))
    )
    X, y = task.target.X, task.target.y
    assert joined.score(X, y) > max(alone.score(X, y), 0.7)
    assert np.array_equal(
        pickle.loads(pickle.dumps(joined)).predict(X), joined.predict(X)
    )
    with pytest.raises(ValueError, match="joblib.dump"):
        joined.save(tmp_path / "m")


def test_a_member_gets_the_fictitious_rows_and_must_suit_the_label(task):
    recipe = replace(PLAIN, estimators=[KNeighborsClassifier()])
    model = fitted(GRADFrameClassifier((1, 1), recipe=recipe), task)
    seen = model._ensemble.stacks[-1].models[0].n_samples_fit_
    assert seen == len(task.source.X) + len(model.fictitious_)
    with pytest.raises(ValueError, match="needs a classifier"):
        fitted(DGClassifier(recipe=replace(PLAIN, estimators=[Ridge()])), task)


class Tokens(nn.Module):
    def __init__(self, n_inputs, n_outputs, recurrent=False):
        super().__init__()
        self.fixed = nn.Parameter(torch.randn(8), requires_grad=False)
        self.tokens = nn.Sequential(nn.Linear(n_inputs, 8), nn.BatchNorm1d(8))
        self.block = (
            nn.LSTM(4, 4, batch_first=True)
            if recurrent
            else nn.TransformerEncoderLayer(4, 2, 8, dropout=0, batch_first=True)
        )
        self.head = nn.Linear(8, n_outputs)

    def forward(self, x):
        h = self.block((self.tokens(x) + self.fixed).view(-1, 2, 4))
        return self.head((h[0] if isinstance(h, tuple) else h).flatten(1))


@pytest.mark.parametrize("recurrent", [False, True])
@pytest.mark.parametrize("name", ["iga", "mldg", "gradframe"])
def test_attention_and_lstms_train_with_second_derivatives_and_the_ascent(
    task, name, recurrent
):
    model = DGClassifier(
        replace(METHODS[name], strength=0.1),
        network=lambda *sizes: Tokens(*sizes, recurrent),
        recipe=PLAIN,
        random_state=0,
    )
    assert fitted(model, task).score(task.target.X, task.target.y) > 0.7


def test_cudnn_is_off_only_where_an_lstm_may_be_differentiated():
    network, seen = ModuleNetwork(Tokens(6, 1, recurrent=True)), []
    weights = network.initial(0)[None]
    network.module.block.register_forward_hook(
        lambda *_: seen.append(torch.backends.cudnn.enabled)
    )
    for mode in (torch.enable_grad, torch.no_grad):
        with mode():
            network(weights, ROWS.x[None])
    assert seen == [False, True] and torch.backends.cudnn.enabled


def test_a_module_keeps_the_encoding_and_the_linear_member_and_is_saved(
    task, quick, tmp_path
):
    model = fitted(DGClassifier(network=Tokens, recipe=quick), task)
    networks, line = model._ensemble.stacks[:2]
    assert networks.network.encoding is not None and line.network.hidden == ()
    model.save(tmp_path / "m")
    loaded = load_model(tmp_path / "m", network=Tokens)
    assert np.array_equal(
        loaded.predict_proba(task.target.X), model.predict_proba(task.target.X)
    )
    for network, message in [(None, "Give it again"), (nn.Linear, "That had .*tokens")]:
        with pytest.raises(ValueError, match=message):
            load_model(tmp_path / "m", network)


def test_a_module_built_for_the_plain_features_gets_them_and_a_warning(quick):
    model = DGClassifier(network=nn.Sequential(nn.Linear(6, 1)), recipe=quick)
    with pytest.warns(UserWarning, match="piecewise-linear"):
        model.fit(ROWS.x.numpy(), ROWS.x[:, 0].numpy() > 0)


IMAGES = torch.randn(240, 1, 2, 2, generator=torch.Generator().manual_seed(0))


def loaders(y, sizes=(100, 60, 40)):
    parts = zip(IMAGES[: sum(sizes)].split(sizes), y[: sum(sizes)].split(sizes))
    return [DataLoader(TensorDataset(*part), 17, shuffle=True) for part in parts]


def flat(_, n_outputs):
    return nn.Sequential(
        nn.Flatten(), nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, n_outputs)
    )


@pytest.mark.parametrize("name", METHODS)
def test_every_method_streams_or_refuses_by_name(name):
    method, y = METHODS[name], 3 + 4 * (IMAGES[:, 0, 0, 0] > 0)
    gentle = min(method.grid) if method.strength > 0.3 else method.setting
    model = DGClassifier(
        method, strength=[gentle], network=flat, recipe=PLAIN, random_state=0
    )
    if name in ("gradframe", "ada"):
        with pytest.raises(
            ValueError,
            match=f"{type(method).__name__ * method.needs_table} .*data loaders",
        ):
            model.fit_loaders(loaders(y))
    else:
        model.fit_loaders(loaders(y), loaders(y, (10, 10)))
        assert model.score(IMAGES[200:], y[200:]) > 0.75


def test_loaders_are_tuned_seeded_and_saved(tmp_path):
    y, state = 50 + 10 * IMAGES[:, 0, 1, 1], torch.get_rng_state()
    one, other = (
        DGRegressor(
            "vrex", strength=[1e6, 0.1], network=flat, recipe=PLAIN, random_state=0
        ).fit_loaders(dict(zip("abc", loaders(y))))
        for _ in range(2)
    )
    assert torch.equal(state, torch.get_rng_state())
    assert list(one.search_) == ["a", "b", "c", "mean"] and one.strength_ == 0.1
    one.save(tmp_path / "m")
    predicted = load_model(tmp_path / "m", flat).predict(
        DataLoader(TensorDataset(IMAGES, y), 50)
    )
    assert np.allclose(predicted, other.predict(IMAGES)) and one.score(IMAGES, y) > 0.9


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (DataLoader(IMAGES), "list or a dict"),
        ([DataLoader(IMAGES)], "pairs"),
        ([iter([(IMAGES, IMAGES)])], "only once"),
        ([[]], "must yield rows"),
    ],
)
def test_bad_loaders_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        DGClassifier(network=flat).fit_loaders(given)
