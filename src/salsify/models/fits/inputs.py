"""What the effects need to know of a single model's predictors, read from its formula and its training rows."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from salsify.core.callbacks import in_order_of
from salsify.core.no_rows import NoRows
from salsify.data.frames import as_column
from salsify.data.table import Table
from salsify.effects.columns import made_factors
from salsify.effects.view import Inputs, TrainingFrame
from salsify.formula.encoder import Encoder
from salsify.formula.nodes import Chain, Group, Node, names_in
from salsify.models.fits.parts import FitParts
from salsify.models.inputs.source import SourcedTable
from salsify.partitions.passes import is_dask


def inputs_of(model: FitParts) -> Inputs:
    """The columns that the model's own formula reads."""
    encoder = model.encoder
    nodes = [encoder.terms.variables[place] for place in encoder.terms.predictors]
    specials = [special.node for special in encoder.specials]
    factors = made_factors([*nodes, *specials]) | {name for node in specials for name in _groups_of(node)}
    read_rows = partial(training_rows, model, after_recipe=True) if has_rows(model) else None
    return Inputs(encoder.predictor_columns, frozenset(factors), partial(_terms, encoder), read_rows, model.summaries)


def has_rows(model: FitParts) -> bool:
    return not isinstance(model.training.data, NoRows) and not is_dask(model.training.data)


def training_rows(model: FitParts, *, after_recipe: bool) -> TrainingFrame:
    """The rows of the fit, with the user's columns or with those that a recipe made of them."""
    fitted, data = model.reread(), model.training.data
    rows, weights = fitted.prepared.rows, fitted.prepared.design.weights
    if isinstance(data, SourcedTable) and not after_recipe:
        return TrainingFrame(data.source.take(fitted.places), weights)
    frame = data.to_pandas(data.index) if isinstance(data, Table) else data
    # A variable of the caller's that has a value for each row counts as a column.
    for name in set(model.encoder.predictor_columns).difference(frame.columns):
        values = model.training.scope.values.get(name, 0)
        if np.ndim(values) == 1:
            frame = frame.assign(**{name: as_column(in_order_of(frame.index, values), argument=name).array})
    return TrainingFrame(frame if rows is None else frame.take(rows), weights)


def _groups_of(special: Node) -> list[str]:
    """The columns after the bar of `(x | g)`."""
    match special:
        case Group(Chain(_, (("|" | "||", groups),))):
            return names_in(groups)
    return []


def _terms(encoder: Encoder) -> Iterator[set[str]]:
    """The names in each term, offset and special term."""
    terms = encoder.terms
    for term in (*terms.terms, *((offset,) for offset in terms.offsets)):
        yield {name for place in term for name in names_in(terms.variables[place])}
    yield from (set(special.columns) for special in encoder.specials)
