"""Undoing a link, or a transformation of the outcome, for marginal means on the scale of the response."""

import math
from typing import Self

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats
from salsify.formula.nodes import Call, Chain, Literal, Name, Node
from salsify.glm.links import LINKS, Mean

_BASES = {"log": math.e, "log2": 2.0, "log10": 10.0}
# These links turn back or jump at zero, so an interval stops there.
_ONE_SIDED = ("inverse", "1/mu^2", "sqrt")


@frozen(eq=False)
class BackTransform:
    """The response is the inverse of `link` at `factor` times the linear predictor, less `shift`."""

    name: str
    link: str
    factor: float = 1.0
    shift: float = 0.0

    @classmethod
    def of_outcome(cls, outcome: Node) -> Self | None:
        """The one that undoes `log(y)`, `log(y + 1)`, `sqrt(y)` and the like."""
        match outcome:
            case Call("log", ((None, argument), (None | "base", Literal(float(base))))) if base > 0 and base != 1:
                natural = cls.of_outcome(Call("log", ((None, argument),)))
                return natural and evolve(natural, name=f"base {base:g} {natural.name}", factor=math.log(base))
            case Call(function, ((None, Name()),)):
                shift = 0.0
            case Call(function, ((None, Chain(Name(), (("+", Literal(float(shift))),))),)):
                pass
            case _:
                return None
        if function == "log1p":
            function, shift = "log", shift + 1
        name = f"{function}(mu + {shift:g})" if shift else function
        if function in _BASES:
            return cls(name, "log", math.log(_BASES[function]), shift)
        return cls(name, "sqrt", 1.0, shift) if function == "sqrt" else None

    @property
    def ratio(self) -> str | None:
        """The column for a difference that becomes a ratio."""
        return None if self.shift else {"log": "ratio", "logit": "odds.ratio"}.get(self.link)

    def of_differences(self) -> "BackTransform":
        return BackTransform("log odds ratio" if self.link == "logit" else self.name, "log", self.factor)

    def apply(self, columns: dict[str, Floats]) -> dict[str, Floats]:
        """Wald's columns with the estimates, errors and bounds transformed, and `null` if that is not zero."""
        eta, changed = columns["estimate"], dict(columns)
        with np.errstate(all="ignore"):
            changed["estimate"] = self._inverse(eta)
            changed["std.error"] = columns["std.error"] * np.abs(self._mean(eta).slope * self.factor)
            if "conf.low" in columns:
                ends = np.array([columns["conf.low"], columns["conf.high"]])
                ends = np.where(ends * eta < 0, 0 * eta, ends) if self.link in _ONE_SIDED else ends
                changed["conf.low"], changed["conf.high"] = np.sort(self._inverse(ends), axis=0)
            if null := float(self._inverse(np.zeros(1))[0]):
                changed["null"] = np.full(len(eta), null)
        return changed

    def _mean(self, eta: Floats) -> Mean:
        return LINKS[self.link].inverse(self.factor * eta)

    def _inverse(self, eta: Floats) -> Floats:
        return np.asarray(self._mean(eta).value - self.shift)
