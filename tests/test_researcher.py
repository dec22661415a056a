"""The rule for checkpoints and tuning, the oracle, and what a researcher hands over."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from pretended_cuda import pretended_cuda
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from gradframe_nb import (
    DGClassifier,
    DGRegressor,
    Recipe,
    compare,
    load_model,
    simulated_task,
)
from gradframe_nb.baselines.penalties import IRM, VREx

PLAIN = replace(Recipe.named("paper"), epochs=3, learning_rate=0.02, hidden=(8,))


def spurious(strength, n=2000):
    """A first feature that is right 84% of the time, and a second that changes."""
    y = torch.arange(n) % 2
    return (2 * y[:, None] - 1) * torch.tensor([1, strength]) + torch.randn(n, 2), y


def loaders(*domains, size=500):
    return [DataLoader(TensorDataset(*domain), size) for domain in domains]


@pytest.mark.parametrize("method", [IRM(1e3, 0.4, halves=False), VREx(1e3, 0.4)])
def test_held_out_rows_do_not_undo_a_penalty(method):
    train, valid = (
        [list(zip(*(t.split(2000) for t in spurious(s, 8000)))) for s in (1.5, 0.25)]
        for _ in range(2)
    )
    recipe = replace(PLAIN, epochs=10, batch_size=4000, learning_rate=0.01)
    target, scores = spurious(-2), {}
    for rule in (None, "pooled"):
        model = DGClassifier(
            method, recipe=replace(recipe, selection=rule), network=nn.Linear
        ).set_params(random_state=0)
        scores[rule] = model.fit_loaders(train, valid).score(*target)
    assert scores[None] > max(0.7, scores["pooled"])


def test_each_rule_keeps_the_epoch_that_it_names():
    train, held = (
        [spurious(3, 40), spurious(0, 40)],
        [spurious(3, 300), spurious(-1, 99)],
    )
    x, y = (torch.cat(part) for part in zip(*held))
    for rule, score in {
        "pooled": torch.mean,
        "worst": lambda losses: max(losses[:300].mean(), losses[300:].mean()),
        "last": torch.mean,
        (lambda losses, domains: losses[domains == 0].max()): lambda v: v[:300].max(),
    }.items():
        model = DGClassifier(recipe=replace(PLAIN, selection=rule), random_state=0)
        curve = model.fit_loaders(loaders(*train), loaders(*held)).learning_curves()[0]
        logits = model.networks()[0](x)[:, 0].detach()
        losses = nn.BCEWithLogitsLoss(reduction="none")(logits, y.float())
        kept = curve[3] if rule == "last" else curve.min()
        assert kept == pytest.approx(score(losses).item(), 1e-4)
        assert rule != "last" or curve.idxmin() < 3


def test_the_rule_ranks_the_candidates():
    source = simulated_task(900, features=12).source

    def fitted(rule):
        recipe = replace(PLAIN, selection=rule, epochs=1)
        model = DGClassifier("sd", strength=[0.001, 30], recipe=recipe, random_state=0)
        return model.fit(source.X, source.y, source.groups)

    worst = fitted("worst").search_
    assert np.allclose(worst["merit"], worst.iloc[:, :-2].min(axis=1))
    # A heavy penalty on the logits raises the mean loss, and lowers the highest.
    assert fitted(lambda losses, _: losses.mean()).strength_ == 0.001
    assert fitted(lambda losses, _: losses.max()).strength_ == 30
    with pytest.raises(ValueError, match="Did you mean 'worst'"):
        Recipe(selection="wrost")


def test_the_oracle_is_the_best_candidate_on_the_target_and_is_marked():
    task, grid = simulated_task(900, features=12), [0.1, 1e4]
    options = {"recipe": replace(PLAIN, epochs=1), "progress": False}
    each = {str(s): VREx(s) for s in grid}
    result = compare(task, each | {"v": ("vrex", grid)}, 1, oracle=True, **options)
    scores = result.summary()["average"]
    assert list(scores.index) == [*each, "v", "v (oracle)"]
    assert scores["v (oracle)"] == scores[list(each)].max() > scores[list(each)].min()
    assert "(oracle)" in result.latex() and "(oracle)" in str(result.table())


def two_logits(inputs, _):
    return nn.Sequential(nn.Linear(inputs, 8), nn.BatchNorm1d(8), nn.Linear(8, 2))


def test_two_logits_and_batches_with_metadata(tmp_path):
    domains = [(*spurious(s, 200), torch.zeros(200, 3)) for s in (1, 2)]
    model = DGClassifier(IRM(1), recipe=PLAIN, network=two_logits, random_state=0)
    model.fit_loaders(loaders(*domains), loaders(*domains)).save(tmp_path / "m")
    x, y, _ = domains[0]
    expected = model.networks()[0](x).softmax(1).detach()
    for same in (model, load_model(tmp_path / "m", two_logits)):
        assert np.allclose(
            same.predict_proba(loaders(domains[0])[0]), expected, atol=1e-5
        )
    assert model.score(x, y) > 0.85
    with pytest.raises(ValueError, match="it gives 2"):
        DGRegressor(recipe=PLAIN, network=two_logits).fit(x, x[:, 0])


def test_the_networks_of_a_table_read_its_features(customers, quick):
    X, y = customers.drop(columns="churn"), customers["churn"]
    recipe = replace(quick, linear=0.2, trees=0, weigh=False)
    model = DGClassifier(recipe=recipe, random_state=0).fit(X, y)
    x = model.predictor_.features(X)
    expected = model.predictor_.ensemble.stacks[0].outputs(x)
    assert torch.allclose(
        torch.stack([n(x) for n in model.networks()]), expected, atol=1e-5
    )


@pytest.mark.parametrize("shape", [(2,), (1, 2)])
def test_tensors_that_are_on_a_gpu(shape):
    x, y = spurious(1, 200)
    x, groups = x.view(-1, *shape), torch.arange(200) // 100
    model = DGClassifier(
        recipe=replace(PLAIN, epochs=1),
        network=lambda *_: nn.Sequential(nn.Flatten(), nn.Linear(2, 1)),
        random_state=0,
    )
    expected = model.fit(x, y, groups).predict_proba(x)
    with pretended_cuda():
        x, y, groups = x.cuda(), y.cuda(), groups.cuda()
        assert np.allclose(
            model.fit(x, y, groups).predict_proba(x), expected, atol=1e-4
        )
        model.fit_loaders(loaders((x, y)), loaders((x, y)))
        assert (model.predict(loaders((x, y))[0]) == y.cpu().numpy()).mean() > 0.8
