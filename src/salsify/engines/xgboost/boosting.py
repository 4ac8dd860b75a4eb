"""Boosted trees with xgboost, called as parsnip calls it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import EngineError, counted
from salsify.core.printing import call_text
from salsify.core.random import settled_seed
from salsify.design.design import Design
from salsify.engines.learnt import Answer, Learnt, fit_largest
from salsify.engines.matrices import spelt_out, stacked
from salsify.engines.passing import calling, check_passed
from salsify.engines.problems import Boosting

_OWNERS = {
    **dict.fromkeys(("n_estimators", "nrounds", "num_boost_round"), "trees"),
    **dict.fromkeys(("learning_rate", "eta"), "learn_rate"),
    **dict.fromkeys(("random_state", "seed"), "seed"),
    "max_depth": "tree_depth",
    "min_child_weight": "min_n",
    "gamma": "loss_reduction",
    "subsample": "sample_size",
    "colsample_bynode": "mtry",
    "early_stopping_rounds": "stop_iter",
    "booster": "",
}


def _xgboost() -> Any:
    try:
        import xgboost
    except ImportError:
        raise EngineError(
            "The xgboost engine needs the xgboost package, which is not installed.",
            'Install it with: pip install "salsify[xgboost]". Or use engine="sklearn".',
        ) from None
    return xgboost


@frozen(eq=False)
class Booster(Learnt):
    """`sources` gives, for each of the booster's columns, the predictor that it came from."""

    booster: Any
    n_classes: int
    n_levels: tuple[int, ...]
    sources: Ints

    @property
    def native(self) -> object:
        return self.booster

    def predict(self, design: Design) -> Answer:
        x = stacked(spelt_out(design, self.n_levels)[0], "C", np.float32)
        values = self.booster.inplace_predict(x).astype(np.float64)
        if self.n_classes == 2:
            return Answer(np.stack([values, 1 - values]).T)
        return Answer(values / values.sum(axis=1, keepdims=True) if self.n_classes else values)

    def importance(self) -> Floats:
        """Each predictor's share of the gain of all splits."""
        gains = np.zeros(len(self.n_levels))
        for column, gain in self.booster.get_score(importance_type="total_gain").items():
            gains[self.sources[int(column.removeprefix("f"))]] += gain
        return np.asarray(gains / (gains.sum() or 1))

    def report(self) -> str:
        return f"{counted(self.booster.num_boosted_rounds(), 'round')} of boosting"

    def first(self, rounds: int) -> "Booster":
        return evolve(self, booster=self.booster[:rounds])


def _parameters(problem: Boosting, given: Mapping[str, Any], share: float | str) -> dict[str, Any]:
    known = [*_xgboost().XGBRegressor().get_xgb_params(), "nthread"]
    check_passed(given, known, _OWNERS | ({"objective": ""} if problem.n_classes else {}), "xgboost")
    objective = {0: "reg:squarederror", 2: "binary:logistic"}.get(problem.n_classes, "multi:softprob")
    return {
        "objective": objective,
        **({"num_class": problem.n_classes} if problem.n_classes > 2 else {}),
        "eta": problem.learn_rate,
        "max_depth": problem.tree_depth,
        "min_child_weight": problem.min_n,
        "gamma": problem.loss_reduction,
        "subsample": problem.sample_size,
        "colsample_bynode": 1 if problem.mtry is None else share,
        "seed": problem.seed,
        **given,
    }


def boosting_call(problem: Boosting, **given: Any) -> str:
    rounds = {"num_boost_round": problem.trees, "early_stopping_rounds": problem.stop_iter}
    return call_text("xgboost.train", rounds, repr(_parameters(problem, given, "mtry / predictors")), "data")


def fit_boosting(design: Design, problem: Boosting, **given: Any) -> Booster:
    xgboost, (columns, sources) = _xgboost(), spelt_out(design, problem.n_levels)
    # It rounds the share down to a count.
    share = min((problem.mtry or 0) / len(problem.n_levels) + 0.01 / len(columns), 1)
    parameters = _parameters(problem, given, share)
    # As in parsnip, the first of two classes is the one that is modelled.
    x, y = stacked(columns, "C", np.float32), np.asarray(design.outcome)
    y = 1 - y if problem.n_classes == 2 else y

    def part(rows: Any) -> Any:
        weights = None if design.weights is None else design.weights[rows]
        if given.get("tree_method", "hist") != "hist" or problem.validation:
            return xgboost.DMatrix(x[rows], y[rows], weight=weights)
        return xgboost.QuantileDMatrix(x[rows], y[rows], weight=weights, max_bin=given.get("max_bin"))

    with calling("xgboost", given):
        if problem.validation:
            order = np.random.default_rng(settled_seed(problem.seed)).permutation(len(y))
            watched, training = map(part, np.split(order, [max(int(problem.validation * len(y)), 1)]))
        else:
            watched = training = part(slice(None))
        stopping = {"evals": [(watched, "watched")], "early_stopping_rounds": problem.stop_iter}
        booster = xgboost.train(
            parameters, training, problem.trees, verbose_eval=False, **(stopping if problem.stop_iter else {})
        )
    fit = Booster(booster, problem.n_classes, problem.n_levels, sources)
    return fit.first(booster.best_iteration + 1) if problem.stop_iter else fit


def fit_many_boosting(design: Design, problems: Sequence[Boosting], **given: Any) -> list[Learnt]:
    if any(problem.stop_iter for problem in problems):
        return [fit_boosting(design, problem, **given) for problem in problems]
    return fit_largest(problems, "trees", lambda p: fit_boosting(design, p, **given), lambda fit, p: fit.first(p.trees))
