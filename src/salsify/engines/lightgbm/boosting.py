"""Boosted trees with LightGBM, called as bonsai calls it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from attrs import evolve, frozen

from salsify.core.arguments import is_number
from salsify.core.arrays import Floats
from salsify.core.errors import counted
from salsify.core.printing import call_text
from salsify.design.design import Design
from salsify.engines.arguments import column_groups, directions
from salsify.engines.learnt import Answer, Labels, Learnt, fit_largest
from salsify.engines.matrices import columns_of, stacked
from salsify.engines.moments import Shift
from salsify.engines.passing import calling, check_passed, optional_library
from salsify.engines.problems import Boosting
from salsify.engines.trees.precision import outcome_shift

# For each of our arguments, LightGBM's name and its default.
_MAIN = {
    "trees": ("num_iterations", 100),
    "tree_depth": ("max_depth", -1),
    "learn_rate": ("learning_rate", 0.1),
    "min_n": ("min_data_in_leaf", 20),
    "loss_reduction": ("min_gain_to_split", 0.0),
    "sample_size": ("bagging_fraction", 1.0),
}
_OWNERS = {
    **{theirs: ours for ours, (theirs, _) in _MAIN.items()},
    "feature_fraction_bynode": "mtry",
    "early_stopping_round": "stop_iter",
    "seed": "seed",
    **dict.fromkeys(("categorical_feature", "num_class", "task", "data", "valid", "input_model", "linear_tree"), ""),
}
# The power of the outcome's unit that each is in, under squared error.
_IN_OUTCOME_UNITS = {"min_gain_to_split": 2, "lambda_l1": 1, "max_delta_step": 1, "early_stopping_min_delta": 2}
_IN_PINBALL_UNITS = {"early_stopping_min_delta": 1}


@frozen(eq=False)
class FittedLightgbm(Learnt):
    """The booster reads a factor's codes. Of two classes it gives the probability of the second."""

    booster: Any
    n_classes: int

    def first(self, rounds: int) -> Self:
        return evolve(self, booster=type(self.booster)(model_str=self.booster.model_to_string(num_iteration=rounds)))

    def predict(self, design: Design) -> Answer:
        values = self.booster.predict(stacked(columns_of(design), "C"))
        return Answer(np.stack([1 - values, values]).T if self.n_classes == 2 else values)

    def importance(self) -> Floats:
        """Each predictor's share of the gain of all splits."""
        gains = self.booster.feature_importance("gain")
        return np.asarray(gains / (gains.sum() or 1))

    def report(self) -> str:
        return f"{counted(self.booster.current_iteration(), 'round')} of boosting"

    def engine_object(self, labels: Labels) -> object:
        """It takes a frame whose factors are categoricals. LightGBM allows no space in a name."""
        names = "feature_names=" + " ".join(re.sub(r"\s", "_", name) for name in labels.names)
        text = re.sub(
            r"^feature_names=.*", lambda _: names, self.booster.model_to_string(), count=1, flags=re.MULTILINE
        )
        booster = type(self.booster)(model_str=text)
        booster.pandas_categorical = [list(levels) for _, levels in sorted(labels.levels.items())]
        return booster


def _with_defaults(problem: Boosting) -> Boosting:
    defaults: dict[str, Any] = {ours: default for ours, (_, default) in _MAIN.items() if ours not in problem.chosen}
    return evolve(problem, **defaults)


def _parameters(problem: Boosting, given: Mapping[str, Any]) -> dict[str, Any]:
    """The user's arguments go under their main names, since LightGBM would let ours hide one under an alias."""
    aliases = optional_library("lightgbm").basic._ConfigAliases._get_all_param_aliases()
    main = {alias: name for name, others in aliases.items() for alias in others}
    owners = _OWNERS | ({"objective": ""} if problem.is_classification else {})
    check_passed(given, main, {alias: owners[name] for alias, name in main.items() if name in owners}, "lightgbm")
    ours = {"objective": "binary" if problem.is_classification else "regression"}
    parameters: dict[str, Any] = ours | {theirs: getattr(problem, name) for name, (theirs, _) in _MAIN.items()}
    if problem.n_classes > 2:
        parameters |= {"objective": "multiclass", "num_class": problem.n_classes}
    if problem.sample_size < 1:
        parameters["bagging_freq"] = 1
    if problem.mtry is not None:
        share = problem.mtry / len(problem.n_levels) if problem.n_levels else "mtry / predictors"
        parameters["feature_fraction_bynode"] = share
    if problem.stop_iter is not None:
        parameters["early_stopping_round"] = problem.stop_iter
    # Left to itself, it chooses how to sum by timing both ways, and the last digits then vary.
    layout = {} if "force_row_wise" in given else {"force_col_wise": True}
    return parameters | {"seed": problem.seed, "verbosity": -1} | layout | {main[name]: x for name, x in given.items()}


def boosting_call(problem: Boosting, **given: Any) -> str:
    return call_text("lightgbm.train", {}, repr(_parameters(_with_defaults(problem), given)), "data")


def fit_boosting(design: Design, problem: Boosting, **given: Any) -> FittedLightgbm:
    lightgbm, problem = optional_library("lightgbm"), _with_defaults(problem)
    parameters, names = _parameters(problem, given), design.names
    if (signs := parameters.get("monotone_constraints")) is not None:
        parameters["monotone_constraints"] = directions(
            "monotone_constraints", signs, names, problem.unordered
        ).tolist()
    if (groups := parameters.get("interaction_constraints")) is not None:
        parameters["interaction_constraints"] = column_groups(
            "interaction_constraints", groups, names, np.arange(len(names))
        )
    x, y, shift = stacked(columns_of(design), "F"), np.asarray(design.outcome), Shift()
    if parameters["objective"] in ("regression", "quantile") and not parameters.keys() & {"boosting", "reg_sqrt"}:
        shift = outcome_shift(y)
        # The gradient of the pinball loss has no units, so only the loss itself does.
        powers = (_IN_OUTCOME_UNITS if parameters["objective"] == "regression" else _IN_PINBALL_UNITS).items()
        parameters |= {n: parameters[n] / shift.scale**power for n, power in powers if is_number(parameters.get(n))}

    def part(rows: Any, **options: Any) -> Any:
        weights = None if design.weights is None else design.weights[rows]
        return lightgbm.Dataset(
            x[rows], shift.apply(y[rows]), weight=weights, categorical_feature=problem.unordered, **options
        )

    with calling("lightgbm", given, lightgbm.basic.LightGBMError):
        watched, fitted = problem.validation_rows(len(y))
        training = part(fitted)
        sets = [part(watched, reference=training)] if problem.stop_iter else None
        booster = lightgbm.train(parameters, training, valid_sets=sets)
    _undo(shift, booster)
    return FittedLightgbm(booster, problem.n_classes)


def _undo(shift: Shift, booster: Any) -> None:
    """The first tree holds the baseline, and so takes the centre."""
    for number, tree in enumerate(booster.dump_model()["tree_info"] if shift != Shift() else ()):
        for leaf in range(tree["num_leaves"]):
            value = booster.get_leaf_output(number, leaf) * shift.scale
            booster.set_leaf_output(number, leaf, value if number else value + shift.center)


def fit_many_boosting(design: Design, problems: Sequence[Boosting], **given: Any) -> list[FittedLightgbm]:
    """With dropout, later rounds change the earlier trees."""
    if any(problem.stop_iter for problem in problems) or "dart" in map(str, given.values()):
        return [fit_boosting(design, problem, **given) for problem in problems]
    problems = [_with_defaults(problem) for problem in problems]
    return fit_largest(problems, "trees", lambda p: fit_boosting(design, p, **given), lambda fit, p: fit.first(p.trees))
