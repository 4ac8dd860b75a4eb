"""Expanding the right side of a formula into terms, in R's order and with R's coding."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Ints
from salsify.core.errors import FormulaError
from salsify.data.misread import check_unnamed
from salsify.formula.library import TermSet, combine, term_set, union, variables_of
from salsify.formula.nodes import Call, Chain, Group, Literal, Name, Node, Unary, names_in
from salsify.formula.parser import Sides

MAX_TERMS = 100_000
MAX_PRODUCTS = 1_000_000
# The data's own columns are in memory already, so they do not count towards either limit.
PASSES_OVER_THE_DOT = 10

_TERM_OPERATORS = {"+", "-", "*", "/", ":", "^", "%in%"}


class PlainColumns(NamedTuple):
    """The names that are a term and in no other, with their places among the terms and among the variables."""

    names: tuple[str, ...]
    labels: tuple[str, ...]
    terms: Ints
    variables: Ints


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

    @staticmethod
    def of_columns(outcome: str | None, predictors: Sequence[str]) -> "Terms":
        """The main effects of some columns."""
        return _main_effects(outcome, tuple(predictors))

    @cached_property
    def predictors(self) -> list[int]:
        """The variables that a prediction needs."""
        return sorted({*self.offsets, *(variable for term in self.terms for variable in term)})

    @cached_property
    def expressions(self) -> list[Node]:
        """The variables among the terms that are more than a name. Only these can be special terms."""
        nodes = (self.variables[variable] for variable in self.predictors)
        return [node for node in nodes if not isinstance(node, Name)]

    @cached_property
    def plain_columns(self) -> PlainColumns:
        others = {self.outcome, *self.absorbed, *(place for term in self.terms if len(term) > 1 for place in term)}
        nodes = {
            number: node
            for number, term in enumerate(self.terms)
            if term[0] not in others and isinstance(node := self.variables[term[0]], Name)
        }
        return PlainColumns(
            tuple([node.name for node in nodes.values()]),
            tuple([node.text for node in nodes.values()]),
            np.array(list(nodes), dtype=np.intp),
            np.array([self.terms[number][0] for number in nodes], dtype=np.intp),
        )

    def on_variables(self, variables: Mapping[int, Node]) -> "Terms":
        """The same terms with only these variables, each given by its old number. The terms must use no other."""
        places = {old: new for new, old in enumerate(variables)}
        return evolve(
            self,
            variables=tuple(variables.values()),
            outcome=None if self.outcome is None else places[self.outcome],
            terms=tuple(tuple(places[place] for place in term) for term in self.terms),
            offsets=tuple(places[place] for place in self.offsets),
            absorbed=tuple(places[place] for place in self.absorbed),
        )

    @property
    def in_use(self) -> list[int]:
        return self.predictors if self.outcome is None else [self.outcome, *self.predictors]

    def label(self, term: tuple[int, ...]) -> str:
        return ":".join(self.variables[variable].text for variable in term)


@lru_cache(maxsize=8)
def _main_effects(outcome: str | None, predictors: tuple[str, ...]) -> Terms:
    variables = tuple(map(Name, predictors if outcome is None else (*predictors, outcome)))
    return Terms(variables, None if outcome is None else len(predictors), tuple(zip(range(len(predictors)))))


def expand(sides: Sides, columns: tuple[str, ...]) -> Terms:
    """The formula's terms, where `.` stands for those of `columns` that its left side does not use."""
    terms, unnamed = _expanded(sides, columns)
    check_unnamed(unnamed)
    return terms


@lru_cache(maxsize=32)
def _expanded(sides: Sides, columns: tuple[str, ...]) -> tuple[Terms, Sequence[str]]:
    """The terms, and the columns that a dot brought in whose names may be stand-ins.

    Nothing here may warn, since a cached call would not.
    """
    on_left = set(names_in(sides.left)) if sides.left else set()
    expansion = _Expansion([name for name in columns if name not in on_left])
    outcome = None if sides.left is None else expansion.number(sides.left)
    terms = expansion.expanded(sides.right)
    variables = tuple(node for _, node in expansion.variables.values())
    offsets = {place for place, node in enumerate(variables) if isinstance(node, Call) and node.function == "offset"}
    offsets.discard(-1 if outcome is None else outcome)
    kept = tuple(term for term in terms if offsets.isdisjoint(term))
    return Terms(variables, outcome, kept, tuple(sorted(offsets)), expansion.intercept), [
        n for n in expansion.dotted if "Unnamed" in n
    ]


class _Expansion:
    def __init__(self, dot: Sequence[str]) -> None:
        self.dot = dot
        self.dotted: Sequence[str] = ()
        self.variables: dict[str, tuple[int, Node]] = {}
        self.intercept = True
        self.products = 0

    def number(self, node: Node) -> int:
        return self.variables.setdefault(node.text, (len(self.variables), node))[0]

    def expanded(self, node: Node) -> list[tuple[int, ...]]:
        """The terms of a right side, lowest order first. A dot alone skips the algebra, which is slow for many."""
        if node == Name("."):
            return [(variable,) for variable in self.dot_variables()]
        return sorted(map(variables_of, self.terms(node, added=True)), key=len)

    def dot_variables(self) -> list[int]:
        self.dotted = self.dot
        return [self.number(Name(name)) for name in self.dot]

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
                return term_set([variable] for variable in self.dot_variables())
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
                self.check_count(len(left))
                continue
            if operator == "*":
                self.check_count(_crossed_count([left, *rights]))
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
        self.check_count(len(product))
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
            self.check_count(sum(math.comb(len(base), size) for size in range(1, min(highest, 64) + 1)))
        powered = base
        for _ in range(highest - 1):
            powered = self.product(base, ":", powered)
        return powered

    def check_count(self, count: int) -> None:
        if count > MAX_TERMS + len(self.dot):
            raise FormulaError(
                f"The formula expands to {count:,} terms, past the limit of {MAX_TERMS:,}.",
                "Cross fewer terms, or lower the power.",
            )

    def spend(self, products: int) -> None:
        self.products += products
        if self.products > MAX_PRODUCTS + PASSES_OVER_THE_DOT * len(self.dot):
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
