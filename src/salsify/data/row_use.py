"""What a fit or a trained recipe declares about how it reads new rows."""

from typing import Self

from attrs import frozen


@frozen
class RowUse:
    """It decides whether new rows can be handled one part at a time.

    Attributes:
        columns: The only columns that a prediction reads, or None if it may read any.
        across_rows: The names of the steps whose result for a row depends on other rows.
        users_code: The names of the steps and functions that run the user's code, which may look across rows.
    """

    columns: tuple[str, ...] | None = None
    across_rows: tuple[str, ...] = ()
    users_code: tuple[str, ...] = ()

    def then(self, later: Self) -> Self:
        """That of this stage followed by one that reads its result."""
        return type(self)(self.columns, self.across_rows + later.across_rows, self.users_code + later.users_code)
