"""Each metric that scikit-learn also has, from the columns of a frame."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn import metrics as sk

import salsify
from tests.benchmarks.harness import benchmark, timed

TWINS = {
    ("y", "guess"): {
        "rmse": sk.root_mean_squared_error,
        "mae": sk.mean_absolute_error,
        "rsq_trad": sk.r2_score,
        "mape": sk.mean_absolute_percentage_error,
        "poisson_log_loss": sk.mean_poisson_deviance,
    },
    ("event", "called"): {
        "accuracy": sk.accuracy_score,
        "kap": sk.cohen_kappa_score,
        "mcc": sk.matthews_corrcoef,
        "recall": sk.recall_score,
        "precision": sk.precision_score,
        "f_meas": sk.f1_score,
        "bal_accuracy": sk.balanced_accuracy_score,
        "conf_mat": sk.confusion_matrix,
    },
    ("event", "chance"): {
        "roc_auc": sk.roc_auc_score,
        "average_precision": sk.average_precision_score,
        "mn_log_loss": sk.log_loss,
        "brier_class": sk.brier_score_loss,
        "roc_curve": sk.roc_curve,
        "pr_curve": sk.precision_recall_curve,
    },
}


@benchmark
def each_metric():
    rng = np.random.default_rng(0)
    chance = expit(rng.normal(size=1_000_000))
    data = pd.DataFrame({"chance": chance, "event": rng.binomial(1, chance), "called": (chance > 0.5) * 1})
    data = data.assign(guess=10 * chance + 1, y=rng.poisson(10 * chance) + 1.0)
    print(f"\nEach metric: scikit-learn's time over ours{'1,000 rows':>14}{'1,000,000':>12}")
    for (truth, estimate), twins in TWINS.items():
        for name, twin in twins.items():
            ratios = [
                timed(lambda rows=rows, twin=twin, t=truth, e=estimate: twin(rows[t], rows[e]), repeats)[0]
                / timed(partial(getattr(salsify, name), rows, truth, estimate), repeats)[0]
                for rows, repeats in ((data[:1000], 30), (data, 3))
            ]
            print(f"  {name:<40}{ratios[0]:>13.2f}x{ratios[1]:>11.2f}x", flush=True)
