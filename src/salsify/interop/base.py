"""What our estimators and our transformer share: parameters, and scikit-learn's X and y as one frame."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from salsify.core.errors import DataError, SalsifyError, did_you_mean
from salsify.data.frames import as_column, as_pandas
from salsify.formula.scope import without_callers
from salsify.hyperparameters.marks import Tune


class EstimatorError(DataError, ValueError):
    """scikit-learn's tools expect a `ValueError` for bad input."""


@contextmanager
def inside_sklearn() -> Iterator[None]:
    """scikit-learn is the caller here, so a formula must not see the caller's variables."""
    try:
        with without_callers():
            yield
    except SalsifyError as error:
        raise EstimatorError(error.found, error.fix) from error


class Wrapper(BaseEstimator):  # type: ignore[misc]
    """Its parameters are the wrapped object, under the name `holds`, and the value of each `tune()` mark in it."""

    holds: ClassVar[str]

    def set_marks(self, values: dict[str, Any]) -> None:
        for id, value in ({id: Tune() for id in self._mark_ids()} | values).items():
            setattr(self, id, value)

    def _mark_ids(self) -> list[str]:
        marks = getattr(getattr(self, self.holds), "marks", list)
        return list(dict.fromkeys(mark.id for mark in marks()))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: vars(self).get(name, Tune()) for name in (self.holds, *self._mark_ids())}

    def set_params(self, **params: Any) -> Self:
        if self.holds in params:
            setattr(self, self.holds, params.pop(self.holds))
        for name in params.keys() - (known := self._mark_ids()):
            fix = did_you_mean(name, known) or "An argument becomes a parameter when it is marked with tune()."
            raise EstimatorError(f"The {self.holds} has no parameter {name!r}.", fix)
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __sklearn_clone__(self) -> Self:
        """Our objects are frozen, so a clone can share them."""
        clone = type(self)(**self.get_params())
        # `set_output` keeps its choice here, and scikit-learn's own clone carries it over.
        if hasattr(self, "_sklearn_output_config"):
            clone._sklearn_output_config = dict(self._sklearn_output_config)
        return clone

    def __repr__(self) -> str:
        values = "".join(f", {id}={value!r}" for id, value in self.get_params().items() if id != self.holds)
        return f"{type(self).__name__}(<{self.holds}>{values})"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def settled(self) -> Any:
        """The wrapped object with the parameters in place of its marks."""
        values = {id: value for id, value in self.get_params().items() if id != self.holds}
        return getattr(self, self.holds).filled(
            {id: v.item() if isinstance(v, np.generic) else v for id, v in values.items()}
        )

    def remember_columns(self, names: Sequence[str]) -> None:
        self.columns_ = list(names)
        self.n_features_in_ = len(names)
        self.feature_names_in_ = np.array(names, dtype=object)

    def training_frame(self, x: Any, names: Sequence[str] = ()) -> pd.DataFrame:
        """A matrix's columns take `names` if it has that many, and otherwise are x0, x1 and so on."""
        if hasattr(x, "columns"):
            frame = as_pandas(x, argument="X").copy(deep=False)
            self.remember_columns(frame.columns.tolist())
            return frame
        matrix = validate_data(self, x, dtype=None, ensure_all_finite="allow-nan", ensure_min_samples=2)
        is_named = len(names) == matrix.shape[1]
        self.columns_ = list(names) if is_named else [f"x{place}" for place in range(matrix.shape[1])]
        return pd.DataFrame(matrix, columns=self.columns_).infer_objects()

    def new_frame(self, x: Any) -> pd.DataFrame:
        """A frame's columns are matched by name, and a matrix's by their order in training."""
        check_is_fitted(self)
        if hasattr(x, "columns") and hasattr(self, "feature_names_in_"):
            return as_pandas(x, argument="X")
        matrix = check_array(x, dtype=None, ensure_all_finite="allow-nan", estimator=self)
        if matrix.shape[1] != self.n_features_in_:
            raise EstimatorError(
                f"X has {matrix.shape[1]} features, but {type(self).__name__} is expecting {self.n_features_in_} "
                "features as input.",
                "Give a frame, whose columns are matched by name.",
            )
        return pd.DataFrame(matrix, columns=self.columns_).infer_objects()


def add_column(frame: pd.DataFrame, name: str, values: Any, argument: str) -> None:
    """Rows are matched by position, as they are everywhere in scikit-learn."""
    column = as_column(values if isinstance(values, pd.Series) else column_or_1d(values, warn=True), argument=argument)
    if len(column) != len(frame):
        raise EstimatorError(f"X has {len(frame):,} rows, and {argument} has {len(column):,}.", "Give both the same.")
    frame[name] = column.array
