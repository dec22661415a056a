"""Four linear classifiers, of which the most accurate is the most fragile."""

import numpy as np
import pandas as pd
from scipy.optimize import linprog

from classroom.seeds import Drawn

COLUMNS = ["x1", "x2", "x3", "x4"]
RADIUS = 0.05
ROWS = 1000


def worst_error(margins: np.ndarray) -> float:
    """By a linear programme, so that the key doesn't share the solution's method."""
    costs = np.maximum(margins, 0)[None] / ROWS
    moved = linprog(-np.ones(ROWS) / ROWS, A_ub=costs, b_ub=[RADIUS], bounds=(0, 1))
    return float(-moved.fun)


def draw(rng: np.random.Generator) -> Drawn:
    y = rng.choice([-1, 1], ROWS)
    # The last column parts the classes cleanly, but by a hair.
    gaps = np.array([*rng.uniform(0.7, 1.1, 3), rng.uniform(0.04, 0.06)])
    x = np.outer(y, gaps) + rng.normal(size=(ROWS, 4)) * [1, 1, 1, 0.015]
    weights = np.array([[1, 0, 0, 0], [1, 1, 1, 0], [1, 1, 1, 8], [1, 1, 1, 200]])
    weights = (weights * rng.uniform(2, 4, (4, 1))).round(2)
    order = rng.permutation(4)
    x, weights = x[:, order].round(4), rng.permutation(weights)[:, order]
    scores = dict(zip("ABCD", y * (weights @ x.T)))
    lengths = dict(zip("ABCD", np.linalg.norm(weights, axis=1)))
    return Drawn(
        {
            "rows": pd.DataFrame(x, columns=COLUMNS).assign(y=y),
            "models": pd.DataFrame(weights, columns=COLUMNS).assign(model=list("ABCD")),
        },
        {
            "worst": {m: worst_error(scores[m] / lengths[m]) for m in scores},
            "unscaled": {m: worst_error(scores[m]) for m in scores},
        },
    )
