"""Programs and models from release 30f4a90. Never regenerate the fixtures: they stand for what users have."""

import json
import pickle
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

from gradframe_nb import load_model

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
