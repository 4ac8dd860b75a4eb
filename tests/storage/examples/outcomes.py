"""Ordinal, zero-heavy, Firth's and quantile fits."""

from functools import partial

import salsify as sf
from tests.storage.examples.basic import TRAINING

COUNTS = "I(count^2 * flag) ~ z + group | x"
QUANTILES = {
    "linear_reg": sf.linear_reg(),
    "boost_tree": sf.boost_tree(trees=3, seed=1),
    "boost_tree-xgboost": sf.boost_tree(engine="xgboost", trees=3, seed=1),
    "mlp": sf.mlp(hidden_units=3, epochs=2, seed=1),
}


def _quantiles(spec):
    return spec.set_mode("quantile regression", quantile_levels=[0.25, 0.8]).fit("y ~ x + group", TRAINING)


def _ordinal(engine):
    return sf.ordinal_reg(engine=engine).fit("size ~ x + z + group", TRAINING)


def _counts(**engine_args):
    return sf.poisson_reg().set_engine("torch", **engine_args).fit(COUNTS, TRAINING)


EXAMPLES = {
    **{f"ordinal_reg-{engine}-classification": partial(_ordinal, engine) for engine in ("torch", "statsmodels")},
    **{f"{name}-quantiles": partial(_quantiles, spec) for name, spec in QUANTILES.items()},
    "zero-inflated": partial(_counts, zeros="inflated", family="negative_binomial"),
    "hurdle": partial(_counts, zeros="hurdle"),
    "firth": lambda: sf.logistic_reg().set_engine("torch", firth=True).fit("two ~ x + group", TRAINING),
}
