"""Steps that replace numeric columns with independent components, or with places on a map of the training rows."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, Unpack

import numpy as np

from salsify.core.arguments import check_choice, check_count, check_number, check_positive
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, DataError, warn
from salsify.core.quiet import quietly
from salsify.core.random import Seed, settled_seed
from salsify.data.labels import numbered
from salsify.data.selectors import Selection
from salsify.data.table import Table
from salsify.formula.encoder import check_finite
from salsify.recipes.step import StepOptions, read_options, step
from salsify.recipes.steps.components import loadings_table, projected
from salsify.recipes.trained import Combined, NewColumns, Removed
from salsify.recipes.training import Training

# Isomap keeps the distance between every two training rows, which is 3 GB for this many.
MAX_ISOMAP_ROWS = 20_000
FEWEST_ROWS = 4
METRICS = ("euclidean", "cosine", "manhattan", "hamming", "correlation")


def _points(table: Table, names: Sequence[str]) -> Floats:
    return np.column_stack([table.numbers(name) for name in names])


def _training_points(training: Training, names: Sequence[str]) -> Floats:
    if len(training.table) < FEWEST_ROWS:
        raise DataError(f"It needs at least {FEWEST_ROWS} rows, and has {len(training.table)}.")
    for name in names:
        if training.table.missing(name).any():
            raise DataError(f"{name!r} has missing values.", "Impute them first.")
        check_finite(training.table.numbers(name), repr(name))
    return _points(training.table, names)


def _library_seed(seed: Seed) -> int:
    return settled_seed(seed) % 2**32


@step
def step_ica(
    training: Training,
    *terms: Selection,
    num_comp: int = 5,
    options: Mapping[str, Any] | None = None,
    seed: Seed = None,
    prefix: str = "IC",
    keep_original_cols: bool = False,
    **_: Unpack[StepOptions],
) -> Combined | Removed:
    """Replace columns with their independent components, by FastICA. Their order and signs are arbitrary.

    Args:
        terms: The numeric columns.
        num_comp: The most components to keep. With 0 the columns are left as they are.
        options: `fun` ("logcosh" or "exp"), `alg.typ` ("parallel" or "deflation"), `maxit` and `tol`.
        seed: Decides where the search starts. It is random if not given.
        prefix: The start of the components' names.
        keep_original_cols: Whether to keep the columns too.
    """
    from sklearn.decomposition import FastICA

    check_count("num_comp", num_comp, 0)
    given = read_options(options, fun="logcosh", alg_typ="parallel", maxit=200, tol=1e-4)
    check_choice("fun", given["fun"], ("logcosh", "exp"))
    check_choice("alg.typ", given["alg_typ"], ("parallel", "deflation"))
    check_count("maxit", given["maxit"])
    check_positive("tol", given["tol"])
    if not (names := training.names(terms, "numeric")) or not num_comp:
        return Removed([])
    x = _training_points(training, names)
    if not (rank := int(np.linalg.matrix_rank(x - x[0]))):
        raise DataError("Every selected column is constant.", "Put step_zv() first.")
    search = {"algorithm": given["alg_typ"], "fun": given["fun"], "max_iter": given["maxit"], "tol": given["tol"]}
    with quietly():
        ica = FastICA(min(num_comp, rank), random_state=_library_seed(seed), **search).fit(x)
    if ica.n_iter_ >= given["maxit"]:
        warn(f"step_ica() did not converge in {given['maxit']} iterations. Lower num_comp, or raise maxit in options.")
    parameters = {"names": names, "center": ica.mean_, "loadings": ica.components_, "prefix": prefix}
    table = loadings_table(names, ica.components_, prefix)
    return Combined(projected, parameters, [] if keep_original_cols else names, table)


def placed(table: Table, names: Sequence[str], prefix: str, width: int, place: Any, **learnt: Any) -> NewColumns:
    """The places that `place(rows, **learnt)` gives to the complete rows. Those of other rows are missing."""
    x = _points(table, names)
    places, is_complete = np.full((width, len(x)), np.nan), np.isfinite(x).all(axis=1)
    if is_complete.any():
        places[:, is_complete] = place(x[is_complete], **learnt).T
    return zip(numbered(prefix, width), places, strict=True)


def on_isomap(x: Floats, points: Floats, neighbors: int, geodesics: Floats, axes: Floats) -> Floats:
    """Classical scaling of each row's shortest paths to the training rows, which start at one of its neighbours."""
    from sklearn.neighbors import NearestNeighbors

    distances, nearest = NearestNeighbors(n_neighbors=neighbors).fit(points).kneighbors(x)
    center = np.einsum("ij,ij->j", geodesics, geodesics) / len(geodesics)
    paths = ((geodesics[rows] + first[:, None]).min(axis=0) for first, rows in zip(distances, nearest, strict=True))
    return np.array([(center - lengths**2) @ axes / 2 for lengths in paths])


@step
def step_isomap(
    training: Training,
    *terms: Selection,
    num_terms: int = 5,
    neighbors: int = 50,
    prefix: str = "Isomap",
    keep_original_cols: bool = False,
    **_: Unpack[StepOptions],
) -> Combined | Removed:
    """Replace columns with coordinates that keep the rows' distances along the surface that they lie on.

    Args:
        terms: The numeric columns.
        num_terms: The most coordinates. With 0 the columns are left as they are.
        neighbors: How many of its nearest rows each row is joined to.
        prefix: The start of the coordinates' names.
        keep_original_cols: Whether to keep the columns too.
    """
    from sklearn.manifold import Isomap

    check_count("num_terms", num_terms, 0)
    check_count("neighbors", neighbors)
    if not (names := training.names(terms, "numeric")) or not num_terms:
        return Removed([])
    if len(x := _training_points(training, names)) > MAX_ISOMAP_ROWS:
        raise DataError(f"It has {len(x):,} rows, past the limit of {MAX_ISOMAP_ROWS:,}.", "Use step_umap().")
    neighbors, width = min(neighbors, len(x) - 1), min(num_terms, len(names), len(x) - 1)
    with quietly():
        isomap = Isomap(n_neighbors=neighbors, n_components=width)
        geodesics = isomap.fit(x).dist_matrix_
    values, vectors = isomap.kernel_pca_.eigenvalues_, isomap.kernel_pca_.eigenvectors_
    axes = vectors / np.sqrt(np.where(values > 0, values, np.inf))
    learnt = {"place": on_isomap, "points": x, "neighbors": neighbors, "geodesics": geodesics, "axes": axes}
    parameters = {"names": names, "prefix": prefix, "width": width, **learnt}
    return Combined(placed, parameters, [] if keep_original_cols else names, {"terms": names})


def among_neighbours(x: Floats, points: Floats, places: Floats, neighbors: int, metric: str) -> Floats:
    """The mean place of each row's nearest training rows, weighted by their inverse distances."""
    from sklearn.neighbors import KNeighborsRegressor

    means: Floats = KNeighborsRegressor(neighbors, weights="distance", metric=metric).fit(points, places).predict(x)
    return means


@step
def step_umap(
    training: Training,
    *terms: Selection,
    outcome: Selection | None = None,
    neighbors: int = 15,
    num_comp: int = 2,
    min_dist: float = 0.01,
    metric: str = "euclidean",
    learn_rate: float = 1,
    epochs: int | None = None,
    initial: str = "spectral",
    target_weight: float = 0.5,
    seed: Seed = None,
    prefix: str = "UMAP",
    keep_original_cols: bool = False,
    **_: Unpack[StepOptions],
) -> Combined | Removed:
    """Replace columns with coordinates that keep near rows near. A new row is put among its nearest training rows.

    Training needs `pip install "salsify[umap]"`, and baking does not.

    Args:
        terms: The numeric columns.
        outcome: A column whose values also draw rows together.
        neighbors: How many of its nearest rows each row is joined to.
        num_comp: The most coordinates. With 0 the columns are left as they are.
        min_dist: How near rows may lie on the map, from 0 to 1.
        metric: "euclidean", "cosine", "manhattan", "hamming" or "correlation".
        learn_rate: The first step size.
        epochs: The number of passes. By default 500, or 200 past 10,000 rows.
        initial: The first layout: "spectral", "pca" or "random".
        target_weight: How much `outcome` counts against the columns, from 0 to 1.
        seed: Decides the map. It is random if not given.
        prefix: The start of the coordinates' names.
        keep_original_cols: Whether to keep the columns too.
    """
    check_count("num_comp", num_comp, 0)
    check_count("neighbors", neighbors, 2)
    check_number("min_dist", min_dist, 0, 1)
    check_choice("metric", metric, METRICS)
    check_positive("learn_rate", learn_rate)
    if epochs is not None:
        check_count("epochs", epochs)
    check_choice("initial", initial, ("spectral", "pca", "random"))
    check_number("target_weight", target_weight, 0, 1)
    if not (names := training.names(terms, "numeric")) or not num_comp:
        return Removed([])
    x, (y, target_metric) = _training_points(training, names), _target(training, outcome)
    neighbors, width = min(neighbors, len(x) - 1), min(num_comp, len(names), len(x) - 2)
    with quietly():
        umap = _umap_class()(
            n_neighbors=neighbors,
            n_components=width,
            metric=metric,
            n_epochs=epochs,
            learning_rate=learn_rate,
            init=initial,
            min_dist=min_dist,
            target_metric=target_metric,
            target_weight=target_weight,
            random_state=_library_seed(seed),
            n_jobs=1,
            compatibility_layout=True,
        )
        places = umap.fit_transform(x, y).astype(np.float64)
    learnt = {"place": among_neighbours, "points": x, "places": places, "neighbors": neighbors, "metric": metric}
    parameters = {"names": names, "prefix": prefix, "width": width, **learnt}
    return Combined(placed, parameters, [] if keep_original_cols else names, {"terms": names})


def _target(training: Training, outcome: Selection | None) -> tuple[Any, str]:
    """The outcome as UMAP takes it, and the name of its distance."""
    if outcome is None:
        return None, "categorical"
    if training.table.kind(name := training.one(outcome, "`outcome`")) == "numeric":
        return _training_points(training, [name])[:, 0], "l2"
    return training.table.factor(name).codes, "categorical"


def _umap_class() -> Any:
    try:
        return import_module("umap").UMAP
    except ImportError:
        fix = 'Install it with: pip install "salsify[umap]".'
        raise ArgumentError("It needs the umap-learn package, which is not installed.", fix) from None
