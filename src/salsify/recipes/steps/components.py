"""Steps that replace numeric columns with a few linear combinations of them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import check_choice, check_count, check_number
from salsify.core.arrays import Floats
from salsify.core.errors import DataError
from salsify.data.labels import numbered
from salsify.data.selectors import Selection
from salsify.data.table import Table
from salsify.recipes.selectors import all_outcomes
from salsify.recipes.step import StepOptions, read_options, step
from salsify.recipes.trained import Combined, NewColumns, Removed, Report, report
from salsify.recipes.training import Training

# Up to this many numbers the SVD is taken as R takes it, which also gives R's signs. Beyond, X'X is much faster.
LARGEST_SVD = 1_000_000
ROUNDING = 1e-10
# A block of this many numbers stays in the cache between being centred and being multiplied.
BLOCK_SIZE = 2**16
SHORTEST_BLOCK = 4096


def _centered_blocks(columns: Sequence[Floats], center: Floats) -> Iterator[tuple[slice, Floats]]:
    """The columns less their centres, some rows at a time. Each block overwrites the one before."""
    n_rows = len(columns[0])
    length = max(BLOCK_SIZE // len(columns), SHORTEST_BLOCK)
    buffer = np.empty((len(columns), min(length, n_rows)))
    for start in range(0, n_rows, length):
        rows, block = slice(start, start + length), buffer[:, : n_rows - start]
        for column, middle, out in zip(columns, center, block, strict=True):
            np.subtract(column[rows], middle, out=out)
        yield rows, block


def projected(table: Table, names: Sequence[str], center: Floats, loadings: Floats, prefix: str) -> NewColumns:
    scores = np.empty((len(loadings), len(table)))
    for rows, block in _centered_blocks([table.numbers(name) for name in names], center):
        np.matmul(loadings, block, out=scores[:, rows])
    return zip(numbered(prefix, len(loadings)), scores, strict=True)


@frozen(eq=False)
class _Columns:
    """Complete numeric columns, which are to be taken about `center`, and divided by their spreads if `is_scaled`."""

    values: Sequence[Floats]
    means: Floats
    center: Floats
    is_scaled: bool

    @classmethod
    def of(cls, columns: Mapping[str, Floats], *, center: bool, scale: bool) -> Self:
        with np.errstate(all="ignore"):
            means = np.array([np.einsum("i->", x) / len(x) for x in columns.values()])
        if not (is_finite := np.isfinite(means)).all():
            name = list(columns)[is_finite.argmin()]
            raise DataError(f"{name!r} has missing or infinite values.", "Impute them first.")
        return cls(list(columns.values()), means, means if center else np.zeros(len(means)), scale)

    def matrix(self) -> tuple[Floats, Floats]:
        """A row for each standardised column, and the scales."""
        x = np.array(self.values)
        x -= self.center[:, None]
        scale = self._scales(np.einsum("ij,ij->i", x, x))
        x /= scale[:, None]
        return x, scale

    def gram(self) -> tuple[Floats, Floats]:
        """X'X of the standardised columns, and the scales."""
        gram = np.asarray(sum(block @ block.T for _, block in _centered_blocks(self.values, self.center)))
        scale = self._scales(gram.diagonal())
        return gram / np.outer(scale, scale), scale

    def _scales(self, squares: Floats) -> Floats:
        spreads = np.sqrt(squares / max(len(self.values[0]) - 1, 1))
        # The spread of a constant column is rounding error, which is not to be blown up.
        return np.where(bool(self.is_scaled) & (spreads > ROUNDING * np.abs(self.means)), spreads, 1.0)


def loadings_table(names: Sequence[str], loadings: Floats, prefix: str) -> Report:
    components = chain.from_iterable(repeat(f"{prefix}{k}", len(names)) for k in range(1, len(loadings) + 1))
    return {"terms": list(names) * len(loadings), "value": loadings.flatten(), "component": list(components)}


@frozen(eq=False)
class PrincipalComponents(Combined):
    variances: Floats

    def tidy(self, type: str | None = None) -> pd.DataFrame:
        check_choice("type", type or "coef", ("coef", "variance"))
        if type != "variance":
            return super().tidy()
        percent = 100 * self.variances / self.variances.sum()
        measures = {
            "variance": self.variances,
            "cumulative variance": self.variances.cumsum(),
            "percent variance": percent,
            "cumulative percent variance": percent.cumsum(),
        }
        rows = ((name, value, k) for name, values in measures.items() for k, value in enumerate(values, 1))
        return pd.DataFrame(dict(report(rows, "value", "component")))


def _weighted_axes(x: Floats, weights: Floats, *, center: bool, scale: bool) -> tuple[Floats, Floats, Floats, Floats]:
    """The centres, scales, variances and axes. As in R, the axes are those of the covariances, centred or not."""
    from scipy.linalg import eigh

    if np.count_nonzero(weights) < 2:
        raise DataError("Fewer than two rows have a frequency weight above zero.")
    covariances = np.atleast_2d(np.cov(x, aweights=weights))
    means, spreads = np.average(x, axis=1, weights=weights), np.sqrt(covariances.diagonal())
    scales = np.where(bool(scale) & (spreads > ROUNDING * np.abs(means)), spreads, 1.0)
    # This is the routine of R's eigen(), so the signs are R's.
    values, vectors = eigh(covariances / np.outer(scales, scales), driver="evr")
    return means if center else np.zeros(len(x)), scales, np.maximum(values[::-1], 0), vectors.T[::-1]


@step
def step_pca(
    training: Training,
    *terms: Selection,
    num_comp: int = 5,
    threshold: float | None = None,
    options: Mapping[str, Any] | None = None,
    prefix: str = "PC",
    keep_original_cols: bool = False,
    **_: Unpack[StepOptions],
) -> PrincipalComponents | Removed:
    """Replace columns with their principal components. As in R, it neither centres nor scales them first.

    Args:
        terms: The numeric columns.
        num_comp: The most components to keep. With 0 the columns are left as they are.
        threshold: Keep instead as many as cover this share of the variance.
        options: `{"center": True, "scale": True}` standardises the columns.
        prefix: The start of the components' names.
        keep_original_cols: Whether to keep the columns too.
    """
    check_count("num_comp", num_comp, 0)
    if not (names := training.names(terms, "numeric")) or not num_comp:
        return Removed([])
    settings = read_options(options, center=False, scale=False)
    columns = _Columns.of({name: training.table.numbers(name) for name in names}, **settings)
    n_rows = len(training.table)
    if training.frequencies is not None:
        center, scale, variances, axes = _weighted_axes(np.array(columns.values), training.frequencies, **settings)
        columns, squares = evolve(columns, center=center), variances * max(n_rows - 1, 1)
    elif n_rows * len(names) <= LARGEST_SVD or n_rows < 2 * len(names):
        x, scale = columns.matrix()
        # On tall data LAPACK starts from this triangle too, and then spends most of its time on the left vectors.
        _u, lengths, axes = np.linalg.svd(np.linalg.qr(x.T, "r") if n_rows >= 2 * len(x) else x.T, full_matrices=False)
        squares = lengths**2
    else:
        gram, scale = columns.gram()
        values, vectors = np.linalg.eigh(gram)
        squares, axes = np.maximum(values[::-1], 0), vectors.T[::-1]
        axes = axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    if threshold is not None:
        check_number("threshold", threshold, 0, 1)
        num_comp = int(np.searchsorted(squares.cumsum(), threshold * squares.sum() * (1 - 1e-14))) + 1
    parameters = {"names": names, "center": columns.center, "loadings": axes[:num_comp] / scale, "prefix": prefix}
    table, used = loadings_table(names, axes, "PC"), [] if keep_original_cols else names
    return PrincipalComponents(projected, parameters, used, table, squares / max(n_rows - 1, 1))


@step
def step_pls(
    training: Training,
    *terms: Selection,
    outcome: Selection | None = None,
    num_comp: int = 2,
    options: Mapping[str, Any] | None = None,
    prefix: str = "PLS",
    keep_original_cols: bool = False,
    **_: Unpack[StepOptions],
) -> Combined | Removed:
    """Replace columns with the partial least squares components that covary most with the outcome.

    Args:
        terms: The numeric columns.
        outcome: Numeric columns, or one factor. By default, the recipe's outcomes.
        num_comp: The most components to keep. With 0 the columns are left as they are.
        options: `{"scale": False}` only centres the columns.
        prefix: The start of the components' names.
        keep_original_cols: Whether to keep the columns too.
    """
    check_count("num_comp", num_comp, 0)
    if not (names := training.names(terms, "numeric")) or not num_comp:
        return Removed([])
    scaled = read_options(options, scale=True)["scale"]
    columns = _Columns.of({name: training.table.numbers(name) for name in names}, center=True, scale=scaled)
    x, scale = columns.matrix()
    outcomes = _outcomes(training, all_outcomes() if outcome is None else outcome)
    y = _Columns.of(outcomes, center=True, scale=scaled).matrix()[0]
    rotations = _partial_least_squares(x @ x.T, y @ x.T, min(num_comp, len(names)))
    parameters = {"names": names, "center": columns.center, "loadings": rotations / scale, "prefix": prefix}
    return Combined(
        projected, parameters, [] if keep_original_cols else names, loadings_table(names, rotations, prefix)
    )


def _outcomes(training: Training, outcome: Selection) -> dict[str, Floats]:
    names = training.names(outcome)
    if not names or training.table.kind(names[0]) == "nominal":
        name = training.one(names, "`outcome`")
        factor = training.table.factor(name).without_unused()
        return {f"{name} {k}": factor.spread(row, np.nan) for k, row in enumerate(np.eye(len(factor.levels)))}
    return {name: training.table.numbers(name) for name in names}


def _partial_least_squares(gram: Floats, cross: Floats, count: int) -> Floats:
    """Dayal and MacGregor's kernel algorithm. Each row of the result gives a component's scores from the columns."""
    rotations, loadings = np.zeros((count, len(gram))), np.zeros((count, len(gram)))
    for component in range(count):
        weights = np.linalg.svd(cross, full_matrices=False)[2][0]
        weights *= np.sign(weights[np.abs(weights).argmax()])
        rotation = weights - (loadings @ weights) @ rotations
        if (spread := rotation @ gram @ rotation) <= 1e-12 * gram.trace():
            break
        rotations[component], loadings[component] = rotation, gram @ rotation / spread
        cross = cross - np.outer(cross @ rotation, loadings[component])
    return rotations
