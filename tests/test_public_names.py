"""The names that the pages show: they stay where they are, and an editor can see them."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

import gradframe_nb

# What the pages of release 0.2 import from below the top level.
SHOWN = {
    "baselines.meta": "MLDG",
    "baselines.penalties": "IGA IRM VREx",
    "baselines.reweighting": "GroupDRO Mixup",
    "course": "BLUE GREEN GREY ORANGE PURPLE RED stored use_style",
    "evaluation.plots": "plot_intervals",
    "evaluation.scoring": "score_predictions",
    "method.losses": "auroc",
    "method.networks": "MLP",
    "method.training": "ERM",
    "shift.monitor": "expected_auroc",
    "studies.contest": "stored_comparisons",
    "studies.explorers": "draw_boundary explore_prices explore_radius explore_shift",
    "studies.lesson_checks": "library_ascent library_linear_fit",
    "studies.monitoring": "purchase_log",
    "studies.regression": "pooled_weights",
    "studies.rivals": "summary",
    "studies.simulations": "",
    "tables.downloads": "locate",
}
TOP_LEVEL = """Ascent Backtest Comparison DGClassifier DGRegressor Diagnosis GRADFrameClassifier
GRADFrameRegressor GRADFrameSampler KChoice Method Monitoring Part Plan Recipe Report Step Task
analyse backtest choose_k churn_snapshots churn_table compare diagnose latex_table load_model
load_task make_task monitor read_table simulate_churn simulated_task"""


@pytest.mark.parametrize("module", SHOWN)
def test_a_name_that_a_page_showed_is_still_public_there(module):
    public = import_module(f"gradframe_nb.{module}").__all__
    assert set(SHOWN[module].split()) <= set(public)


def test_the_top_level_has_lost_no_name():
    assert all(hasattr(gradframe_nb, name) for name in TOP_LEVEL.split())


def test_an_editor_sees_each_top_level_name_as_what_it_is():
    source = Path(gradframe_nb.__file__)
    (guard,) = (n for n in ast.parse(source.read_text()).body if isinstance(n, ast.If))
    seen = {alias.name: line.module for line in guard.body for alias in line.names}
    assert seen == {
        name: getattr(gradframe_nb, name).__module__ for name in gradframe_nb.__all__
    }
    assert source.with_name("py.typed").exists()
