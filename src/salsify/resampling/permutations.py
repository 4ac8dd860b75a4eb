"""Samples in which some columns are shuffled, for the null distribution of a statistic."""

import narwhals as nw
from attrs import field, frozen

from salsify.core.arguments import check_count, check_flag, verb
from salsify.core.arrays import Ints
from salsify.core.errors import ArgumentError
from salsify.core.random import Seed, stream_of
from salsify.data.frames import Frame, as_pandas
from salsify.data.selectors import Selection, schema_of, select
from salsify.resampling.splits import Resamples, Split, check_size, frame_to_split


@frozen(eq=False, repr=False)
class Permutation(Split):
    """All the rows, with the columns at `places` taken in another `order`."""

    places: tuple[int, ...] = field(kw_only=True)
    order: Ints = field(kw_only=True)

    @verb
    def analysis(self) -> Frame:
        """The data, with the chosen columns shuffled together."""
        frame = nw.from_native(self.data, eager_only=True)
        shuffled = [frame.get_column(frame.columns[place])[self.order] for place in self.places]
        return frame.with_columns(shuffled).to_native()

    @verb
    def assessment(self) -> Frame:
        """A permutation holds no rows out."""
        raise ArgumentError("A permutation has no assessment set.", "Work out the statistic on analysis().")

    training = analysis
    testing = assessment


@verb
def permutations(
    data: Frame, permute: Selection, times: int = 25, apparent: bool = False, seed: Seed = None
) -> Resamples:
    """`times` copies of the data with some columns shuffled, which breaks their link to the others.

    Args:
        data: A frame.
        permute: The columns to shuffle, by name or by selector. They stay together.
        times: The number of copies.
        apparent: Whether to add the data as it is, last.
        seed: As in `initial_split`.
    """
    check_count("times", times)
    check_flag("apparent", apparent)
    data, frame, stream = frame_to_split(data), as_pandas(data), stream_of(seed)
    check_size(times, len(data))
    names = select(permute, schema_of(frame), caller="permutations")
    if not 0 < len(names) < frame.shape[1]:
        raise ArgumentError(
            f"`permute` chooses {'every' if names else 'no'} column.", "Choose some, such as the outcome."
        )
    places, rows = tuple(frame.columns.tolist().index(name) for name in names), range(len(data))
    splits = (Permutation(data, rows, range(0), places=places, order=stream.sample(len(data))) for _ in range(times))
    made = Resamples.numbered("Permutation sampling", "Permutations", splits)
    return made.with_apparent() if apparent else made
