"""From the lecturer's seed to random numbers."""

from dataclasses import dataclass
from hashlib import sha256

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Drawn:
    """A homework's tables, and what was planted in them."""

    tables: dict[str, pd.DataFrame]
    truth: dict[str, object]


def generator(seed: str, part: str) -> np.random.Generator:
    """A stream of its own for each part, so that one part gives away nothing of another."""
    return np.random.default_rng(list(sha256(f"{part}:{seed}".encode()).digest()))


def stamp(seed: str, part: str) -> str:
    """A label that tells one draw from another without giving away the seed."""
    return generator(seed, f"stamp of {part}").bytes(4).hex()
