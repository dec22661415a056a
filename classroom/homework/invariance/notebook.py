# %% [markdown]
r"""
# Homework 4. What stays the same?

You need lesson 11. You will solve GroupDRO by hand in its smallest case, implement a relative of VREx and IRM that has a closed form, and use it to tell causes from effects.
"""

# %%
import numpy as np
import pandas as pd

# %% [markdown]
r"""
## Question 1. Derive: GroupDRO for a constant

In domain 0 the label has the mean $m_0$ and the variance $v_0$, and in domain 1 it has $m_1$ and $v_1$. The means differ, and either may be the larger. You must predict one constant $c$ for every row, under the squared loss.

Write down each domain's risk, and derive the $c$ that minimises the larger of the two. Sketch the two risks first, and try a case in which one domain is far noisier.
"""


# %% tags=["answer"]
def minimax_constant(m0, v0, m1, v1):
    """The constant with the lowest worst risk. All four arguments are numbers."""
    crossing = (m0 + m1) / 2 + (v1 - v0) / (2 * (m1 - m0))
    return np.clip(crossing, min(m0, m1), max(m0, m1))


# %% [markdown]
r"""
## Question 2. Implement: anchor regression

A linear model has the residuals $r_i = y_i - b - w \cdot x_i$. Let $\bar r_i$ be the mean residual of the domain that row $i$ is in. **Anchor regression** (Rothenhäusler, Meinshausen, Bühlmann and Peters, 2021) charges for being wrong about a whole domain. With a strength $\lambda \ge 0$, it minimises

$$\sum_i r_i^2 + \lambda \sum_i \bar r_i^2.$$

You need no gradient descent. Find the number $a$ for which this equals $\sum_i (r_i + a\, \bar r_i)^2$. A residual is linear in the data, so you can add $a$ times the domain's mean to $x$ and to $y$, and run least squares. Fit the intercept $b$, but return only $w$.
"""


# %% tags=["answer"]
def anchor_weights(x, y, domains, strength):
    """The array w, from arrays x [rows, features], y [rows] and domains [rows]."""
    table = pd.DataFrame(np.column_stack([np.ones(len(y)), x, y]))
    means = table.groupby(np.asarray(domains)).transform("mean")
    moved = (table + (np.sqrt(1 + strength) - 1) * means).to_numpy()
    return np.linalg.lstsq(moved[:, :-1], moved[:, -1], rcond=None)[0][1:]


# %% [markdown]
r"""
## Question 3. Diagnose: causes and effects

The simulated table below has eight sensors on 24 farms. Two sensors measure causes of the harvest, two measure its effects, and four have nothing to do with it. Each farm moves each sensor's quantity by its own amount. The harvest follows from its causes by the same linear rule on every farm.

Follow the weights as the strength grows from 0 to 1000. Set `causes` and `effects` each to a list of two sensors' names.
"""

# %%
farms = pd.read_csv("homework_4/farms.csv")
sensors = [column for column in farms if column.startswith("sensor")]
farms[sensors].corrwith(farms.harvest).round(2)

# %% tags=["answer"]
data = farms[sensors].to_numpy(), farms.harvest.to_numpy(), farms.farm.to_numpy()
pooled = pd.Series(anchor_weights(*data, 0), sensors).abs()
anchored = pd.Series(anchor_weights(*data, 1000), sensors).abs()
causes = list(anchored.nlargest(2).index)
effects = list(pooled.drop(causes).nlargest(2).index)

# %% [markdown]
r"""
## Question 4. Explain

(a) Show your derivation for question 1. What does it say about GroupDRO when one domain's labels are much noisier than the others'?

(b) Why does a high strength take the weight off the effects? Describe a change to how the farms' data arises under which it would no longer find the causes.
"""

# %% [markdown] tags=["rubric"]
r"""
| marks | for |
|-|-|
| 2 | The risks $v_k + (c - m_k)^2$ cross at $c = \frac{m_0 + m_1}{2} + \frac{v_1 - v_0}{2(m_1 - m_0)}$ (1). If that is outside the two means, both risks fall on the way back to the nearer mean, which is then the answer (1). |
| 1 | Once $\lvert v_1 - v_0 \rvert \ge (m_1 - m_0)^2$, GroupDRO fits the noisy domain alone, though no model can lower its noise. |
| 2 | A weight on an effect carries that farm's offset into the prediction, and so gives the farm a mean residual (1). The causal rule leaves only noise, whose mean is near zero on every farm (1). |
| 1 | Any change that breaks this, with its reason: farms that move the harvest directly, fewer farms than sensors, or effects that no farm moves. |
"""
