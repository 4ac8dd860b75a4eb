"""The three support vector machines, which read and scale their data as kernlab does."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen

from salsify.core.arguments import verb
from salsify.core.random import Seed, stream_of
from salsify.design.design import Design
from salsify.engines.matrices import columns_of
from salsify.engines.problems import Svm
from salsify.engines.registry import Engine
from salsify.models.inputs.reading import Reading
from salsify.models.learners.features import ColumnKinds, Features, standardized
from salsify.models.learners.model import Learner, specify
from salsify.models.model import MODELS
from salsify.models.spec import ModelSpec


@frozen
class SvmModel(Learner):
    def reading(self, problem: Any, engine: Engine) -> Reading:
        return Reading(intercept=False)

    def features(self, design: Design, problems: Sequence[Svm], kinds: ColumnKinds) -> Features:
        problem = problems[0]
        shifts = {
            place: standardized(column, design.weights)
            for place, column in enumerate(columns_of(design))
            if problem.scaled and place not in kinds.contrasts
        }
        has_target = shifts and not problem.n_classes
        return Features({}, shifts, standardized(np.asarray(design.outcome), design.weights) if has_target else None)

    def settled(self, problems: Sequence[Svm], design: Design) -> list[Svm]:
        unset = [problem.kernel == "rbf" and problem.rbf_sigma is None for problem in problems]
        seeds = dict.fromkeys(problem.seed for problem, is_unset in zip(problems, unset, strict=True) if is_unset)
        sigmas = {seed: _usual_sigma(design, seed) for seed in seeds}
        # Otherwise a seed only deals the folds of the calibration, which need not make an SVM random.
        filled = [
            evolve(problem, rbf_sigma=sigmas[problem.seed] if is_unset else problem.rbf_sigma, seed=problem.seed or 0)
            for problem, is_unset in zip(problems, unset, strict=True)
        ]
        return super().settled(filled, design)


def _usual_sigma(design: Design, seed: Seed) -> float:
    """kernlab's estimate from the distances between random pairs of rows: R's pairs, for the same seed."""
    stream = stream_of(seed)
    first, second = (stream.integers(design.n_rows, design.n_rows // 2) for _ in range(2))
    squares = np.sum([(column[first] - column[second]) ** 2 for column in columns_of(design)], axis=0)
    return float(np.mean(1 / np.quantile(squares[squares > 0], [0.1, 0.9]))) if squares.any() else 1.0


for _kernel, _title in {"linear": "Linear", "rbf": "Radial Basis Function", "poly": "Polynomial"}.items():
    MODELS[f"svm_{_kernel}"] = SvmModel(
        f"svm_{_kernel}",
        f"{_title} Support Vector Machine",
        Svm,
        problem_args=("scaled",),
        fixed=(("kernel", _kernel),),
    )


@verb
def svm_linear(
    mode: str = "unknown",
    engine: str = "sklearn",
    cost: float | None = None,
    margin: float | None = None,
    seed: Seed = None,
) -> ModelSpec:
    """A linear support vector machine, as kernlab's. Numeric predictors and a numeric outcome are standardised inside.

    Args:
        mode: "regression" or "classification".
        engine: "sklearn".
        cost: The price of a row on the wrong side of the margin. 1 if not given.
        margin: In regression, the error that costs nothing, in standard deviations of the outcome. 0.1 if not given.
        seed: Deals the folds on which class probabilities are calibrated. They are fixed if it is not given.
    """
    return specify("svm_linear", locals())


@verb
def svm_rbf(
    mode: str = "unknown",
    engine: str = "sklearn",
    cost: float | None = None,
    rbf_sigma: float | None = None,
    margin: float | None = None,
    seed: Seed = None,
) -> ModelSpec:
    """A support vector machine with the kernel `exp(-rbf_sigma * |u - v|²)`.

    If `rbf_sigma` is not given, it is estimated as kernlab does from random pairs of rows, which `seed` decides.
    The other arguments are those of `svm_linear`.
    """
    return specify("svm_rbf", locals())


@verb
def svm_poly(
    mode: str = "unknown",
    engine: str = "sklearn",
    cost: float | None = None,
    degree: int | None = None,
    scale_factor: float | None = None,
    margin: float | None = None,
    seed: Seed = None,
) -> ModelSpec:
    """A support vector machine with the kernel `(scale_factor * u'v + 1) ^ degree`. Both are 1 if not given.

    The other arguments are those of `svm_linear`.
    """
    return specify("svm_poly", locals())
