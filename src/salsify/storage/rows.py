"""What saving leaves out: the training rows, and whatever refers to them."""

from typing import Any

from salsify.formula.scope import Scope


def without_rows(value: Any) -> Any:
    """One of our objects as it is stored. The caller applies this to each of its fields in turn."""
    # The caller's variables may have a value for each row. What new rows need of them is in the `Memory`.
    if isinstance(value, Scope):
        return Scope()
    return value.without_rows() if hasattr(type(value), "without_rows") else value
