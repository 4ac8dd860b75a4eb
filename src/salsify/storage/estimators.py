"""scikit-learn's estimators, through skops."""

import copy
import io
from typing import Any
from zipfile import ZipFile

import numpy as np
import sklearn
import skops.io
from sklearn._loss import link, loss
from sklearn.base import BaseEstimator
from sklearn.neighbors import BallTree, KDTree

from salsify.core.arrays import Floats
from salsify.core.quiet import quietly
from salsify.storage.audit import BOOSTED_TREE, TREE, check_indices, splits_of
from salsify.storage.catalogue import library_of
from salsify.storage.codec import Attachment, Codec
from salsify.storage.errors import StorageError, Unsavable
from salsify.storage.indices import check_sound
from salsify.storage.probes import agree, made_up_rows, misread

# skops trusts scikit-learn's estimators and plain data. Trees it leaves to us, since their indices need checking.
_TRUSTED = [
    TREE,
    BOOSTED_TREE,
    "functools.partial",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.utils.validation.check_array",
    # Boosting's parts, which older releases of skops do not list. scikit-learn 1.8 gives one a short module name.
    "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
    *(f"sklearn._loss.link.{name}" for name in vars(link) if name.endswith(("Link", "Logit", "Interval"))),
    *(f"sklearn._loss.loss.{name}" for name in vars(loss) if name.endswith(("Loss", "Error"))),
    *(
        f"{module}.{name}"
        for module in ("sklearn._loss._loss", "_loss")
        for name in vars(loss)
        if name.startswith("Cy")
    ),
]
_SEARCH_TREES = {"kd_tree": KDTree, "ball_tree": BallTree}
_FOR_EACH_TRAINING_ROW = ("_sample_weight", "oob_prediction_", "oob_decision_function_")


def _split(original: Any) -> dict[str, Any]:
    estimator = copy.copy(original)
    for name in vars(estimator).keys() & _FOR_EACH_TRAINING_ROW:
        setattr(estimator, name, None)
    if getattr(estimator, "_fit_method", None) in _SEARCH_TREES:
        # It is built again from the rows, so that none of its indices has to be believed.
        estimator._tree = None
    content = skops.io.dumps(estimator)
    if unlisted := sorted({*skops.io.get_untrusted_types(data=content)} - {*_TRUSTED}):
        raise Unsavable(f"a {type(estimator).__name__} with a {unlisted[0]}", "Loading builds no such type.")
    try:
        check_indices(original)
        rows = made_up_rows(original.n_features_in_, splits_of(original))
        expected = _predictions(original, rows)
    except StorageError:
        fix = "Loading could not check it. Hold each part of a pipeline on its own."
        raise Unsavable(f"a {type(original).__name__} whose trees read more columns than it takes", fix) from None
    except (AttributeError, IndexError, TypeError, ValueError):
        # It is one in the user's own step, and is not fitted or takes no plain numbers.
        rows, expected = None, None
    return {"model": Attachment(content, "skops"), "version": sklearn.__version__, "rows": rows, "expected": expected}


def _join(model: bytes, version: str, rows: Floats | None, expected: Floats) -> Any:
    unpacked = sum(entry.file_size for entry in ZipFile(io.BytesIO(model)).infolist())
    check_sound(unpacked <= len(model), "an estimator is larger than it was saved")
    try:
        with quietly():
            estimator = skops.io.loads(model, trusted=_TRUSTED)
        check_indices(estimator)
        if search := _SEARCH_TREES.get(getattr(estimator, "_fit_method", "")):
            metric = {"metric": estimator.effective_metric_, **estimator.effective_metric_params_}
            estimator._tree = search(estimator._fit_X, estimator.leaf_size, **metric)
        is_same = rows is None or agree(_predictions(estimator, rows), expected)
    except StorageError:
        raise
    except Exception as error:
        # What another version of the library raises cannot be foreseen.
        raise misread("scikit-learn", version, sklearn.__version__, f"fails on it with {error!r:.200}") from error
    if not is_same:
        raise misread("scikit-learn", version, sklearn.__version__, "gives it other predictions")
    return estimator


def _predictions(estimator: Any, rows: Floats) -> Floats:
    """Distances and scores where there are any, since rounding can break a tie between neighbours or classes."""
    with quietly():
        if hasattr(estimator, "kneighbors"):
            return np.asarray(estimator.kneighbors(rows)[0])
        methods = [name for name in ("predict_proba", "decision_function", "predict") if hasattr(estimator, name)]
        return np.asarray(getattr(estimator, [*methods, "transform"][0])(rows), dtype=np.float64)


def _is_stock(value: object) -> bool:
    return isinstance(value, BaseEstimator) and library_of(type(value)) == "sklearn"


CODECS = (Codec("sklearn.estimator", _is_stock, _split, _join),)
