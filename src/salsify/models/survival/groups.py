"""Reading a formula whose right side sorts the rows into groups, for `survfit` and `survdiff`."""

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats, Ints
from salsify.core.errors import FormulaError
from salsify.data.factors import Factor
from salsify.data.frames import Frame, as_pandas
from salsify.formula.scope import Formula
from salsify.formula.specials import Special
from salsify.formula.values import Matrix, Value, as_factor
from salsify.models.inputs.training import TrainingData
from salsify.models.outcomes.base import Response
from salsify.models.survival.outcome import CensoredOutcome, read_times
from salsify.models.survival.strata import crossed, is_strata, strata_terms, training_times
from salsify.survival.risk_sets import Times


@frozen(eq=False)
class GroupedTimes:
    """The complete rows. `groups` crosses the `variables`, and has one level with an empty name if there is none."""

    formula: str
    times: Times
    weights: Floats | None
    variables: dict[str, Factor]
    groups: Factor
    n_incomplete: int


def read_groups(formula: str, data: Frame, case_weights: str | None, caller: str, *, has_strata: bool) -> GroupedTimes:
    """Without `has_strata`, the variables in `strata()` make groups as any others do."""
    training = TrainingData.of_formula(Formula.read(formula), as_pandas(data), case_weights)
    terms = training.terms
    if terms.offsets or any(len(term) > 1 for term in terms.terms):
        raise FormulaError(
            f"{caller}() takes no {'offset' if terms.offsets else 'interaction'}.",
            "List the columns with +. Each combination of their values is a group.",
        )
    nodes = [terms.variables[place] for (place,) in terms.terms]
    specials = tuple(special for node in nodes for special in strata_terms(node) or [Special(node, variables=(node,))])

    def read_outcome(value: Value, name: str, rows: Ints | None, weighted: bool) -> Response:
        return Response(CensoredOutcome(name), read_times(value, name, rows, caller))

    prepared = evolve(training, specials=specials).prepare(read_outcome)
    grouping = [
        (term, rows)
        for term, rows in zip(prepared.encoder.specials, prepared.specials, strict=True)
        if not (has_strata and is_strata(term.node))
    ]
    values = {node.text: v for term, rows in grouping for node, v in zip(term.variables, rows.values, strict=True)}
    if wide := [name for name, value in values.items() if isinstance(value, Matrix) and len(value.values) > 1]:
        raise FormulaError(f"{wide[0][:80]} has several columns, so {caller}() cannot group by it.", "Use cut().")
    groups = crossed(grouping) or Factor(np.zeros(prepared.design.n_rows, dtype=np.intp), ("",))
    variables = {name: as_factor(value) for name, value in values.items()}
    times, weights = training_times(prepared)[0], prepared.design.weights
    return GroupedTimes(training.label, times, weights, variables, groups, prepared.n_incomplete)
