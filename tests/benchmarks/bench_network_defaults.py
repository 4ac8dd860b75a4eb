"""How well networks do with no tuning: their held-out error, and how often their intervals cover."""

import time
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import gmean

from salsify import BayesLinear, bag_mlp, linear_reg, logistic_reg, mlp, nn_arch, rmse, train_nn
from tests.benchmarks.harness import benchmark
from tests.benchmarks.network_data import TUNED_ON, UNSEEN, baseline_error, held_out_error, load, mode_of

SETS = {entry[1]: entry for entry in (*TUNED_ON, *UNSEEN)}
BAYES = train_nn("regression", nn_arch(layer=BayesLinear), seed=1, verbose=False)


def accuracy(title, spec, targets):
    print(f"\n{title}: held-out error over that of the better of a linear model and a forest")
    ratios = {}
    for name, entry in SETS.items():
        data = load(*entry)
        ratios[name] = held_out_error(spec.set_mode(mode_of(data)), data) / baseline_error(data)
        print(f"  {name:<18}{ratios[name]:.3f}", flush=True)
    every, unseen = list(ratios.values()), [ratios[entry[1]] for entry in UNSEEN]
    print(f"  geometric mean {gmean(every):.3f} and worst {max(every):.3f}, for targets of {targets}")
    print(f"  on the sets that were not tuned on, {gmean(unseen):.3f} and {max(unseen):.3f}")


@benchmark
def default_mlp():
    accuracy("mlp()", mlp(seed=1).set_engine("torch", verbose=False), (1.08, 1.3))


@benchmark
def default_bayesian():
    accuracy("A Bayesian network of 32 units", BAYES.set_args(hidden_neurons=32), (1.0, 1.15))


@benchmark
def default_bag():
    accuracy("bag_mlp()", bag_mlp(seed=1).set_engine("torch", verbose=False), (0.98, 1.12))


# The number of predictors, the function, and the noise about it.
CURVES = {
    "one wave": (1, lambda a: np.sin(2 * a) + 0.3 * a, 0.3),
    "a wave and a bowl": (2, lambda a, b: np.sin(1.5 * a) + 0.5 * b**2 - 0.5, 0.5),
    "an interaction": (3, lambda a, b, _: np.sin(2 * a) + 0.5 * b + 0.3 * a * b, 0.5),
}


def smooth_data(name, n_rows, seed, mode):
    (n_columns, function, noise), rng = CURVES[name], np.random.default_rng(seed)
    x = rng.normal(size=(n_columns, n_rows))
    data, curve = pd.DataFrame(x.T).add_prefix("x"), function(*x)
    if mode == "regression":
        return data.assign(y=curve + noise * rng.normal(size=n_rows)), curve
    chance = expit(1.5 * curve)
    return data.assign(y=rng.random(n_rows) < chance), chance


def bounds(fitted, data, type="conf_int"):
    return fitted.predict(data, type).to_numpy()[:, -2:].T


@benchmark
def bayesian_coverage():
    print(
        f"\n95% intervals for a known smooth mean, three simulations each of {list(CURVES)} (the target is 90 to 99%)"
    )
    for mode, n_rows in product(("regression", "classification"), (80, 300, 1200)):
        spec, shares, start = BAYES.set_mode(mode).set_args(hidden_neurons=32), [], time.process_time()
        for name, seed in product(CURVES, (1, 2, 3)):
            new, truth = smooth_data(name, 500, 0, mode)
            low, high = bounds(spec.fit("y ~ .", smooth_data(name, n_rows, seed + n_rows, mode)[0]), new)
            shares.append(np.mean((low < truth) & (truth < high)))
        each = ", ".join(f"{share:.1%}" for share in np.reshape(shares, (len(CURVES), -1)).mean(axis=1))
        print(
            f"  {mode}, {n_rows} rows: {each}, in {(time.process_time() - start) / len(shares):.1f} s a fit", flush=True
        )
    print("With no hidden layer, their mean width over that of the regression's (0.85 to 1.15)")
    for name, regression in (("mtcars", linear_reg()), ("swiss", linear_reg()), ("Pima.tr", logistic_reg())):
        data = load(*SETS[name])
        fits = (spec.fit("outcome ~ .", data) for spec in (BAYES.set_mode(regression.mode), regression))
        ours, exact = (np.diff(bounds(fitted, data), axis=0).mean() for fitted in fits)
        print(f"  {name}: {ours / exact:.2f}")


@benchmark
def bayesian_real_data():
    print("\nFive 90/10 splits: RMSE (5.0 for concrete), and the cover of 95% prediction intervals (92 to 98%)")
    for name, units in (("concrete", 50), ("Boston", 32), ("Auto", 32)):
        data, errors, covered = load(*SETS[name]), [], []
        for seed in range(100, 105):
            test = data.sample(frac=0.1, random_state=seed)
            fitted = BAYES.set_args(hidden_neurons=units, seed=seed).fit("outcome ~ .", data.drop(test.index))
            errors.append(fitted.metrics(test, rmse)[".estimate"].item())
            covered.append(test["outcome"].between(*bounds(fitted, test, "pred_int")).mean())
        print(f"  {name}: RMSE {np.mean(errors):.2f} ± {np.std(errors, ddof=1) / 5**0.5:.2f}, {np.mean(covered):.1%}")
