"""Resamples inside resamples, to assess a model together with its tuning."""

from collections.abc import Callable

from attrs import evolve, field, fields_dict, frozen

from salsify.core.arguments import refuse, verb
from salsify.core.errors import ArgumentError, warn
from salsify.data.frames import Frame, as_pandas
from salsify.resampling.splits import Resamples, Split


@frozen(eq=False, repr=False)
class NestedSplit(Split):
    """A split whose analysis rows have `inner_resamples` of their own."""

    inner_resamples: Resamples = field(kw_only=True)


@verb
def nested_cv(data: Frame, outside: Resamples, inside: Callable[[Frame], Resamples]) -> Resamples:
    """Nested resampling. Tune on each split's `inner_resamples`, and assess the winner on its `assessment()`.

    Args:
        data: A frame.
        outside: Resamples of it, such as `vfold_cv(data, v=5)`.
        inside: A function from an analysis set to its resamples, such as `lambda rows: bootstraps(rows, times=25)`.
    """
    if not isinstance(outside, Resamples):
        raise refuse("outside", outside, "resamples of the data", "Make them with vfold_cv(data) or its kin.")
    if not callable(inside):
        raise refuse("inside", inside, "a function of a frame", "Write lambda rows: vfold_cv(rows).")
    if (n_rows := len(as_pandas(data, only=()))) != len(outside[0].data):
        raise ArgumentError(
            f"`data` has {n_rows:,} rows, and `outside` splits {len(outside[0].data):,}.", "Split the same frame."
        )
    if outside.is_bootstrap:
        warn("A bootstrap sample repeats rows, so the same row can be on both sides of an inner split.")
    splits = []
    for split in outside:
        if not isinstance(inner := inside(split.analysis()), Resamples):
            raise refuse("what `inside` returns", inner, "resamples")
        splits.append(NestedSplit(**{name: getattr(split, name) for name in fields_dict(Split)}, inner_resamples=inner))
    title = f"Nested resampling\n outer: {outside.title}\n inner: {splits[0].inner_resamples.title}"
    return evolve(outside, title=title, splits=tuple(splits))
