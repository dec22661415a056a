"""The default ascent against outside references, and what a fit says of it."""

from pathlib import Path

import pytest
import torch
from torch import nn

from gradframe_nb import Ascent, Plan, load_model
from gradframe_nb.method.ascent import ascend
from gradframe_nb.method.batches import Run
from gradframe_nb.method.costs import Pair, priced
from gradframe_nb.method.fast_ascent import fast_ascend
from gradframe_nb.method.modules import ModuleNetwork
from gradframe_nb.method.networks import MLP
from gradframe_nb.method.toy import toy_domains
from gradframe_nb.method.training import ERM, Trainer

GAMMA = (20, 0.05)


@pytest.fixture(scope="module")
def wide():
    rows, split = toy_domains([1.5, -1.5], width=200)
    runs = [Run(split.only([k])) for k in (0, 1)]
    stack = Trainer(rows, MLP(200), device="cpu").train(ERM(), runs)
    return Pair(MLP(200), *stack.weights), rows.x[:48], rows.y[:48]


def gains(pair, x, y, moved, gamma=GAMMA):
    after, before = (priced(pair.terms(at, pair.z(x), y), gamma) for at in (moved, x))
    return after - before


def test_the_default_gains_nine_tenths_of_what_adam_does_in_1000_steps(wide):
    pair, x, y = wide
    moved, best = x.clone().requires_grad_(), torch.zeros(len(x))
    adam = torch.optim.Adam([moved], 0.01, maximize=True)
    for _ in range(1000):
        adam.zero_grad()
        gain = gains(pair, x, y, moved)
        best = best.maximum(gain.detach())
        gain.sum().backward()
        adam.step()
    ours, short = (
        gains(pair, x, y, fast_ascend(pair, x, y, GAMMA, ascent))
        for ascent in (Ascent(), Ascent(20))
    )
    assert ours.median() > 0.9 * best.median() > 3 * short.median()


@pytest.mark.parametrize("gamma", [GAMMA, (0, 3), (1e4, 1)])
@pytest.mark.parametrize("own_partner", [False, True])
def test_no_row_ends_lower_or_past_its_radius(wide, gamma, own_partner):
    pair, x, y = wide
    if own_partner:  # the two first layers then span only half of their space
        pair = Pair(pair.network, pair.own, pair.own)
    moved = fast_ascend(pair, x, y, gamma, Ascent(radius=1))
    assert gains(pair, x, y, moved, gamma).min() > -1e-4
    assert (moved - x).norm(dim=1).max() < 1.001


def test_a_module_is_preconditioned_as_the_same_mlp_is():
    def build():
        return nn.Sequential(nn.Linear(30, 8), nn.ReLU(), nn.Linear(8, 1)).double()

    torch.manual_seed(0)
    modules, x = [build(), build()], torch.randn(20, 30).double()
    y = (x[:, :1] > 0).double()
    as_given, transposed = (
        [
            torch.cat([lay(p).detach().flatten() for p in m.parameters()])
            for m in modules
        ]
        for lay in (torch.clone, torch.t)
    )
    assert torch.allclose(
        ascend(Pair(ModuleNetwork(modules[0]), *as_given), x, y, GAMMA),
        fast_ascend(Pair(MLP(30, 1, (8,), z_layer=1), *transposed), x, y, GAMMA),
        atol=1e-6,
    )


def test_a_released_model_names_the_short_ascent_that_it_used():
    model = load_model(Path(__file__).parent / "fixtures/30f4a90/classifier.gradframe")
    assert model.plan_.gamma is not None and "plain steps" in str(model.plan_)
    assert Plan(None, ascent=Ascent(20)) == Plan(None)
