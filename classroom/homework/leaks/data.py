"""An export in which one column was overwritten after the outcome."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from classroom.seeds import Drawn

COLUMNS = ["balance", "calls", "discount", "logins", "rating", "spend"]
ROWS = 6000


def later_auroc(table: pd.DataFrame, columns: list[str]) -> float:
    early, late = table[table.month <= 8], table[table.month > 9]
    model = LogisticRegression().fit(early[columns], early.churn)
    return float(roc_auc_score(late.churn, model.decision_function(late[columns])))


def draw(rng: np.random.Generator) -> Drawn:
    # Two decoys: an honest column that predicts best, and one that changed harmlessly.
    leaky, strongest, revised, weak, *_ = rng.permutation(COLUMNS).tolist()
    logged = pd.DataFrame(rng.normal(size=(ROWS, 6)), columns=COLUMNS).round(3)
    slope = rng.uniform(1.0, 1.4)
    churn = rng.binomial(1, expit(slope * logged[strongest] - 0.4 * logged[weak] - 1))
    logged.insert(0, "customer", np.arange(ROWS))
    export = logged.assign(
        shop=rng.integers(0, 900, ROWS), month=rng.integers(1, 13, ROWS), churn=churn
    )
    export[leaky] += rng.normal(0.8 * (churn - churn.mean()), 0.3)
    export[revised] += rng.normal(0, 0.8, ROWS)
    export = export.round(3)

    rated = export.assign(shop_rate=export.groupby("shop").churn.transform("mean"))
    honest = [column for column in COLUMNS if column != leaky]
    return Drawn(
        {"export": export, "logged": logged.sample(400, random_state=rng)},
        {
            "leaky": leaky,
            "strongest": strongest,
            "revised": revised,
            "honest": later_auroc(export, honest),
            "with_column": later_auroc(export, COLUMNS),
            "with_shop": later_auroc(rated, [*honest, "shop_rate"]),
        },
    )
