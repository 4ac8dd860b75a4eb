"""Survival results against their definitions, and against changes to the data that must not matter."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import salsify as sf
from salsify.survival.cox_solver import CoxLikelihood

SEEDS = st.integers(0, 10_000)


def trial(seed, n_rows=60):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n_rows)
    stop = np.ceil(rng.exponential(6 * np.exp(-x / 2))) + 1
    columns = {
        "x": x,
        "z": rng.normal(size=n_rows),
        "stop": stop,
        "start": np.floor(stop * rng.uniform(0, 0.6, n_rows)),
    }
    return pd.DataFrame(columns).assign(
        status=rng.uniform(size=n_rows) < 0.7, w=rng.integers(1, 4, n_rows), g=np.arange(n_rows) % 3
    )


@given(SEEDS, st.booleans())
def test_concordance_counts_each_comparable_pair(seed, is_late):
    data = trial(seed, 25).assign(guess=lambda d: d["x"].round(), start=lambda d: d["start"] * is_late)
    wins = total = 0
    for first, other in permutations(data.itertuples(), 2):
        outlives = other.stop > first.stop or (other.stop == first.stop and not other.status)
        if first.status and outlives and other.start < first.stop:
            wins += first.w * other.w * (np.sign(other.guess - first.guess) + 1) / 2
            total += first.w * other.w
    truth = "Surv(start, stop, status)" if is_late else "Surv(stop, status)"
    assert sf.concordance_survival(data, truth, "guess", case_weights="w")[".estimate"][0] == pytest.approx(
        wins / total
    )


@settings(max_examples=10)
@given(SEEDS, st.sampled_from(["efron", "breslow"]))
def test_splitting_a_row_in_time_changes_no_estimate(seed, ties):
    data, spec = trial(seed), sf.proportional_hazards().set_engine("torch", ties=ties)
    cut = data["stop"] - 1
    split = pd.concat([data.assign(start=0, stop=cut, status=False), data.assign(start=cut)])
    whole = spec.fit("Surv(stop, status) ~ x + z + strata(g)", data, "w")
    parts = spec.fit("Surv(start, stop, status) ~ x + z + strata(g)", split, "w")
    pd.testing.assert_frame_equal(parts.tidy(), whole.tidy())
    pd.testing.assert_frame_equal(parts.predict(data), whole.predict(data))


@settings(max_examples=10)
@given(SEEDS)
def test_a_weight_repeats_a_row_under_breslows_ties(seed):
    data, spec = trial(seed), sf.proportional_hazards().set_engine("torch", ties="breslow")
    repeated, formula = data.loc[data.index.repeat(data["w"])], "Surv(stop, status) ~ x + z"
    pd.testing.assert_frame_equal(spec.fit(formula, data, "w").tidy(), spec.fit(formula, repeated).tidy())
    curves = sf.survfit("Surv(stop, status) ~ g", data, "w"), sf.survfit("Surv(stop, status) ~ g", repeated)
    pd.testing.assert_frame_equal(*(each.tidy() for each in curves))


@settings(max_examples=10)
@given(SEEDS)
def test_the_log_rank_test_is_coxs_score_test_without_ties(seed):
    data = trial(seed).assign(stop=lambda d: d["stop"] + d["z"] / 10)
    score = sf.proportional_hazards().fit("Surv(stop, status) ~ factor(g)", data).glance()["statistic.sc"][0]
    assert sf.survdiff("Surv(stop, status) ~ g", data).glance()["statistic"][0] == pytest.approx(score)


def test_the_mean_time_does_not_depend_on_the_other_rows():
    data = trial(0, 2_000).assign(stop=lambda d: d["stop"] + d["z"] / 10)
    fitted = sf.proportional_hazards().fit("Surv(stop, status) ~ x + strata(g)", data)
    new = data.assign(x=np.r_[-1e4, 1e4, np.nan, 3 * data["x"][3:]])
    alone = pd.concat([fitted.predict(new[row : row + 1]) for row in range(8)])
    pd.testing.assert_frame_equal(fitted.predict(new)[:8], alone, rtol=1e-10)


@pytest.mark.parametrize("n_rows", [37, 333, 9_001])
def test_equal_rows_get_equal_predictions_so_that_they_tie(n_rows):
    flags = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (n_rows, 5)) * 1.1).add_prefix("v")
    data = trial(0, n_rows)[["stop", "status"]].join(flags)
    for spec in (sf.proportional_hazards(), sf.survival_reg()):
        scored = spec.fit("Surv(stop, status) ~ .", data).augment(data, eval_time=3)
        assert (scored.groupby(list(flags))[[".pred_time", ".pred_survival_3"]].nunique() == 1).all(axis=None)


def test_a_stratum_of_low_risk_keeps_its_digits():
    data, formula = trial(1), "Surv(stop, status) ~ x + offset(shift * g) + strata(g)"
    level, steep = (sf.proportional_hazards().fit(formula, data.assign(shift=shift)) for shift in (0, 40))
    pd.testing.assert_frame_equal(steep.tidy(), level.tidy(), rtol=1e-9)


def test_many_rows_take_one_exact_information_and_give_the_same_fit(monkeypatch):
    rng = np.random.default_rng(0)
    data = trial(2, 40_000).drop(columns="start").join(pd.DataFrame(rng.normal(size=(40_000, 20))).add_prefix("v"))
    exact, evaluate = [], CoxLikelihood.__call__

    def counting(likelihood, coef, *, information=True):
        exact.append(information and likelihood.design.n_rows == len(data))
        return evaluate(likelihood, coef, information=information)

    monkeypatch.setattr(CoxLikelihood, "__call__", counting)
    quick = sf.proportional_hazards().fit("Surv(stop, status) ~ .", data).tidy()
    assert sum(exact) == 1
    monkeypatch.setattr(CoxLikelihood, "sampled", lambda _: None)
    pd.testing.assert_frame_equal(
        quick, sf.proportional_hazards().fit("Surv(stop, status) ~ .", data).tidy(), rtol=1e-5
    )


def test_the_auc_of_curves_that_cross_is_the_weighted_auc_at_each_time():
    data = trial(3, 200)
    scored = sf.proportional_hazards().fit("Surv(stop, status) ~ x + strata(g)", data).augment(data, eval_time=[3, 9])
    found = sf.roc_auc_survival(scored, "Surv(stop, status)")[".estimate"]
    for time, value in zip((3, 9), found, strict=True):
        rows = scored.assign(lived=scored["stop"] > time, p=scored[f".pred_survival_{time}"]).dropna(
            subset=f".weight_censored_{time}"
        )
        assert value == pytest.approx(
            sf.roc_auc(rows, "lived", "p", case_weights=f".weight_censored_{time}")[".estimate"][0]
        )
