"""Ranks entries by AUROC, with paired intervals on their gaps to the leader."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

DRAWS = 4000


def auroc_and_covariance(y: np.ndarray, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For p [entries, rows], by the method of DeLong, DeLong and Clarke-Pearson (1988)."""
    ranks = rankdata(p, axis=1)
    positives, negatives = (
        # The share of the other class that each row outranks.
        (ranks[:, rows] - rankdata(p[:, rows], axis=1)) / np.sum(~rows)
        for rows in (y == 1, y == 0)
    )
    covariance = sum(np.cov(side) / side.shape[1] for side in (positives, negatives))
    return positives.mean(1), np.atleast_2d(covariance)


def half_widths(covariance: np.ndarray) -> np.ndarray:
    """For each pair's gap, so that with a chance of 95% all the intervals hold at once.

    The leader is picked after the scores are seen. Intervals for one pair at a time
    would let the luckiest of many equal entries seem to beat the others.
    """
    variances = np.diag(covariance)
    errors = np.sqrt(np.maximum(variances + variances[:, None] - 2 * covariance, 0))
    noise = np.random.default_rng(0).multivariate_normal(
        np.zeros(len(covariance)), covariance, DRAWS, method="eigh"
    )
    divisors = np.where(errors > 1e-7, errors, np.inf)  # twins have no gap to test
    largest = [
        np.max(np.abs(noise - noise[:, [k]]) / divisors[k], axis=1)
        for k in range(len(covariance))
    ]
    return np.quantile(np.max(largest, axis=0), 0.95) * errors


def standings(y: np.ndarray, entries: dict[str, np.ndarray]) -> pd.DataFrame:
    """Each entry's rank and AUROC, and how far it is behind the leader."""
    auroc, covariance = auroc_and_covariance(y, np.array(list(entries.values())))
    behind, half = auroc.max() - auroc, half_widths(covariance)[auroc.argmax()]
    return pd.DataFrame(
        {
            "rank": rankdata(-auroc, method="min"),
            "AUROC": auroc,
            "behind": behind,
            "low": behind - half,
            "high": behind + half,
            "verdict": np.select(
                [behind == 0, behind > half], ["leader", "behind"], "too close to call"
            ),
        },
        index=pd.Index(entries, name="entry"),
    )


def leaderboard(held_out: pd.DataFrame, entries: dict[str, np.ndarray]) -> pd.DataFrame:
    """The standings on the future, beside the rank and score on the random split."""
    future, random = (
        standings(
            held_out.churn.to_numpy()[rows],
            {name: p[rows] for name, p in entries.items()},
        )
        for rows in (held_out.split == "future", held_out.split == "random")
    )
    board = future.join(random[["rank", "AUROC"]].add_prefix("random split's "))
    return board.sort_values("rank", kind="stable")
