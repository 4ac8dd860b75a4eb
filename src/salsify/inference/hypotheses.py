"""Hypotheses written as R expressions, such as "wt / hp = 100". They are parsed as a formula is, and never run."""

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from attrs import frozen
from scipy.special import ndtr

from salsify.core.arguments import refuse
from salsify.core.arrays import Floats
from salsify.core.errors import ArgumentError, DataError, FormulaError, did_you_mean, listing
from salsify.data.frames import frame_of
from salsify.formula.nodes import Call, Chain, Group, Literal, Name, Node, Unary, name_text, names_in
from salsify.formula.parser import parse_expression
from salsify.formula.tokens import tokenize
from salsify.inference.coefficients import Coefficients
from salsify.inference.wald import wald_columns

MAX_HYPOTHESES = 10_000
# The imaginary part of f(x + ih) / h is f'(x), with no subtraction to lose digits in, so h can be this small.
COMPLEX_STEP = 1e-100

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "^": operator.pow}
_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "exp": np.exp,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "abs": lambda x: x * np.sign(np.real(x)),
    "plogis": lambda x: 1 / (1 + np.exp(-x)),
    "qlogis": lambda p: np.log(p / (1 - p)),
    "pnorm": ndtr,
}


def partial_derivatives(function: Callable[..., Any], *arguments: Floats) -> list[Floats]:
    """Those of a function that works on each element, in each of its arguments, by the complex step."""
    nudged = (
        [value + COMPLEX_STEP * 1j if place == moved else value for place, value in enumerate(arguments)]
        for moved in range(len(arguments))
    )
    with np.errstate(all="ignore"):
        return [np.imag(function(*values)) / COMPLEX_STEP for values in nudged]


@frozen(eq=False)
class Hypothesis:
    """An equation among some estimates. `places` has the place of each that it names."""

    label: str
    difference: Node
    places: Mapping[str, int]

    @classmethod
    def parse(cls, source: str, names: Sequence[str], count: int) -> Self:
        """There are `count` estimates, which go by their `names` or as b1, b2 and so on. With no =, one side is 0."""
        text = _with_backticks(source, names)
        signs = [token for token in tokenize(text) if token.text in ("=", "==")]
        if len(signs) > 1:
            raise FormulaError(f"The hypothesis {source[:80]!r} has more than one =.", "Give a list of equations.")
        sides = [text[: signs[0].start], text[signs[0].start + len(signs[0].text) :]] if signs else [text, "0"]
        try:
            left, right = map(parse_expression, sides)
        except FormulaError as error:
            fix = f"Write an equation among {_known(names, count)}. Put a name that has symbols in backticks."
            raise FormulaError(f"The hypothesis {source[:80]!r} cannot be read.\n{error.found}", fix) from None
        difference = Chain(Group(left), (("-", Group(right)),))
        places = {name: _place(name, names, count) for name in names_in(difference)}
        if not places:
            raise FormulaError(f"The hypothesis {source[:80]!r} names no estimate.", f"Use {_known(names, count)}.")
        return cls(source.replace(" ", ""), difference, places)

    def value(self, estimates: Floats) -> Floats:
        """The left side less the right. The estimates lie along the last axis."""
        with np.errstate(all="ignore"):
            return np.asarray(self._at(*(estimates[..., place] for place in self.places.values())))

    def gradient(self, estimates: Floats) -> Floats:
        places, gradient = list(self.places.values()), np.zeros(len(estimates))
        np.add.at(gradient, places, partial_derivatives(self._at, *estimates[places]))
        return gradient

    def _at(self, *values: Any) -> Any:
        return _evaluate(self.difference, dict(zip(self.places, values, strict=True)))


def parse_hypotheses(sources: str | Sequence[str], names: Sequence[str], count: int) -> list[Hypothesis]:
    listed = [sources] if isinstance(sources, str) else sources
    if not (isinstance(listed, list | tuple) and listed and all(isinstance(source, str) for source in listed)):
        raise refuse("hypothesis", sources, 'an equation such as "b1 = b2", or a list of them')
    if len(listed) > MAX_HYPOTHESES:
        raise ArgumentError(f"There are {len(listed):,} hypotheses, past the limit of {MAX_HYPOTHESES:,}.")
    return [Hypothesis.parse(source, names, count) for source in listed]


def hypotheses_table(coefficients: Coefficients, sources: str | Sequence[str], conf_level: float) -> pd.DataFrame:
    """Wald's test of each, by the delta method. One that names an aliased coefficient is missing."""
    labels, estimates, rows = _linearised(coefficients, sources)
    known = np.isfinite(estimates)
    errors, df = np.full((2, len(labels)), np.nan)
    errors[known], df[known] = coefficients.std_errors(rows[known]), coefficients.df_of(rows[known])
    return frame_of({"hypothesis": labels} | wald_columns(estimates, errors, df, conf_level))


def joint_table(coefficients: Coefficients, sources: str | Sequence[str]) -> pd.DataFrame:
    """Wald's test of all together, in one row."""
    labels, estimates, rows = _linearised(coefficients, sources)
    if unknown := [label for label, value in zip(labels, estimates, strict=True) if not np.isfinite(value)]:
        raise DataError(
            f"The hypothesis {listing(unknown)} names an aliased term, or its arithmetic is undefined.",
            "Take it out of the joint test.",
        )
    test = coefficients.joint_test(rows, estimates)
    scaled = rows / np.maximum(np.abs(rows).max(axis=1, keepdims=True), np.finfo(float).tiny)
    if np.linalg.matrix_rank(scaled) < len(rows):
        raise ArgumentError(
            "Some of the hypotheses repeat or contradict the others, so they have no joint test.", "Leave those out."
        )
    row = {"statistic": test.statistic, "df": test.df, "df.residual": test.df_residual, "p.value": test.p_value}
    return pd.DataFrame([row]).drop(columns=["df.residual"] if np.isinf(test.df_residual) else [])


def _linearised(coefficients: Coefficients, sources: str | Sequence[str]) -> tuple[list[str], Floats, Floats]:
    values = coefficients.values
    hypotheses = parse_hypotheses(sources, coefficients.names, len(values))
    estimates = np.array([hypothesis.value(values) for hypothesis in hypotheses])
    rows = np.array([hypothesis.gradient(values) for hypothesis in hypotheses])
    return [hypothesis.label for hypothesis in hypotheses], estimates, rows


def _with_backticks(source: str, names: Sequence[str]) -> str:
    """Quote the names that are not R's plain ones, such as `(Intercept)`, so that the user need not."""
    odd = sorted((name for name in names if name in source and name_text(name) != name), key=len, reverse=True)
    if not odd:
        return source
    pattern = rf"`[^`]*`|(?<![\w.])({'|'.join(map(re.escape, odd))})(?![\w.])"
    return re.sub(pattern, lambda found: name_text(found[1]) if found[1] else found[0], source)


def _place(name: str, names: Sequence[str], count: int) -> int:
    if name in names:
        return names.index(name)
    if re.fullmatch(r"b[1-9][0-9]{0,9}", name) and int(name[1:]) <= count:
        return int(name[1:]) - 1
    raise ArgumentError(
        f"The hypothesis names {name!r}, which is not among the estimates.",
        f"{did_you_mean(name, names)} Use {_known(names, count)}.".lstrip(),
    )


def _known(names: Sequence[str], count: int) -> str:
    by_place = f"b1 to b{count}" if count > 1 else "b1"
    return f"{listing(names, quote=False, most=12)}, or {by_place}" if names else by_place


def _evaluate(node: Node, values: Mapping[str, Any]) -> Any:
    match node:
        case Name(name):
            return values[name]
        case Literal(float(number)):
            return np.float64(number)
        case Group(inner) | Unary("+", inner):
            return _evaluate(inner, values)
        case Unary("-", inner):
            return -_evaluate(inner, values)
        case Chain() if all(symbol in _OPERATORS for symbol, _ in node.rest):
            result = _evaluate(node.first, values)
            for symbol, right in node.rest:
                result = _OPERATORS[symbol](result, _evaluate(right, values))
            return result
        case Call(function, ((None, argument),)) if function in _FUNCTIONS:
            return _FUNCTIONS[function](_evaluate(argument, values))
    raise FormulaError(
        f"A hypothesis cannot hold {node.text[:80]}.",
        f"It is an equation of estimates and numbers, with + - * / ^ and {listing(_FUNCTIONS, quote=False, most=12)}.",
    )
