"""Four entries made from the source years alone, for trying the scoring."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from classroom.competition.data import COLUMNS


def steady_columns(train: pd.DataFrame) -> list[str]:
    """Those whose correlation with the label is much the same in every year."""
    by_year = [rows[COLUMNS].corrwith(rows.churn) for _, rows in train.groupby("year")]
    spread = pd.DataFrame(by_year).std()
    noise = np.sqrt(len(by_year) / len(train))  # the standard error of a year's value
    return list(spread.index[spread < 3 * noise])


def example_entries(train: pd.DataFrame, rows: pd.DataFrame) -> dict[str, np.ndarray]:
    models = {
        "linear": LogisticRegression(),
        "boosting": HistGradientBoostingClassifier(max_depth=4, random_state=0),
    }
    choices = {"all_columns": COLUMNS, "steady_columns": steady_columns(train)}
    entries = {}
    for name, model in models.items():
        for choice, columns in choices.items():
            model.fit(train[columns], train.churn)
            entries[f"{name}_{choice}"] = model.predict_proba(rows[columns])[:, 1]
    return entries
