"""Four regions, each with another kind of shift from the source."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from classroom.seeds import Drawn

COLUMNS = ["age", "income", "spend", "visits"]
REGIONS = ["east", "north", "south", "west"]
ROWS = 5000
SHARE = 0.3


def draw(rng: np.random.Generator) -> Drawn:
    # Two normal classes with one covariance, so that the true rule is logistic.
    slopes = rng.choice([-1, 1], 4) * rng.uniform(0.6, 0.9, 4)
    tilted, flipped = rng.choice(4, 2, replace=False)

    def sample(share: float = SHARE, rows: int = ROWS) -> pd.DataFrame:
        y = rng.binomial(1, share, rows)
        x = rng.normal(size=(rows, 4)) + np.outer(y - 0.5, slopes)
        return pd.DataFrame(x, columns=COLUMNS).assign(churn=y)

    pool = sample(rows=4 * ROWS)
    kept = rng.random(len(pool)) < expit(2 * pool[COLUMNS[tilted]])

    relabelled = sample()
    new_slopes = np.where(np.arange(4) == flipped, -slopes, slopes)
    chance = expit(relabelled[COLUMNS].to_numpy() @ new_slopes + logit(SHARE))
    relabelled["churn"] = rng.binomial(1, chance)

    tables = {
        "none": sample(),
        "covariate": pool[kept].head(ROWS),
        "label": sample(share=rng.uniform(0.5, 0.65)),
        "concept": relabelled,
    }
    kinds = dict(zip(REGIONS, rng.permutation(list(tables)).tolist()))
    parts = [sample().assign(region="source")]
    parts += [tables[kind].assign(region=region) for region, kind in kinds.items()]
    return Drawn(
        {"regions": pd.concat(parts).round(3)},
        {"kinds": kinds, "column": COLUMNS[flipped]},
    )
