"""`predict`, `augment` and `bake` on a Dask DataFrame: the same verb on each partition, when it is computed."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import pandas as pd
from attrs import frozen

from salsify.core.errors import ArgumentError, DataError, listing
from salsify.core.no_rows import without_rows
from salsify.data.frames import Frame
from salsify.data.row_use import RowUse
from salsify.partitions.passes import Opaque, is_dask, no_rows
from salsify.partitions.workers import warning_the_client

F = TypeVar("F", bound=Callable[..., Any])

_IN_MEMORY = "or call .compute() on the data."


def lazy_on_dask(method: F) -> F:
    """Let a verb whose first argument is `new_data` take a Dask DataFrame, and return one. Its owner has `row_use`."""

    @wraps(method)
    def either(self: Any, *given: Any, **kwargs: Any) -> Frame:
        if not is_dask(given[0] if given else kwargs.get("new_data")):
            return method(self, *given, **kwargs)
        new_data, args = given[0] if given else kwargs.pop("new_data"), given[1:]
        use: RowUse = self.row_use()
        if use.across_rows:
            raise ArgumentError(
                f"{use.across_rows[0]}() looks across rows, so {method.__name__}() cannot run it one partition at a "
                "time.",
                f"Do that step in Dask beforehand and take it out of the recipe, {_IN_MEMORY}",
            )
        # With no rows, the verb checks its arguments and the columns now, and says what it will return.
        meta = method(self, no_rows(new_data), *args, **kwargs)
        if method.__name__ == "predict" and use.columns:
            # Dask then reads no other column from the files.
            new_data = new_data[[name for name in new_data.columns if str(name) in use.columns]]
        call = _Verb(without_rows(self), method.__name__, args, kwargs, tuple(f"{name}()" for name in use.users_code))
        return new_data.map_partitions(Opaque(_apply), _shared(call), meta=meta, enforce_metadata=False)

    return cast("F", either)


@frozen(eq=False)
class _Verb:
    """A call that lacks only its rows. `users_code` names what the user wrote, which may look across rows."""

    owner: Any
    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    users_code: tuple[str, ...]

    def __call__(self, rows: pd.DataFrame) -> pd.DataFrame:
        result: pd.DataFrame = getattr(self.owner, self.name)(rows, *self.args, **self.kwargs)
        return result


def _shared(call: _Verb) -> Any:
    """One task that all partitions depend on, so that a large model goes to each worker once."""
    import dask

    return dask.delayed(call, traverse=False, pure=False)  # type: ignore[attr-defined]


def _apply(rows: pd.DataFrame, call: _Verb) -> pd.DataFrame:
    with warning_the_client():
        result = call(rows)
        if call.users_code and len(rows) > 1:
            _check_rowwise(call, rows, result)
    return result


def _check_rowwise(call: _Verb, rows: pd.DataFrame, whole: pd.DataFrame) -> None:
    """Code that treats each row on its own gives the same for a partition as for its two halves."""
    halves = pd.concat([call(rows.iloc[: len(rows) // 2]), call(rows.iloc[len(rows) // 2 :])])
    try:
        pd.testing.assert_frame_equal(whole, halves, check_dtype=False, check_categorical=False, atol=1e-6)
    except AssertionError:
        raise DataError(
            f"What {listing(call.users_code, quote=False, last='or')} gives for a row depends on the other rows, so "
            f"{call.name}() would depend on the partitions.",
            f"Write it as R code, whose summaries are fixed in training, {_IN_MEMORY}",
        ) from None
