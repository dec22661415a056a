# %% [markdown]
r"""
# Homework 5. Be the referee

You need lessons 14 and 15. You will correct for testing many methods, work out what repeated customers do to an interval, referee a table of results, and date a shift.
"""

# %%
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import LogisticRegression

# %% [markdown]
r"""
## Question 1. Implement: Holm's correction

Test $k$ useless methods at the 5% level, and the chance that one of them passes is far above 5%. **Holm's correction** holds it to 5%. Sort the p-values, and multiply the smallest by $k$, the next by $k - 1$, and so on. Then raise each to the largest value before it, so that the order is kept, and cap them at 1.
"""


# %% tags=["answer"]
def holm(p):
    """The corrected p-values, in the order of the array p."""
    order = np.argsort(p)
    scaled = p[order] * np.arange(len(p), 0, -1)
    corrected = np.empty(len(p))
    corrected[order] = np.maximum.accumulate(scaled).clip(max=1)
    return corrected


# %% [markdown]
r"""
## Question 2. Derive: customers who come back

A test set has many independent customers, with $m$ rows each. Every row's gain has the variance $s^2$, and any two rows of one customer have the correlation $\rho$. An author treats all $n$ rows as independent, and reports the mean gain $\pm\, 1.96\, s / \sqrt n$.

Derive the real variance of the mean. Taking the mean to be normal, find the **coverage**: the chance that this interval holds the true gain. The normal distribution function is `stats.norm.cdf`.
"""


# %% tags=["answer"]
def coverage(m, rho):
    """The real coverage, from 0 to 1, of the author's 95% interval."""
    return 2 * stats.norm.cdf(1.96 / np.sqrt(1 + (m - 1) * rho)) - 1


# %% [markdown]
r"""
## Question 3. Find the flaws: too many winners

A paper compares eight methods with ERM on simulated test rows. The table has each row's loss under each. The authors ran the next cell, and claim that all the methods that it lists beat ERM.
"""

# %%
losses = pd.read_csv("homework_5/losses.csv")
methods = [column for column in losses if column.startswith("method")]
[name for name in methods if stats.ttest_rel(losses.erm, losses[name]).pvalue < 0.05]

# %% [markdown]
r"""
Their test has three flaws. Repair them, keeping to two-sided paired t-tests, and to a chance of 5% that any claim is false. Set `winners` to the list of methods that beat ERM.
"""

# %% tags=["answer"]
by_customer = losses.groupby("customer").mean()
gains = by_customer[methods].rsub(by_customer.erm, axis=0)
significant = holm(stats.ttest_1samp(gains, 0).pvalue) < 0.05
winners = list(gains.columns[significant & (gains.mean() > 0)])

# %% [markdown]
r"""
## Question 4. Diagnose: when did the rule change?

In this simulated year, the effect of one column on churn changed at the start of one month, and stayed changed. Other things moved too. Set `changed_column` to the column's name, and `first_month` to the first month of the new rule.
"""

# %%
year = pd.read_csv("homework_5/year.csv")
columns = ["calls", "discount", "logins", "price", "rating", "tenure"]
year.groupby("month").mean().round(2)

# %% tags=["answer"]
slopes = {
    month: LogisticRegression().fit(rows[columns], rows.churn).coef_[0]
    for month, rows in year.groupby("month")
}
jumps = pd.DataFrame(slopes, index=columns).T.diff().abs()
changed_column = jumps.max().idxmax()
first_month = jumps[changed_column].idxmax()

# %% [markdown]
r"""
## Question 5. Explain

(a) Show your derivation for question 2.

(b) Write your report on the paper of question 3, in at most 150 words. Name each flaw, say what the authors may claim, and ask for one thing that their table can't show.
"""

# %% [markdown] tags=["rubric"]
r"""
| marks | for |
|-|-|
| 2 | A customer's sum has the variance $m s^2 + m(m - 1)\rho s^2$, so the mean has $\frac{s^2}{n}(1 + (m - 1)\rho)$ (1). The coverage is $2\Phi\big(1.96 / \sqrt{1 + (m - 1)\rho}\big) - 1$ (1). |
| 2 | Names the three flaws: one customer's rows are treated as independent, eight tests are not corrected, and a method that is significantly worse is counted as a winner. Give 1 for two of them. |
| 1 | Allows two winners, and says that the other gains are not shown. Give 0 for saying that they are shown to be zero. |
| 1 | Asks for something that one table of losses can't show, such as other training seeds, equal tuning budgets, or another target domain. |
"""
