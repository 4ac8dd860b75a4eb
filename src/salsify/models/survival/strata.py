"""`strata()` as a special term: each stratum has risk sets of its own."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve

from salsify.core.arrays import Ints
from salsify.core.errors import FormulaError
from salsify.data.factors import Factor
from salsify.data.labels import Level
from salsify.design.design import Design
from salsify.formula.encoder import Encoder, SpecialEncoder, SpecialRows
from salsify.formula.memory import on_known_levels
from salsify.formula.nodes import Call, Node
from salsify.formula.specials import Special
from salsify.models.inputs.training import Prepared
from salsify.survival.functions import combinations, times_of
from salsify.survival.risk_sets import Times

# survival's other special terms, and what to do in their place.
_NOT_SUPPORTED = {
    "cluster": 'Leave it out, and ask for clustered errors with tidy(cluster="id").',
    "frailty": 'Use strata() for the groups, or tidy(cluster="id") for errors that allow for them.',
    "tt": "Split the rows at the event times, and use Surv(start, stop, status).",
    "pspline": "Use a regression spline, such as ns(x, df = 4).",
    "ridge": "Use proportional_hazards(penalty=, mixture=0).",
}


def is_strata(node: Node) -> bool:
    return isinstance(node, Call) and node.function == "strata"


def strata_terms(node: Node, refusing: str | None = None) -> tuple[Special, ...]:
    """The special term that a variable is, if it is one. `refusing` names a model that has no strata."""
    if not isinstance(node, Call):
        return ()
    if node.function in _NOT_SUPPORTED:
        raise FormulaError(f"The term {node.text[:80]} is not supported.", _NOT_SUPPORTED[node.function])
    if not is_strata(node):
        return ()
    if refusing is not None:
        raise FormulaError(
            f"{refusing}() cannot fit the term {node.text[:80]}.",
            "Use proportional_hazards(), or enter the column as an ordinary predictor.",
        )
    if not node.arguments or any(name is not None for name, _ in node.arguments):
        raise FormulaError(f"{node.text[:80]} must list one or more columns, with no names.", "Write strata(a, b).")
    return (Special(node, variables=tuple(argument for _, argument in node.arguments), interacts=True),)


def with_strata_names(encoder: Encoder) -> Encoder:
    """R names the slope of a numbered stratum for its column too, as in `age:strata(sex)sex=2`."""
    names = encoder.names
    for place, levels in encoder.levels.items():
        node = encoder.terms.variables[place]
        if isinstance(node, Call) and is_strata(node) and not isinstance(levels[0], str):
            names = tuple(name.replace(node.text, f"{node.text}{node.arguments[0][1].text}=") for name in names)
    return evolve(encoder, names=names)


def crossed(terms: Sequence[tuple[SpecialEncoder, SpecialRows]]) -> Factor | None:
    """One factor of all the variables of some special terms, with levels such as `sex=1, arm=B`."""
    values = [value for _, rows in terms for value in rows.values]
    return combinations(values, [f"{node.text}=" for term, _ in terms for node in term.variables]) if terms else None


def training_times(prepared: Prepared) -> tuple[Times, tuple[Level, ...]]:
    """The times of the rows that are fitted to, with their strata, and the name of each stratum."""
    terms = zip(prepared.encoder.specials, prepared.specials, strict=True)
    strata = crossed([(term, rows) for term, rows in terms if is_strata(term.node)])
    times = times_of(np.asarray(prepared.design.outcome).T)
    return (times, ()) if strata is None else (evolve(times, strata=strata.codes), strata.levels)


def timed_design(prepared: Prepared) -> Design:
    """The design with those times as its outcome, as engines get it."""
    return evolve(prepared.design, outcome=training_times(prepared)[0])


def new_strata(encoder: Encoder, rows: Sequence[SpecialRows], levels: tuple[Level, ...]) -> Ints | None:
    """The stratum of each new row. One that training lacked has no baseline hazard, and is missing."""
    strata = crossed(list(zip(encoder.specials, rows, strict=True)))
    name = " + ".join(term.node.text for term in encoder.specials)
    return None if strata is None else on_known_levels(strata, levels, name).codes
