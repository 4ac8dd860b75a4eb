"""Nearest neighbours as kknn scales and weighs them, found by scikit-learn."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import counted
from salsify.core.quiet import quietly
from salsify.design.design import Design
from salsify.engines.kernels import neighbor_weights
from salsify.engines.learnt import Answer, Labels, Learnt, fit_largest, once
from salsify.engines.matrices import spelt_out, spelt_out_names, stacked
from salsify.engines.passing import calling
from salsify.engines.problems import Neighbors
from salsify.engines.sklearn.estimator import EstimatorCall, restore

MOST_AT_ONCE = 2**22
# The indicators, the matrix, and the rows of it whose ties need a second search.
COPIES = 2.2

_OWNERS = {"n_neighbors": "neighbors", "p": "dist_power", "metric": "dist_power", "metric_params": "", "radius": ""}


@frozen(eq=False)
class NeighborSearch:
    """The training `rows`, each column centred and multiplied by its `factor`, and the arguments of their index."""

    rows: Floats
    center: Floats
    factor: Floats
    parameters: dict[str, Any]

    @cached_property
    def index(self) -> Any:
        return restore(NearestNeighbors(), self.parameters).fit(self.rows)

    def nearest(self, design: Design, problem: Neighbors) -> tuple[Floats, Ints]:
        x = stacked(spelt_out(design, problem.n_levels, problem.ordered, copies=COPIES)[0], "C")
        x -= self.center
        x *= self.factor
        return self._query(x, self.index.n_neighbors)

    def _query(self, x: Floats, count: int) -> tuple[Floats, Ints]:
        """Of rows equally near, the earlier comes first, whatever the algorithm and however many are asked for."""
        wanted, n_rows = self.index.n_neighbors, self.index.n_samples_fit_
        count = min(count, n_rows)
        if len(x) > 1 and len(x) * count > MOST_AT_ONCE:
            first, second = (self._query(half, count) for half in np.array_split(x, 2))
            return np.concatenate([first[0], second[0]]), np.concatenate([first[1], second[1]])
        with quietly():
            distances, rows = self.index.kneighbors(x, count)
        # A row as near as the one before it, but for rounding, takes that row's distance.
        is_tied = np.diff(distances**2, prepend=0) < 1e-12 * (1 + distances**2)
        distances = np.maximum.accumulate(np.where(is_tied, 0, distances), axis=1)
        tied = np.flatnonzero(is_tied[:, 1:].any(axis=1))
        rows[tied] = np.take_along_axis(rows[tied], np.lexsort((rows[tied], distances[tied])), axis=1)
        # The last of those wanted lends only its distance.
        unsure = np.flatnonzero(distances[:, wanted - 2] == distances[:, -1])
        distances, rows = distances[:, :wanted].copy(), rows[:, :wanted].copy()
        if len(unsure) and count < n_rows:
            distances[unsure], rows[unsure] = self._query(x[unsure], 4 * count)
        return distances, rows


@frozen(eq=False)
class FittedKnn(Learnt):
    """The search may find more neighbours than this problem has, and so serve many."""

    search: NeighborSearch
    outcome: Floats
    problem: Neighbors

    def predict(self, design: Design) -> Answer:
        problem, k = self.problem, self.problem.neighbors
        distances, rows = once(design, self.search, lambda: self.search.nearest(design, problem))
        weights = neighbor_weights(problem.weight_func, distances[:, : k + 1], len(problem.n_levels))
        weights, votes = weights / weights.sum(axis=1, keepdims=True), self.outcome[rows[:, :k]]
        if not problem.n_classes:
            return Answer((weights * votes).sum(axis=1))
        cells = votes.astype(np.intp) + problem.n_classes * np.arange(len(votes))[:, None]
        totals = np.bincount(cells.ravel(), weights.ravel(), len(votes) * problem.n_classes)
        shares = np.asarray(totals, dtype=np.float64).reshape(len(votes), -1)
        if problem.weight_func != "rectangular":
            return Answer(shares)
        # A tied vote goes to the class whose farthest voter is nearest.
        farthest = np.zeros(shares.size)
        np.maximum.at(farthest, cells, np.broadcast_to(np.arange(k), cells.shape))
        return Answer(shares, np.argmax(np.rint(shares * k) * k - farthest.reshape(shares.shape), axis=1))

    def report(self) -> str:
        return f"{counted(self.problem.neighbors, 'neighbor')}, with {self.problem.weight_func} weights"

    def engine_object(self, labels: Labels) -> object:
        """The columns' scales are the weights of its distance. It finds one more neighbour, which has no vote."""
        search, problem = self.search, self.problem
        scaled_back = search.rows / np.where(search.factor > 0, search.factor, np.inf) + search.center
        rows = pd.DataFrame(scaled_back, columns=spelt_out_names(labels.names, labels.levels, problem.ordered))
        model = (KNeighborsClassifier if labels.classes else KNeighborsRegressor)(
            problem.neighbors + 1,
            weights=partial(_weights_and_zero, problem.weight_func, len(problem.n_levels)),
            p=problem.dist_power,
            metric_params={"w": search.factor**problem.dist_power},
            n_jobs=search.parameters.get("n_jobs"),
        )
        if not labels.classes:
            return model.fit(rows, self.outcome)
        with quietly():
            model.fit(rows, np.argsort(labels.class_order)[self.outcome.astype(np.intp)])
        return restore(model, {}, classes_=labels.sorted_classes)


def _weights_and_zero(weight_func: str, n_predictors: int, distances: Floats) -> Floats:
    return np.pad(neighbor_weights(weight_func, distances, n_predictors), ((0, 0), (0, 1)))


def neighbors_call(problem: Neighbors, **given: Any) -> EstimatorCall:
    return EstimatorCall(
        NearestNeighbors, {"n_neighbors": problem.neighbors + 1, "p": problem.dist_power}, given, _OWNERS
    )


def _search(design: Design, problem: Neighbors, given: dict[str, Any]) -> NeighborSearch:
    """A factor's indicators share one spread, and together count as one predictor."""
    columns, sources = spelt_out(design, problem.n_levels, problem.ordered, copies=COPIES)
    center = np.array([column.mean() for column in columns])
    variances = [column.var(ddof=1) if column.min() < column.max() else 0 for column in columns]
    widths = np.bincount(sources)
    spread = np.sqrt(np.bincount(sources, variances) / widths)
    factor = (widths ** (-1 / problem.dist_power) / np.where(spread > 0, spread, np.inf))[sources]
    x = stacked(columns, "C")
    x -= center
    x *= factor
    search = NeighborSearch(x, center, factor, neighbors_call(problem, **given).parameters)
    # The index is built now, since that is when the library checks its arguments.
    with calling("sklearn", given):
        _ = search.index
    return search


def fit_neighbors(design: Design, problem: Neighbors, **given: Any) -> Learnt:
    return fit_many_neighbors(design, [problem], **given)[0]


def fit_many_neighbors(design: Design, problems: Sequence[Neighbors], **given: Any) -> list[Learnt]:
    """One search serves every `neighbors` and every `weight_func`."""
    outcome = np.array(design.outcome)
    fits = fit_largest(
        [evolve(problem, weight_func="") for problem in problems],
        "neighbors",
        lambda problem: _search(design, problem, given),
        lambda search, problem: FittedKnn(search, outcome, problem),
    )
    return [evolve(fit, problem=problem) for fit, problem in zip(fits, problems, strict=True)]
