"""Reading `s()`, `te()` and `ti()`: their variables from the formula, and their settings once those are evaluated."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from attrs import frozen

from salsify.core.arguments import check_names
from salsify.core.errors import FormulaError, did_you_mean, listing
from salsify.data.factors import Factor
from salsify.formula.nodes import Call, Literal, Node
from salsify.formula.specials import Special
from salsify.formula.values import Unusable, Value, as_vector, level_values

ARGUMENTS = {
    "s": ("k", "fx", "bs", "m", "by"),
    "te": ("k", "fx", "bs", "m", "d", "by"),
    "ti": ("k", "fx", "bs", "m", "d", "by"),
}
BASES = ("tp", "ts", "cr", "cs", "cc", "ps", "re")
THIN_PLATES = ("tp", "ts")
# Far above any use. A smooth that large is refused before anything is built.
LARGEST_K, LARGEST_M, MOST_VARIABLES = 10_000, 10, 6


@frozen
class MarginSettings:
    """`variables` are places among the call's. `k` is None, and `m` empty, where they take their defaults."""

    variables: range
    basis: str
    k: int | None
    m: tuple[int, ...]
    fixed: bool


@frozen
class SmoothCall:
    node: Call
    variables: tuple[Node, ...]
    by: Node | None
    settings: tuple[tuple[str, Node], ...]

    @classmethod
    def read(cls, node: Node) -> Self | None:
        """None if the node is not a smooth."""
        if not isinstance(node, Call) or node.function not in ARGUMENTS:
            return None
        names = [name for name, _ in node.arguments if name is not None]
        check_names(names, ARGUMENTS[node.function], owner=f"In {node.text[:80]}, {node.function}()")
        variables = tuple(argument for name, argument in node.arguments if name is None)
        if len(set(names)) < len(names) or len(set(variables)) < len(variables):
            raise FormulaError(f"{node.text[:80]} has the same argument twice.", "Give each only once.")
        if not 0 < len(variables) <= MOST_VARIABLES or any(isinstance(each, Literal) for each in variables):
            raise FormulaError(
                f"{node.text[:80]} needs from 1 to {MOST_VARIABLES} variables, and a name on each other argument.",
                "Write it as s(x, k = 5), with no quotes around a column.",
            )
        # NA and NULL ask for the default.
        named = {name: value for name, value in node.arguments if name and getattr(value, "value", "") is not None}
        return cls(node, variables, named.pop("by", None), tuple(named.items()))

    @property
    def special(self) -> Special:
        variables = self.variables if self.by is None else (*self.variables, self.by)
        return Special(self.node, variables, settings=self.settings)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.text for variable in self.variables)

    @property
    def label(self) -> str:
        return f"{self.node.function}({','.join(self.names)})"

    @property
    def is_tensor(self) -> bool:
        return self.node.function != "s"

    def overlaps(self, other: "SmoothCall") -> bool:
        return self.by == other.by and not set(self.variables).isdisjoint(other.variables)

    def margins(self, settings: Mapping[str, Value]) -> list[MarginSettings]:
        """`s()` has one margin of all its variables. A tensor product has one for each, unless `d` groups them."""
        count = len(self.variables)
        sizes = _whole(settings, "d", count) or ([1] * count if self.is_tensor else [count])
        if sum(sizes) != count or min(sizes) < 1:
            raise Unusable(f"`d` must give each margin's number of variables, which add up to {count}")
        bases = [str(level) for level in level_values(settings["bs"])] if "bs" in settings else []
        for basis in bases:
            if basis not in BASES:
                offered = f"Use {listing(BASES, last='or', most=len(BASES))}."
                raise Unusable(f"there is no basis {basis!r}", f"{did_you_mean(basis, BASES)} {offered}".lstrip())
        k, m, fixed = _whole(settings, "k", LARGEST_K), _whole(settings, "m", LARGEST_M), _whole(settings, "fx", 1)
        given: dict[str, Sequence[Any]] = {
            "bs": bases or ["cr" if self.is_tensor else "tp"],
            "k": k or [-1],
            "fx": fixed or [0],
        }
        margins, starts = [], np.cumsum([0, *sizes]).tolist()
        for place, size in enumerate(sizes):
            basis, own_k, is_fixed = (_for_margin(values, name, place, len(sizes)) for name, values in given.items())
            if self.is_tensor and size > 1 and basis in ("cr", "cs", "ps"):
                basis = "tp"
            own_k = own_k if own_k != -1 else 5**size if self.is_tensor else None
            own_m = [_for_margin(m, "m", place, len(sizes))] if m and self.is_tensor else m
            orders = () if set(own_m) <= {-1} else tuple(own_m)
            margins.append(MarginSettings(range(*starts[place : place + 2]), basis, own_k, orders, is_fixed == 1))
        return margins


def _whole(settings: Mapping[str, Value], name: str, most: int) -> list[int]:
    """A setting's numbers, with -1 for NA, which asks for the default as in mgcv."""
    if isinstance(settings.get(name), Factor):
        raise Unusable(f"`{name}` cannot be text", "Leave out the quotes.")
    values = np.nan_to_num(as_vector(settings[name]), nan=-1) if name in settings else np.zeros(0)
    if not np.all((values >= -1) & (values <= most) & (values % 1 == 0)):
        wanted = "TRUE or FALSE" if name == "fx" else f"a whole number up to {most:,}"
        raise Unusable(f"`{name}` must be {wanted}, not {listing((f'{value:g}' for value in values), quote=False)}")
    return [int(value) for value in values]


def _for_margin(values: Sequence[Any], name: str, place: int, count: int) -> Any:
    if len(values) not in (1, count):
        wanted = "one value" if count == 1 else f"one value, or one for each of the {count} margins"
        raise Unusable(f"`{name}` must have {wanted}, not {len(values)}")
    return values[place % len(values)]
