# %% [markdown]
r"""
# The class competition

Predict which customers churn in 2023 and 2024, from the years 2016 to 2022. The data is simulated, and it shifts. Put `train.csv` and `to_predict.csv` beside this notebook (in Colab, drop them in the *Files* pane).

- `train.csv` has an `id`, a `year`, ten features and the label `churn`.
- `to_predict.csv` has no labels. It holds the two future years, and a random quarter of the earlier years' rows.
- Hand in one CSV file, named after you, with the columns `id` and `probability`, and a row for each row of `to_predict.csv`. Use one model for all the rows.

**Only the future counts.** Entries are ranked by their AUROC on 2023 and 2024. The random quarter is scored too, so that the class can see who would have won on a random split. With your file, hand in your own estimate of your AUROC on the future, and two sentences on how you got it.

This notebook makes a valid entry. Improve on it.
"""

# %%
import pandas as pd
from sklearn.linear_model import LogisticRegression

train, to_predict = pd.read_csv("train.csv"), pd.read_csv("to_predict.csv")
features = [column for column in train if column.startswith("x")]
model = LogisticRegression().fit(train[features], train.churn)

# %%
entry = to_predict[["id"]].copy()
entry["probability"] = model.predict_proba(to_predict[features])[:, 1]
assert entry.probability.between(0, 1).all()
entry.to_csv("your_name.csv", index=False)
