"""`tune()`: the mark of an argument whose value is to be found. It may sit inside a list, a dict or an `nn_arch`."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import attrs

from salsify.core.arguments import refuse, verb
from salsify.core.errors import ArgumentError, listing


@attrs.frozen(repr=False)
class Tune:
    id: str = ""

    def __repr__(self) -> str:
        return f"tune({self.id!r})" if self.id else "tune()"


@verb
def tune(id: str = "") -> Any:
    """Mark an argument for tuning. `id` names its column in a grid, where the argument's own name would not do."""
    if not isinstance(id, str):
        raise refuse("id", id, "a name", "The values to try go in tune_grid()'s `grid`.")
    if id in ("id", "id2", "mean", "n", "std_err") or id.startswith("."):
        raise refuse("id", id, "a name that no table of results has", "Choose another.")
    return Tune(id)


def replaced(value: Any, name: str, replace: Callable[[str, Tune], Any]) -> Any:
    """The value with each mark replaced by `replace(argument, mark)`. What has no mark is returned as it is."""
    if isinstance(value, Tune):
        return replace(name, value)
    if isinstance(value, list | tuple):
        items = [replaced(item, name, replace) for item in value]
        return value if all(new is old for new, old in zip(items, value, strict=True)) else type(value)(items)
    if isinstance(value, Mapping):
        entries = {key: replaced(item, str(key), replace) for key, item in value.items()}
        return value if all(entries[key] is item for key, item in value.items()) else entries
    if getattr(value, "may_hold_marks", False) is True:
        parts = attrs.asdict(value, recurse=False)
        return value if (changed := replaced(parts, name, replace)) is parts else attrs.evolve(value, **changed)
    return value


class Mark(NamedTuple):
    """Where a `tune()` is: in which argument of which model or step."""

    id: str
    owner: str
    argument: str


def marks(arguments: Mapping[str, Any], owner: str) -> list[Mark]:
    found: list[Mark] = []

    def note(name: str, mark: Tune) -> Tune:
        found.append(Mark(mark.id or name, owner, name))
        return mark

    replaced(arguments, "", note)
    return found


def filled(arguments: Mapping[str, Any], values: Mapping[str, Any]) -> Any:
    """The arguments, with the marks that `values` has an id for replaced."""
    return replaced(arguments, "", lambda name, mark: values.get(mark.id or name, mark))


def check_no_marks(ids: Collection[str], owner: str) -> None:
    if ids:
        raise ArgumentError(
            f"{owner} still has {listing(ids)} marked with tune().",
            "Find values with tune_grid(), and set them with finalize_workflow().",
        )
