"""Boosted trees for censored times, with xgboost's Cox objective."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import asdict, frozen

from salsify.core.errors import ArgumentError
from salsify.design.design import Design
from salsify.engines.learnt import Answer
from salsify.engines.problems import Boosting
from salsify.engines.xgboost.boosting import boosting_call, fit_many_boosting
from salsify.engines.xgboost.fitted import FittedXgboost


@frozen(eq=False)
class FittedCoxXgboost(FittedXgboost):
    """The booster gives a relative risk in single precision, and this its log."""

    def predict(self, design: Design) -> Answer:
        limits = np.finfo(np.float32)
        return Answer(np.log(np.clip(FittedXgboost.predict(self, design).values, limits.tiny, limits.max)))


def _with_objective(given: Mapping[str, Any]) -> dict[str, Any]:
    if "objective" in given:
        raise ArgumentError('For censored regression the objective is "survival:cox".', "Leave out `objective`.")
    return {**given, "objective": "survival:cox"}


def fit_cox_boosting(design: Design, problem: Boosting, **given: Any) -> FittedCoxXgboost:
    return fit_many_cox_boosting(design, [problem], **given)[0]


def fit_many_cox_boosting(design: Design, problems: Sequence[Boosting], **given: Any) -> list[FittedCoxXgboost]:
    fits = fit_many_boosting(design, problems, **_with_objective(given))
    return [FittedCoxXgboost(**asdict(fit, recurse=False)) for fit in fits]


def describe_cox_boosting(problem: Boosting, **given: Any) -> str:
    return boosting_call(problem, **_with_objective(given))
