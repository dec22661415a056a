"""A comparison with too many winners, and a year in which one column's effect turns."""

import numpy as np
import pandas as pd
from scipy.special import expit

from classroom.seeds import Drawn

METHODS = [f"method_{letter}" for letter in "abcdefgh"]
COLUMNS = ["calls", "discount", "logins", "price", "rating", "tenure"]
CUSTOMERS, VISITS = 150, 12
# Each method's t statistic over customers is set, and not drawn, so that every seed has
# two winners, two that fail Holm, two that need rows to be independent, a tie and a loser.
T_STATISTICS = [4.6, 3.6, 2.2, 2.1, 1.4, 1.2, 0.2, -4.0]


def draw_losses(rng: np.random.Generator, methods: list[str]) -> pd.DataFrame:
    customer = np.repeat(np.arange(CUSTOMERS), VISITS)
    erm = 0.4 + rng.gamma(2, 0.1, CUSTOMERS)[customer]
    losses = {"customer": customer, "erm": erm}
    for method, t in zip(methods, T_STATISTICS):
        gains = rng.normal(size=CUSTOMERS)
        gains = (gains - gains.mean()) / gains.std(ddof=1) + t / np.sqrt(CUSTOMERS)
        within = rng.normal(0, 0.5, (CUSTOMERS, VISITS))
        within -= within.mean(1, keepdims=True)
        losses[method] = erm - 0.05 * (gains[:, None] + within).ravel()
    return pd.DataFrame(losses)[["customer", "erm", *METHODS]].round(5)


def draw(rng: np.random.Generator) -> Drawn:
    methods = rng.permutation(METHODS).tolist()
    turning, drifting, steady, *_ = rng.permutation(COLUMNS).tolist()
    first_month = int(rng.integers(4, 11))
    month = np.repeat(np.arange(1, 13), 800)
    year = pd.DataFrame(rng.normal(size=(len(month), 6)), columns=COLUMNS)
    year[drifting] += 0.2 * (month - 6)
    slope = np.where(month < first_month, 0.9, -0.4)
    chance = expit(slope * year[turning] + 0.6 * year[drifting] - year[steady] - 0.5)
    year = year.assign(month=month, churn=rng.binomial(1, chance)).round(3)
    return Drawn(
        {"losses": draw_losses(rng, methods), "year": year},
        {
            "winners": methods[:2],
            "fail_holm": methods[2:4],
            "need_independence": methods[4:6],
            "loser": methods[7],
            "turning": turning,
            "drifting": drifting,
            "first_month": first_month,
        },
    )
