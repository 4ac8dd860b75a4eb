"""MARS: a forward pass, the backward pass that prunes it by generalised cross-validation, and the final fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import frozen
from scipy.linalg import solve_triangular
from scipy.special import softmax

from salsify.core.arguments import check_number
from salsify.core.arrays import Floats
from salsify.core.errors import SeparationWarning, warn
from salsify.core.printing import text_table
from salsify.core.quiet import quietly
from salsify.data.labels import level_text
from salsify.design.design import Design
from salsify.engines.learnt import Answer, Labels, Learnt
from salsify.engines.mars.forward import LEAST_GAIN, SearchLimits, forward_pass
from salsify.engines.mars.terms import HingeProduct, basis_of
from salsify.engines.matrices import columns_of
from salsify.engines.problems import Mars

# earth's limits on the terms of the forward pass: twice the columns, within these, and the intercept.
FEWEST_TERMS, MOST_TERMS = 20, 200
# Too weak a ridge to move a coefficient that has an optimum. It keeps finite those that have none.
INVERSE_RIDGE = 1e10


@frozen(eq=False)
class FittedMars(Learnt):
    """A regression on products of hinges.

    Attributes:
        terms: Those that pruning kept, the intercept first.
        coef: A row for each term, with one column, or the log odds of each class after the first against the first.
        n_subsets: For each predictor, how many of the pruned models up to this size use it.
        n_candidates: The number of terms before pruning.
        statistics: `gcv`, `rss`, `grsq` and `rsq`, of least squares on the outcome or on the classes' indicators.
        is_logistic: Whether the outcome is classes.
    """

    terms: tuple[HingeProduct, ...]
    coef: Floats
    n_subsets: Floats
    n_candidates: int
    statistics: dict[str, float]
    is_logistic: bool

    def predict(self, design: Design) -> Answer:
        values = basis_of(self.terms, columns_of(design)).T @ self.coef
        return Answer(softmax(np.pad(values, ((0, 0), (1, 0))), axis=1) if self.is_logistic else values[:, 0])

    def importance(self) -> Floats:
        return self.n_subsets

    def glance(self) -> dict[str, float]:
        return self.statistics

    def printout(self, labels: Labels) -> str:
        names = ["*".join(hinge.text(labels.names) for hinge in term) or "(Intercept)" for term in self.terms]
        header = ["", *([level_text(level) for level in labels.classes[1:]] or ["coefficients"])]
        rows = [[name, *(f"{value:.6g}" for value in values)] for name, values in zip(names, self.coef, strict=True)]
        used = f"{np.count_nonzero(self.n_subsets)} of {len(self.n_subsets)} predictors"
        figures = "GCV {gcv:.6g}    RSS {rss:.6g}    GRSq {grsq:.4f}    RSq {rsq:.4f}".format(**self.statistics)
        return (
            f"\n{text_table(header, rows)}\n\nSelected {len(names)} of {self.n_candidates} terms, and {used}\n{figures}"
        )


def mars_call(problem: Mars, **_: Any) -> str:
    final = "logistic regression" if problem.is_classification else "least squares"
    return f"Friedman's forward pass up to degree {problem.prod_degree}, {problem.prune_method} pruning, and {final}."


def fit_mars(
    design: Design,
    problem: Mars,
    *,
    nk: int | None = None,
    penalty: float | None = None,
    thresh: float = LEAST_GAIN,
    minspan: int = 0,
    endspan: int = 0,
) -> FittedMars:
    limits = {"nk": nk, "thresh": thresh, "minspan": minspan, "endspan": endspan}
    return fit_many_mars(design, [problem], penalty=penalty, **limits)[0]


def fit_many_mars(design: Design, problems: Sequence[Mars], **given: Any) -> list[FittedMars]:
    """One forward and one backward pass serve every `num_terms` and `prune_method`."""
    if (penalty := given.pop("penalty", None)) is not None:
        check_number("penalty", penalty, 0)
    if given.get("nk") is None:
        given["nk"] = min(MOST_TERMS, max(FEWEST_TERMS, 2 * design.n_columns)) + 1
    degrees, n_classes = {problem.prod_degree for problem in problems}, problems[0].n_classes
    passes = {degree: PrunedModels(design, n_classes, SearchLimits(degree, **given)) for degree in degrees}
    return [passes[problem.prod_degree].fit(problem, penalty) for problem in problems]


class PrunedModels:
    """The terms of a forward pass, and the model of each size that is left by dropping the least useful in turn."""

    def __init__(self, design: Design, n_classes: int, limits: SearchLimits) -> None:
        self.design, columns, y = design, columns_of(design), np.asarray(design.outcome)
        weights = np.ones(len(y)) if design.weights is None else design.weights / design.weights.mean()
        roots = np.sqrt(weights)
        # Two classes need only the second's indicator.
        y = (y[:, None] == np.arange(int(n_classes == 2), n_classes)).astype(float) if n_classes else y[:, None]
        self.center = weights @ y / len(y) if np.ptp(y) else y[0]
        y = (y - self.center) * roots[:, None]
        self.terms = forward_pass(columns, y, roots, limits)
        self.basis = basis_of(self.terms, columns)
        self.sizes = np.abs(self.basis).max(axis=1)
        self.basis /= self.sizes[:, None]

        # Least squares on any of the terms needs only the triangular factor of all of them beside the outcome.
        factor = np.linalg.qr(np.hstack([(self.basis * roots).T, y]), mode="r")
        self.x, self.y = np.hsplit(factor, [len(self.terms)])
        kept = list(range(len(self.terms)))
        self.subsets: list[tuple[list[int], float]] = []
        while kept:
            coef, rss, variances = self._least_squares(kept)
            self.subsets.insert(0, (kept.copy(), rss))
            rises = np.square(coef).sum(axis=1) / variances
            del kept[1 + rises[1:].argmin() if len(kept) > 1 else 0]

    def _least_squares(self, kept: list[int]) -> tuple[Floats, float, Floats]:
        """The coefficients, the residual sum of squares, and the diagonal of the inverse of X'X."""
        q, r = np.linalg.qr(self.x[:, kept])
        inverse, along = solve_triangular(r, np.eye(len(kept))), q.T @ self.y
        return inverse @ along, float(np.square(self.y - q @ along).sum()), np.square(inverse).sum(axis=1)

    def fit(self, problem: Mars, penalty: float | None) -> FittedMars:
        """GCV is `RSS / n / (1 - c / n)²`, where c counts the terms, and `penalty` for each knot."""
        n_rows, subsets = self.design.n_rows, self.subsets[: problem.num_terms]
        penalty = (2 if problem.prod_degree == 1 else 3) if penalty is None else penalty
        rss, n_terms = np.array([each for _, each in subsets]), np.arange(1, len(subsets) + 1)
        spare = 1 - (n_terms + penalty * (n_terms - 1) / 2) / n_rows
        gcv = np.divide(rss / n_rows, spare**2, out=np.full(len(rss), np.inf), where=spare > 0)
        best = int(gcv.argmin()) if problem.prune_method == "backward" else len(subsets) - 1
        with np.errstate(invalid="ignore"):
            figures = {
                "gcv": gcv[best],
                "rss": rss[best],
                "grsq": 1 - gcv[best] / gcv[0],
                "rsq": 1 - rss[best] / rss[0],
            }

        kept, n_subsets = subsets[best][0], np.zeros(self.design.n_columns)
        for subset, _ in subsets[: best + 1]:
            n_subsets[list({hinge.column for place in subset for hinge in self.terms[place]})] += 1
        if problem.is_classification:
            coef = _logistic(self.basis[kept], self.design)
        else:
            coef = self._least_squares(kept)[0]
            coef[0] += self.center
        terms, statistics = tuple(self.terms[place] for place in kept), {name: float(x) for name, x in figures.items()}
        coef /= self.sizes[kept, None]
        return FittedMars(terms, coef, n_subsets, len(self.terms), statistics, problem.is_classification)


def _logistic(basis: Floats, design: Design) -> Floats:
    """As parsnip has it, the terms are chosen by least squares and then refitted to the classes."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=INVERSE_RIDGE, solver="newton-cholesky", fit_intercept=False, tol=1e-8)
    with quietly():
        model.fit(basis.T, np.asarray(design.outcome, dtype=np.intp), sample_weight=design.weights)
        is_separated = (model.predict(basis.T) == design.outcome).all()
    if is_separated:
        warn("The terms of mars() separate the classes, so its probabilities are too near 0 and 1.", SeparationWarning)
    return np.array(model.coef_.T if len(model.coef_) == 1 else (model.coef_[1:] - model.coef_[0]).T)
