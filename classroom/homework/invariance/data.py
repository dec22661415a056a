"""Farms whose sensors include two causes of the harvest, and two effects of it."""

import numpy as np
import pandas as pd

from classroom.seeds import Drawn

COLUMNS = [f"sensor_{letter}" for letter in "abcdefgh"]
FARMS = 24
ROWS = 300


def draw(rng: np.random.Generator) -> Drawn:
    farm = np.repeat(np.arange(FARMS), ROWS)
    # A farm moves each sensor by its own amount, and never the harvest directly.
    x = rng.normal(size=(FARMS, 8))[farm] + rng.normal(0, 0.7, (len(farm), 8))
    table = pd.DataFrame(x, columns=COLUMNS)
    shuffled = rng.permutation(COLUMNS).tolist()
    causes, effects = shuffled[:2], shuffled[2:4]
    slopes = rng.choice([-1, 1], 2) * rng.uniform(0.8, 1.2, 2)
    harvest = table[causes].to_numpy() @ slopes + rng.normal(size=len(farm))
    table[effects] += np.outer(harvest, rng.choice([-1.5, 1.5], 2))
    return Drawn(
        {"farms": table.assign(farm=farm, harvest=harvest).round(3)},
        {"causes": causes, "effects": effects},
    )
