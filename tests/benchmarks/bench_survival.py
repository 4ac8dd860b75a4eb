"""Cox models and survival metrics, against lifelines and scikit-survival where they are installed."""

from importlib.util import find_spec

import numpy as np
import pandas as pd

import salsify as sf
from tests.benchmarks.harness import benchmark, race

FORMULA = "Surv(time, status) ~ ."


def trial(n_rows, n_columns, *, tied=True, seed=0):
    """Correlated predictors, of which a quarter matter, with about half of the rows censored. Tied times are days."""
    rng, effects = np.random.default_rng(seed), np.random.default_rng(1).normal(size=n_columns) / 4
    x = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1)) / 2
    ends = rng.exponential(700 * np.exp(-x[:, ::4] @ effects[::4]))
    time = np.minimum(ends, rng.uniform(0, 1500, n_rows))
    return pd.DataFrame(x).add_prefix("x").assign(time=np.ceil(time) if tied else time, status=(ends == time) * 1)


def if_installed(package, peers):
    return {"peers": peers} if find_spec(package) else {"peers": {}, "measured": dict.fromkeys(peers)}


def for_sksurv(data):
    outcome = np.rec.fromarrays([data["status"] == 1, data["time"]], names=["status", "time"])
    return data.drop(columns=["time", "status"]).to_numpy(), outcome


@benchmark
def cox(n_rows=250_000):
    data = trial(n_rows, 40)

    def lifelines():
        from lifelines import CoxPHFitter

        return CoxPHFitter().fit(data, "time", "status").summary[["coef", "se(coef)"]]

    ours = {"": lambda: sf.proportional_hazards().fit(FORMULA, data).tidy()[["estimate", "std.error"]]}
    race(f"Cox, {n_rows:,} by 40 with ties, to tidy()", ours, **if_installed("lifelines", {"lifelines": lifelines}))


@benchmark
def lasso_cox(n_rows=15_000):
    data, penalties = trial(n_rows, 60), np.geomspace(0.2, 0.002, 50)
    folds = sf.vfold_cv(data, v=10, seed=1)
    flow = sf.workflow(FORMULA, sf.proportional_hazards(penalty=sf.tune()).set_engine("torch", ties="breslow"))

    def ours():
        tuned = sf.tune_grid(flow, folds, grid=pd.DataFrame({"penalty": penalties}), metrics=sf.concordance_survival)
        return tuned.collect_metrics().sort_values("penalty", ascending=False)["mean"]

    def coxnet():
        from sksurv.linear_model import CoxnetSurvivalAnalysis
        from sksurv.metrics import concordance_index_censored

        scores = []
        for split in folds:
            (x, y), (new_x, new_y) = for_sksurv(split.analysis()), for_sksurv(split.assessment())
            model = CoxnetSurvivalAnalysis(alphas=penalties, l1_ratio=1.0, normalize=False)
            center, scale = x.mean(axis=0), x.std(axis=0)
            model.fit((x - center) / scale, y)
            # It ends a path early where the fit no longer improves, and its last model then stands for the rest.
            risks = ((new_x - center) / scale @ model.coef_).T
            found = [concordance_index_censored(new_y["status"], new_y["time"], risk)[0] for risk in risks]
            scores.append(found + found[-1:] * (len(penalties) - len(found)))
        return np.mean(scores, axis=0)

    title = f"Lasso Cox, {n_rows:,} by 60, 10 folds by 50 penalties, scored by concordance"
    race(title, {"": ours}, repeats=1, **if_installed("sksurv", {"scikit-survival's Coxnet": coxnet}))


@benchmark
def survival_metrics(n_rows=300_000):
    training, new, times = trial(5_000, 10), trial(n_rows, 10, seed=2), np.linspace(50.5, 1000.5, 20)
    new = new[new["time"] < training["time"].max()]
    fitted = sf.proportional_hazards().set_engine("torch", ties="breslow").fit(FORMULA, training)
    scores = sf.metric_set(sf.brier_survival, sf.roc_auc_survival)
    if find_spec("sksurv"):
        from sksurv.linear_model import CoxPHSurvivalAnalysis
        from sksurv.metrics import brier_score, cumulative_dynamic_auc

        x, y = for_sksurv(training)
        model = CoxPHSurvivalAnalysis().fit(x, y)

    def sksurv():
        # Its predict_survival_function makes every row's whole curve, so this takes the quicker way, by the baseline.
        new_x, new_y = for_sksurv(new)
        risk = model.predict(new_x)
        survival = model.baseline_survival_(times) ** np.exp(risk)[:, None]
        return [*brier_score(y, new_y, survival, times)[1], *cumulative_dynamic_auc(y, new_y, risk, times)[0]]

    ours = {"": lambda: fitted.metrics(new, scores, eval_time=times)[".estimate"]}
    race(
        f"Curves, Brier score and AUC at 20 times, {n_rows:,} new rows",
        ours,
        **if_installed("sksurv", {"scikit-survival": sksurv}),
    )
