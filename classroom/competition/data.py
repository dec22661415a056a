"""Simulated customers over nine years, the last two of which are the future."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from classroom.seeds import generator

FIRST_YEAR, LAST_SOURCE_YEAR, LAST_YEAR = 2016, 2022, 2024
ROWS_A_YEAR = 2000
COLUMNS = [f"x{k}" for k in range(1, 11)]


@dataclass(frozen=True)
class Competition:
    """`held_out` has a column `split`, which is "random" or "future"."""

    train: pd.DataFrame
    held_out: pd.DataFrame
    unstable: list[str]


def draw(seed: str) -> Competition:
    rng = generator(seed, "competition")
    year = np.repeat(np.arange(FIRST_YEAR, LAST_YEAR + 1), ROWS_A_YEAR)
    time = (year - FIRST_YEAR) / (LAST_SOURCE_YEAR - FIRST_YEAR)
    x = rng.normal(size=(len(year), len(COLUMNS)))
    x[:, 0] += time - 0.5
    slopes = rng.choice([-1, 1], 4) * rng.uniform(0.5, 0.8, 4)
    rule = x[:, :3] @ slopes[:3] + slopes[3] * x[:, 1] * x[:, 3] + np.abs(x[:, 4])
    churn = rng.binomial(1, expit(rule - 1.8))
    # Two effects of the label. One fades and then turns, and one swings from year to year.
    fading = 2.0 - 2.3 * time
    swings = rng.permutation([1.6, 1.4, 1.2, 1.0, 0.6, 0.0, -0.5]).tolist()
    swinging = np.array([*swings, *rng.uniform(-0.5, 0.3, 2)])[year - FIRST_YEAR]
    x[:, 5:7] += np.column_stack([fading, swinging]) * (churn[:, None] - 0.3)

    names = rng.permutation(COLUMNS).tolist()
    table = pd.DataFrame(x.round(3), columns=names)[COLUMNS].assign(churn=churn)
    table.insert(0, "year", year)
    numbers = rng.choice(10**7, len(table), replace=False)
    table.insert(0, "id", [f"c{number:07}" for number in numbers])
    table = table.sort_values(["year", "id"], ignore_index=True)
    future = table.year > LAST_SOURCE_YEAR
    held_out = future | (rng.random(len(table)) < 0.25)
    split = np.where(future, "future", "random")
    return Competition(
        table[~held_out], table.assign(split=split)[held_out], names[5:7]
    )
