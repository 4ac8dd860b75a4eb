"""Naive Bayes as klaR has it. scikit-learn's cannot mix factors with numbers, estimate a density or skip a gap."""

import math

import numpy as np
from attrs import frozen
from scipy.special import softmax

from salsify.core.arrays import Floats
from salsify.core.errors import DataError
from salsify.design.design import Design
from salsify.engines.learnt import Answer, Labels, Learnt
from salsify.engines.matrices import columns_of
from salsify.engines.moments import moments, row_count
from salsify.engines.problems import NaiveBayes

GRID = 512
# klaR's stand-in for a probability of zero.
UNSEEN = 0.001
# R finds a density by Fourier transform, which resolves no more than this share of its peak.
FAINTEST = 1e-16


@frozen(eq=False)
class TabledDensity:
    """The log density at evenly spaced points. A value takes that of the nearest."""

    start: float
    step: float
    logs: Floats

    def at(self, values: Floats) -> Floats:
        # The middle of the data's range is halfway between two points. It takes the lower, whatever the rounding.
        places = values - (self.start - self.step * (0.5 - 1e-9))
        places /= self.step
        return self.logs[np.clip(places, 0, len(self.logs) - 1, out=places).astype(np.intp)]


@frozen(eq=False)
class NormalDensity:
    mean: float
    sd: float

    def at(self, values: Floats) -> Floats:
        return -(((values - self.mean) / self.sd) ** 2) / 2 - math.log(self.sd)


@frozen(eq=False)
class FittedNaiveBayes(Learnt):
    """For each column, its distribution in each class: none if some class has no value of it."""

    priors: Floats
    columns: tuple[tuple[TabledDensity | NormalDensity, ...], ...]

    def printout(self, labels: Labels) -> str:
        return f"Prior probabilities: {labels.by_class(self.priors)}"

    def predict(self, design: Design) -> Answer:
        logs = np.repeat(np.log(self.priors)[:, None], design.n_rows, axis=1)
        for column, by_class in zip(columns_of(design), self.columns, strict=True):
            missing = np.isnan(column)
            rows = np.flatnonzero(~missing) if missing.any() else slice(None)
            for total, distribution in zip(logs, by_class, strict=False):
                total[rows] += distribution.at(column[rows])
        return Answer(softmax(logs, axis=0).T)


def naivebayes_call(problem: NaiveBayes) -> str:
    numbers = f"a kernel density at {problem.smoothness:g} times R's bandwidth" if problem.usekernel else "a normal"
    return f"For each class, {numbers} for each number, and counts plus {problem.Laplace:g} for each factor."


def fit_naivebayes(design: Design, problem: NaiveBayes) -> Learnt:
    classes = np.asarray(design.outcome, dtype=np.intp)
    members = [np.flatnonzero(classes == code) for code in range(problem.n_classes)]
    columns: list[tuple[TabledDensity | NormalDensity, ...]] = []
    for name, n_levels, column in zip(design.names, problem.n_levels, columns_of(design), strict=True):
        missing = np.isnan(column)
        groups = [rows[~missing[rows]] for rows in members] if missing.any() else members
        samples = [(column[rows], None if design.weights is None else design.weights[rows]) for rows in groups]
        if not all(map(len, groups)) or np.nanmin(column) == np.nanmax(column):
            columns.append(())
        elif n_levels:
            columns.append(tuple(_shares(*sample, n_levels, problem.Laplace) for sample in samples))
        elif problem.usekernel:
            columns.append(tuple(_density(*sample, problem.smoothness) for sample in samples))
        else:
            columns.append(tuple(_normal(*sample, name) for sample in samples))
    totals = np.bincount(classes, design.weights)
    return FittedNaiveBayes(totals / totals.sum(), tuple(columns))


def _shares(codes: Floats, weights: Floats | None, n_levels: int, laplace: float) -> TabledDensity:
    counts = np.bincount(codes.astype(np.intp), weights, n_levels) + laplace
    return TabledDensity(0, 1, np.log(np.where(counts > 0, counts / counts.sum(), UNSEEN)))


def _normal(values: Floats, weights: Floats | None, name: str) -> NormalDensity:
    if values.min() == values.max():
        raise DataError(f"{name} does not vary in one of the classes.", "Make it a factor, or leave usekernel on.")
    return NormalDensity(*moments(values, weights))


def _density(values: Floats, weights: Floats | None, smoothness: float) -> TabledDensity:
    """R's `density`: the values are shared between the points of a grid, and the grid is smoothed."""
    low, high = values.min(), values.max()
    spread = moments(values, weights)[1] if low < high else 0.0
    lower, upper = _quartiles(values, weights)
    spread = min(spread, (upper - lower) / 1.34) or spread or abs(low) or 1
    width = smoothness * 0.9 * spread * row_count(len(values), weights) ** -0.2

    grid, step = np.linspace(low - 7 * width, high + 7 * width, GRID, retstep=True)
    places = (values - grid[0]) / step
    below = places.astype(np.intp)
    beyond = places - below
    above = np.bincount(below, beyond if weights is None else beyond * weights, GRID)[:GRID]
    mass = np.bincount(below, weights, GRID)[:GRID] - above + np.roll(above, 1)
    kernel = np.exp(-((np.arange(1 - GRID, GRID) * step / width) ** 2) / 2) / (width * math.sqrt(2 * math.pi))
    points, spacing = np.linspace(low - 3 * width, high + 3 * width, GRID, retstep=True)
    density = np.interp(points, grid, np.convolve(mass / mass.sum(), kernel, "valid"))
    return TabledDensity(float(points[0]), float(spacing), np.log(np.maximum(density, FAINTEST * density.max())))


def _quartiles(values: Floats, weights: Floats | None) -> Floats:
    if weights is None:
        return np.asarray(np.quantile(values, [0.25, 0.75]))
    # Those of the sample in which each value is repeated as often as its weight says.
    order, count = np.argsort(values), row_count(len(values), weights)
    ends = np.cumsum(weights[order]) * (count / weights.sum())
    places = (count - 1) * np.array([0.25, 0.75])
    below, above = (values[order[np.searchsorted(ends[:-1], edge(places) + 0.5)]] for edge in (np.floor, np.ceil))
    return np.asarray(below + (above - below) * (places % 1))
