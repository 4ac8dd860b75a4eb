"""Steps that replace numeric columns with a few linear combinations of them."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd
from attrs import frozen

from salsify.core.arguments import check_choice, check_count, check_number
from salsify.core.arrays import Floats
from salsify.core.errors import DataError
from salsify.data.labels import numbered
from salsify.data.selectors import Selection
from salsify.data.table import Table
from salsify.design.design import Design
from salsify.recipes.selectors import all_outcomes
from salsify.recipes.step import StepOptions, read_options, step
from salsify.recipes.trained import Combined, NewColumns, Removed, Report, report
from salsify.recipes.training import Training

# Up to this many numbers the SVD is taken as R takes it, which also gives R's signs. Beyond, X'X is much faster.
LARGEST_SVD = 1_000_000


def projected(table: Table, names: Sequence[str], center: Floats, loadings: Floats, prefix: str) -> NewColumns:
    design = Design(len(table), tuple(names), tuple(map(table.numbers, names)))
    scores = design.dot(loadings)
    scores -= (loadings @ center)[:, None]
    return zip(numbered(prefix, len(loadings)), scores, strict=True)


def _columns(training: Training, names: Sequence[str], *, center: bool, scale: bool) -> tuple[Floats, Floats, Floats]:
    """The columns, centred and scaled if wanted, with their centres and scales."""
    columns = np.empty((len(names), len(training.table)))
    centers, scales = np.zeros(len(names)), np.ones(len(names))
    for place, name in enumerate(names):
        x = training.table.numbers(name)
        with np.errstate(all="ignore"):
            mean = np.einsum("i->", x) / len(x)
        if not np.isfinite(mean):
            raise DataError(f"{name!r} has missing or infinite values.", "Impute them first.")
        centers[place] = mean * center
        x = np.subtract(x, centers[place], out=columns[place])
        # The spread of a constant column is rounding error, which is not to be blown up.
        if scale and (spread := np.sqrt(np.einsum("i,i", x, x) / max(len(x) - 1, 1))) > 1e-10 * abs(mean):
            scales[place] = spread
            x /= spread
    return columns, centers, scales


def _loadings_table(names: Sequence[str], loadings: Floats, prefix: str) -> Report:
    rows = (
        (n, value, f"{prefix}{k}") for k, row in enumerate(loadings, 1) for n, value in zip(names, row, strict=True)
    )
    return report(rows, "value", "component")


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
    columns, center, scale = _columns(training, names, **read_options(options, center=False, scale=False))
    n_rows = len(training.table)
    if n_rows * len(names) <= LARGEST_SVD or n_rows < 2 * len(names):
        _u, lengths, axes = np.linalg.svd(columns.T, full_matrices=False)
        squares = lengths**2
    else:
        values, vectors = np.linalg.eigh(columns @ columns.T)
        squares, axes = np.maximum(values[::-1], 0), vectors.T[::-1]
        axes = axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    if threshold is not None:
        check_number("threshold", threshold, 0, 1)
        num_comp = int(np.searchsorted(squares.cumsum(), threshold * squares.sum() * (1 - 1e-14))) + 1
    parameters = {"names": names, "center": center, "loadings": axes[:num_comp] / scale, "prefix": prefix}
    table, used = _loadings_table(names, axes, "PC"), [] if keep_original_cols else names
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
    columns, center, scale = _columns(training, names, center=True, scale=scaled)
    y = _outcomes(training, all_outcomes() if outcome is None else outcome, scaled)
    rotations = _partial_least_squares(columns @ columns.T, y @ columns.T, min(num_comp, len(names)))
    parameters = {"names": names, "center": center, "loadings": rotations / scale, "prefix": prefix}
    return Combined(
        projected, parameters, [] if keep_original_cols else names, _loadings_table(names, rotations, prefix)
    )


def _outcomes(training: Training, outcome: Selection, scale: bool) -> Floats:
    names = training.names(outcome)
    if not names or training.table.kind(names[0]) == "nominal":
        name = training.one(names, "`outcome`")
        factor = training.table.factor(name).without_unused()
        indicators = {f"{name} {k}": factor.spread(row, np.nan) for k, row in enumerate(np.eye(len(factor.levels)))}
        training, names = Training(training.table.replaced(indicators), {}, training.caller), list(indicators)
    return _columns(training, names, center=True, scale=scale)[0]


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
