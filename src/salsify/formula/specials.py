"""Special terms: those that a model reads for itself, such as `(x | g)`, `s(x)`, `strata(g)` and the part after a bar.

The expansion of a formula keeps each as a variable of its own. A model claims those that it knows, and says what it
needs of each. They then leave the ordinary terms, and their variables share the model's rule for missing rows.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Self

from attrs import evolve, frozen

from salsify.core.arrays import Ints
from salsify.core.errors import FormulaError
from salsify.data.factors import Factor
from salsify.data.table import Coded, Data
from salsify.formula.encoder import Encoder, SpecialEncoder, SpecialRows
from salsify.formula.evaluator import Evaluator
from salsify.formula.memory import Memory
from salsify.formula.model_frame import ModelFrame
from salsify.formula.nodes import Literal, Node
from salsify.formula.parser import Sides
from salsify.formula.scope import Scope
from salsify.formula.terms import Terms, expand
from salsify.formula.values import Dates, Logical, Matrix, Value


@frozen
class Special:
    """What a model needs of a special term. One term may have several of these.

    Attributes:
        node: The term, as it stands among `Terms.variables`.
        variables: Expressions whose values the model gets as they are, so that it decides what a new level means.
        formula: A right side that the model gets as a design of its own, with R's contrasts and any offset.
        settings: Expressions by name that are evaluated once, such as a smooth's `k`.
        interacts: Whether it may be in an interaction. It is an ordinary variable there, and the model stands in for
            its main effect.
    """

    node: Node
    variables: tuple[Node, ...] = ()
    formula: Node = Literal(1.0)
    settings: tuple[tuple[str, Node], ...] = ()
    interacts: bool = False


def without_removed_specials(terms: Terms, specials_of: Callable[[Node], Sequence[Special]]) -> Terms:
    """A variable that was taken out with `-` is still evaluated, as in R. A special term cannot be, so it goes."""
    unused = set(range(len(terms.variables))).difference(terms.in_use)
    if removed := {place for place in unused if specials_of(terms.variables[place])}:
        return terms.on_variables({place: node for place, node in enumerate(terms.variables) if place not in removed})
    return terms


def ordinary_terms(terms: Terms, specials: Sequence[Special]) -> Terms:
    """The terms that are left when the special ones are taken out."""
    if not specials:
        return terms
    interacts = {special.node.text: special.interacts for special in specials}
    claimed = {place for place, node in enumerate(terms.variables) if node.text in interacts}
    crossed = {place: term for term in terms.terms if len(term) > 1 for place in claimed.intersection(term)}
    for place, term in crossed.items():
        if not interacts[text := terms.variables[place].text]:
            raise FormulaError(
                f"{text[:80]} cannot be part of the interaction {terms.label(term)[:120]}.", "Add it with a +."
            )
    taken = claimed - crossed.keys()
    kept = tuple(term for term in terms.terms if term[0] not in taken)
    variables = {place: node for place, node in enumerate(terms.variables) if place not in taken}
    return evolve(terms, terms=kept, absorbed=tuple(sorted(crossed))).on_variables(variables)


@frozen(eq=False)
class SpecialFrame:
    """A special term on every training row. The frame has its formula's variables, and then its own."""

    special: Special
    frame: ModelFrame
    settings: Mapping[str, Value]

    @classmethod
    def evaluate(cls, special: Special, data: Data, scope: Scope, dot: tuple[str, ...]) -> Self:
        terms = expand(Sides(None, special.formula), dot)
        frame = ModelFrame.evaluate(evolve(terms, variables=(*terms.variables, *special.variables)), data, scope)
        evaluator = Evaluator(data, Memory(), scope)
        return cls(special, frame, {name: evaluator.expression(node) for name, node in special.settings})

    def learn(self, complete: Ints | None) -> SpecialEncoder:
        first = len(self.frame.values) - len(self.special.variables)
        encoder = Encoder.learn(self.frame, complete)
        own_columns = (name for columns in self.frame.columns[first:] for name in columns)
        columns = tuple(dict.fromkeys([*encoder.predictor_columns, *own_columns]))
        return SpecialEncoder(self.special.node, self.special.variables, encoder, columns)

    def rows(self, learnt: SpecialEncoder, rows: Ints | None) -> SpecialRows:
        """The term on the rows that are fitted to."""
        values = self.frame.values[len(self.frame.values) - len(self.special.variables) :]
        design = learnt.encoder.design(dict(enumerate(self.frame.values)), self.frame.n_rows)
        if rows is not None:
            values, design = tuple(_rows_of(value, rows) for value in values), design.rows(rows)
        return SpecialRows(values, design, settings=self.settings)


def _rows_of(value: Value, rows: Ints) -> Value:
    match value:
        case Factor():
            return value.rows(rows)
        case Coded():
            return evolve(value, source=value.source.rows(rows))
        case Dates():
            return Dates(value.values[rows], value.unit, None if value.local is None else value.local[rows])
        case Logical() | Matrix():
            return evolve(value, values=value.values[..., rows])
    return value[rows]
