"""Expanding the right side of a formula into terms, in R's order and with R's coding."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from itertools import groupby

from attrs import frozen

from salsify.core.errors import FormulaError
from salsify.data.misread import check_unnamed
from salsify.formula.library import TermSet, combine, term_set, union, variables_of
from salsify.formula.nodes import Call, Chain, Group, Literal, Name, Node, Unary, names_in
from salsify.formula.parser import Sides

MAX_TERMS = 100_000
MAX_PRODUCTS = 1_000_000

_TERM_OPERATORS = {"+", "-", "*", "/", ":", "^", "%in%"}


@frozen
class Terms:
    """An expanded formula. `variables` are the expressions that it evaluates, and the other fields number them.

    A variable that was taken out with `-` is still listed, because R drops the rows where it is missing. The main
    effect of an `absorbed` variable, such as a stratum, counts when other terms are coded but gets no columns.
    """

    variables: tuple[Node, ...]
    outcome: int | None
    terms: tuple[tuple[int, ...], ...]
    offsets: tuple[int, ...] = ()
    intercept: bool = True
    absorbed: tuple[int, ...] = ()

    @classmethod
    def of_columns(cls, outcome: str | None, predictors: Sequence[str]) -> "Terms":
        """The main effects of some columns."""
        variables = tuple(map(Name, [*predictors, *([] if outcome is None else [outcome])]))
        terms = tuple((place,) for place in range(len(predictors)))
        return cls(variables, None if outcome is None else len(predictors), terms)

    @cached_property
    def predictors(self) -> list[int]:
        """The variables that a prediction needs."""
        return sorted({*self.offsets, *(variable for term in self.terms for variable in term)})

    @cached_property
    def expressions(self) -> list[Node]:
        """The variables among the terms that are more than a name. Only these can be special terms."""
        nodes = (self.variables[variable] for variable in self.predictors)
        return [node for node in nodes if not isinstance(node, Name)]

    @property
    def in_use(self) -> list[int]:
        return self.predictors if self.outcome is None else [self.outcome, *self.predictors]

    def label(self, term: tuple[int, ...]) -> str:
        return ":".join(self.variables[variable].text for variable in term)


def expand(sides: Sides, columns: tuple[str, ...]) -> Terms:
    """The formula's terms, where `.` stands for those of `columns` that its left side does not use."""
    terms, dotted = _expanded(sides, columns)
    check_unnamed(dotted)
    return terms


@lru_cache(maxsize=32)
def _expanded(sides: Sides, columns: tuple[str, ...]) -> tuple[Terms, Sequence[str]]:
    """The terms, and the columns that a dot brought in. Nothing here may warn, since a cached call would not."""
    on_left = set(names_in(sides.left)) if sides.left else set()
    expansion = _Expansion([name for name in columns if name not in on_left])
    outcome = None if sides.left is None else expansion.number(sides.left)
    terms = sorted(map(variables_of, expansion.terms(sides.right, added=True)), key=len)
    variables = tuple(node for _, node in expansion.variables.values())
    offsets = {place for place, node in enumerate(variables) if isinstance(node, Call) and node.function == "offset"}
    offsets.discard(-1 if outcome is None else outcome)
    kept = tuple(term for term in terms if offsets.isdisjoint(term))
    return Terms(variables, outcome, kept, tuple(sorted(offsets)), expansion.intercept), expansion.dotted


class _Expansion:
    def __init__(self, dot: Sequence[str]) -> None:
        self.dot = dot
        self.dotted: Sequence[str] = ()
        self.variables: dict[str, tuple[int, Node]] = {}
        self.intercept = True
        self.products = 0

    def number(self, node: Node) -> int:
        return self.variables.setdefault(node.text, (len(self.variables), node))[0]

    def terms(self, node: Node, *, added: bool) -> TermSet:
        """The terms of a node. `added` is False under an odd number of minus signs, where 1 and 0 trade meanings."""
        match node:
            case Group(Chain(operator="|" | "||")):
                # A random effect stays whole, for a model that asks for it.
                pass
            case Group(inner) | Unary("+", inner):
                return self.terms(inner, added=added)
            case Unary("-", inner):
                self.terms(inner, added=not added)
                return term_set([])
            case Literal():
                self.constant(node, added)
                return term_set([])
            case Name("."):
                self.spend(len(self.dot))
                self.dotted = self.dot
                return term_set([self.number(Name(name))] for name in self.dot)
            case Chain(operator="|" | "||"):
                # What follows a bar stays whole too, with the bar in front.
                first = self.terms(node.first, added=added)
                return union([first, term_set([self.number(Unary(*link))] for link in node.rest)])
            case Chain() if node.operator in _TERM_OPERATORS:
                return self.chain(node, added)
        return term_set([[self.number(node)]])

    def constant(self, node: Literal, added: bool) -> None:
        if node.value in (0, 1):
            self.intercept = bool(node.value) == added
        elif isinstance(node.value, str):
            raise FormulaError(f"The string {node.text[:60]} cannot be a term.", "Put a column's name in backticks.")
        elif node.text != "NULL":
            raise FormulaError(
                f"The constant {node.text} cannot be a term.", "Wrap arithmetic in I(), as in I(2 * x) or I(x + 2)."
            )

    def chain(self, node: Chain, added: bool) -> TermSet:
        left = self.terms(node.first, added=added)
        if node.operator == "^":
            return self.power(left, node.rest[0][1])
        for operator, links in groupby(node.rest, key=lambda link: link[0]):
            rights = [self.terms(right, added=added != (operator == "-")) for _, right in links]
            if operator in ("+", "-"):
                self.spend(len(left))
                left = union([left, *rights]) if operator == "+" else combine(left, "-", union(rights))
                _check_count(len(left))
                continue
            if operator == "*":
                _check_count(_crossed_count([left, *rights]))
            for right in rights:
                left = self.product(left, operator, right)
        return left

    def product(self, left: TermSet, operator: str, right: TermSet) -> TermSet:
        if not left:
            return left
        if operator == "%in%":
            operator, right = ":", term_set([{variable for term in right for variable in variables_of(term)}])
        self.spend(len(left) * len(right))
        product = combine(left, operator, right)
        _check_count(len(product))
        return product

    def power(self, base: TermSet, exponent: Node) -> TermSet:
        order = exponent.value if isinstance(exponent, Literal) else None
        if not isinstance(order, float) or not 1 <= order < math.inf:
            raise FormulaError(
                f"The power {exponent.text[:40]} in the formula is not a whole number of at least 1.",
                "Outside I(), ^ crosses terms. For arithmetic, write I(x^0.5).",
            )
        highest = min(int(order), len(base))
        if all(len(term.factors) == 1 for term in base):
            _check_count(sum(math.comb(len(base), size) for size in range(1, min(highest, 64) + 1)))
        powered = base
        for _ in range(highest - 1):
            powered = self.product(base, ":", powered)
        return powered

    def spend(self, products: int) -> None:
        self.products += products
        if self.products > MAX_PRODUCTS:
            raise FormulaError(
                f"Expanding the formula takes {self.products:,} products of terms, past the limit of {MAX_PRODUCTS:,}.",
                "Cross fewer terms, or lower the power.",
            )


def _crossed_count(sets: Sequence[TermSet]) -> int:
    """A lower bound on the terms in `a * b * ...`, from the sets that share no variable with an earlier one."""
    count, seen = 1, set[int]()
    for terms in sets:
        variables = {variable for term in terms for variable in variables_of(term)}
        if seen.isdisjoint(variables):
            count = min(count * (len(terms) + 1), 10**30)
            seen |= variables
    return count - 1


def _check_count(count: int) -> None:
    if count > MAX_TERMS:
        raise FormulaError(
            f"The formula expands to {count:,} terms, past the limit of {MAX_TERMS:,}.",
            "Cross fewer terms, or lower the power.",
        )


def fully_coded(terms: Sequence[tuple[int, ...]], factors: Collection[int], intercept: bool) -> list[set[int]]:
    """For each term, the factors that get a column for every level, and not contrasts.

    A factor gets contrasts when the rest of its term lies within an earlier term. With no intercept, the first factor
    of the formula gets every level to stand in for it.
    """
    holding: dict[int, set[int]] = defaultdict(set)
    earlier: set[tuple[int, ...]] = {()}
    full: list[set[int]] = []
    for place, term in enumerate(terms):
        rests = {factor: tuple(other for other in term if other != factor) for factor in term if factor in factors}
        full.append(
            {
                factor
                for factor, rest in rests.items()
                if rest not in earlier and not set.intersection(*(holding[other] for other in rest))
            }
        )
        if rests and not intercept:
            full[-1].add(next(iter(rests)))
            intercept = True
        earlier.add(term)
        for variable in term:
            holding[variable].add(place)
    return full
