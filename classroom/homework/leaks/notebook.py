# %% [markdown]
r"""
# Homework 3. Find the leak

You need lessons 1 and 9. A **leak** is any way in which an evaluation uses what would not be known when the model is used. You will build a split that waits for its labels, work out what luck is worth, and repair a colleague's evaluation.
"""

# %%
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

# %% [markdown]
r"""
## Question 1. Implement: labels that arrive late

Each row belongs to a month, which is a whole number. The rows are in no order, and some months may have none. Labels arrive `gap` months late. With `gap=0`, a model for month 7 may train on the months up to 6. With `gap=2`, it may train on those up to 4.

Return a list with a pair `(train, test)` for each month that has rows, earliest first. Both are arrays of row positions. Leave out a month for which there is nothing to train on.
"""


# %% tags=["answer"]
def forward_splits(months, gap):
    """Pairs of (training positions, test positions), from an array of months."""
    splits = [
        (np.flatnonzero(months < month - gap), np.flatnonzero(months == month))
        for month in np.unique(months)
    ]
    return [(train, test) for train, test in splits if len(train)]


# %% [markdown]
r"""
## Question 2. Derive: the best of $k$ guesses

Each of $k$ models guesses $n$ labels by tossing its own fair coin. You report the highest accuracy. Derive its expected value exactly, with no simulation and no normal approximation.

Let $F(j)$ be the chance that one model gets at most $j$ right, which is `stats.binom.cdf(j, n, 0.5)`. First find the chance that the best model gets at most $j$ right.
"""


# %% tags=["answer"]
def expected_best(k, n):
    """The expected accuracy, from 0 to 1, of the best of k guessers on n rows."""
    at_most = stats.binom.cdf(np.arange(n), n, 0.5)
    return np.sum(1 - at_most**k) / n


# %% [markdown]
r"""
## Question 3. Find the leaks: a colleague's evaluation

A colleague exported a simulated table of customers from the database at the end of the year, when all the outcomes were known. They trained on months 1 to 8, left a month's gap, and tested on the rest. In use, the model did much worse than this score.
"""

# %%
export = pd.read_csv("homework_3/export.csv")
columns = ["balance", "calls", "discount", "logins", "rating", "spend"]
export["shop_rate"] = export.groupby("shop").churn.transform("mean")


def evaluate(features):
    early, late = export[export.month <= 8], export[export.month > 9]
    model = LogisticRegression().fit(early[features], early.churn)
    return roc_auc_score(late.churn, model.decision_function(late[features]))


evaluate([*columns, "shop_rate"])

# %% [markdown]
r"""
There are two leaks: one in the data, and one in the code. To help you, the engineers found a log of 400 of these customers, with their columns as they stood on the day of the prediction. A column may have changed since then without being a leak.

Set `leaky_column` to the one of the six `columns` that leaks. Then drop the two features that leak, keep all the others, and set `honest_auroc` to what `evaluate` gives.
"""

# %%
logged = pd.read_csv("homework_3/logged.csv", index_col="customer")
logged.head()

# %% tags=["answer"]
exported = export.set_index("customer").loc[logged.index]
changes = exported[columns] - logged[columns]
# Two columns changed. The leak is the one whose change depends on the outcome.
by_outcome = changes.groupby(exported.churn).mean()
leaky_column = (by_outcome.loc[1] - by_outcome.loc[0]).abs().idxmax()
honest_auroc = evaluate([column for column in columns if column != leaky_column])

# %% [markdown]
r"""
## Question 4. Explain

(a) Show your derivation for question 2.

(b) Write to your colleague, in at most 150 words. Say how each leak works, why the split in time didn't stop it, and how to build that feature properly.
"""

# %% [markdown] tags=["rubric"]
r"""
| marks | for |
|-|-|
| 2 | The models are independent, so the best gets at most $j$ right with the chance $F(j)^k$ (1). The expected accuracy is $\frac1n \sum_{j=0}^{n-1} (1 - F(j)^k)$, or the same from the differences of $F^k$ (1). |
| 2 | The column was overwritten after the outcome, in the test months as well, so no split of this export can show it (1). Rebuild each row from what was stored on the day of its prediction (1). |
| 2 | `shop_rate` was computed before the split, so it holds each test row's own label, among about seven (1). Compute it from labels that had arrived by the row's date, which never include its own (1). |
"""
