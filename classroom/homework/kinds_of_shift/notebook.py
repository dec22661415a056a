# %% [markdown]
r"""
# Homework 1. What changed?

You need lessons 1 and 2. You will estimate a label shift without labels, find out when importance weights are useless, and name the shift in four regions.
"""

# %%
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

# %% [markdown]
r"""
## Question 1. Implement: the target's share of positives

A calibrated model was trained where a share $\pi$ of the labels were 1. It gives the probabilities $p_1, \dots, p_n$ on unlabelled target rows. Assume a label shift. If the target's share were $q$, then Bayes' rule would turn each $p_i$ into

$$p_i' = \frac{p_i\, q / \pi}{p_i\, q / \pi + (1 - p_i)(1 - q)/(1 - \pi)}.$$

The right $q$ agrees with itself: it is the mean of the $p_i'$. So start at $q = \pi$, compute the $p_i'$, set $q$ to their mean, and repeat 500 times. This is the **EM algorithm** (expectation-maximisation), and it finds the $q$ under which the target's rows are most likely.
"""


# %% tags=["answer"]
def target_share(p, source_share):
    """The EM estimate of q, from an array p of the source model's probabilities."""
    q = source_share
    for _ in range(500):
        positive = p * q / source_share
        negative = (1 - p) * (1 - q) / (1 - source_share)
        q = np.mean(positive / (positive + negative))
    return q


# %% [markdown]
r"""
## Question 2. Derive: a target that is wider

The source is $x \sim \mathcal N(0, 1)$, and the target is $x \sim \mathcal N(0, s^2)$. The importance weight $w(x)$ is the target's density over the source's. The noise in a weighted mean grows with $\mathbb E_\text{source}[w^2]$.

Derive this expectation as a formula in $s$, and return it. Return `np.inf` where the integral diverges. You may use $\int e^{-a x^2} dx = \sqrt{\pi / a}$ for $a > 0$.
"""


# %% tags=["answer"]
def mean_squared_weight(s):
    """E[w²] under the source, for a target whose standard deviation is the number s."""
    return 1 / (s * np.sqrt(2 - s**2)) if s**2 < 2 else np.inf


# %% [markdown]
r"""
## Question 3. Diagnose: four regions

The simulated table below has labelled customers from the source and from four other regions. One region has a covariate shift, one a label shift, one a concept shift, and one no shift. In the source, a logistic regression is the true rule.

For each region, ask which of $p(y \mid x)$ and $p(x \mid y)$ is as in the source. Set `kinds` to a dictionary from each of the four regions to `"covariate"`, `"label"`, `"concept"` or `"none"`. Set `changed_column` to the name of the column whose effect differs in the region with the concept shift.
"""

# %%
regions = pd.read_csv("homework_1/regions.csv")
columns = ["age", "income", "spend", "visits"]
regions.groupby("region").mean().round(2)

# %% tags=["answer"]
rules, class_means = {}, {}
for region, rows in regions.groupby("region"):
    model = LogisticRegression().fit(rows[columns], rows.churn)
    rules[region] = np.append(model.coef_[0], model.intercept_)
    class_means[region] = rows.groupby("churn")[columns].mean().to_numpy()

# Each entry's standard error is about 0.05 or less, so a change of 0.25 is not noise.
names = {
    (True, True): "none",
    (True, False): "covariate",
    (False, True): "label",
    (False, False): "concept",
}
kinds = {}
for region in sorted(set(rules) - {"source"}):
    same_rule = np.allclose(rules[region], rules["source"], atol=0.25)
    same_classes = np.allclose(class_means[region], class_means["source"], atol=0.25)
    kinds[region] = names[same_rule, same_classes]

changed = next(region for region in kinds if kinds[region] == "concept")
changed_column = columns[np.abs(rules[changed] - rules["source"])[:4].argmax()]

# %% [markdown]
r"""
## Question 4. Explain

(a) Show your derivation for question 2, and say what it means for importance weighting when $s = 1.5$.

(b) Suppose that the four regions had no labels yet. Which two could you not tell apart, and why? What would `target_share` report in the region with the concept shift?
"""

# %% [markdown] tags=["rubric"]
r"""
| marks | for |
|-|-|
| 2 | Writes $\mathbb E[w^2] = \int p_\text{target}^2 / p_\text{source} = \frac{1}{s^2\sqrt{2\pi}} \int e^{-x^2 (1/s^2 - 1/2)} dx$, and reaches $1 / (s\sqrt{2 - s^2})$. Give 1 for the right integral with a slip after it. |
| 1 | Says that at $s = 1.5$ the weights have infinite variance, so that a few rows in the tails decide the estimate and its usual standard error means nothing. |
| 2 | Names the regions with no shift and with the concept shift (1), because both have the source's $p(x)$, which is all that unlabelled rows show (1). |
| 1 | Says that it reports about the source's share, 0.3, whatever the real share is, since it sees only $x$. |
"""
