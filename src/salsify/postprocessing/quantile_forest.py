"""Meinshausen's quantile regression forest, with one training outcome drawn for each leaf."""

from typing import Any, Self

import numpy as np
from attrs import evolve, frozen

from salsify.core.arrays import Floats
from salsify.core.random import Seed, settled_seed
from salsify.data.table import Data, Table
from salsify.engines.matrices import columns_of
from salsify.engines.trees.arrays import TreeArrays
from salsify.formula.encoder import Encoder
from salsify.models.inputs.new_rows import NewRows
from salsify.models.inputs.training import TrainingData
from salsify.models.learners.features import Features
from salsify.models.learners.trees import rand_forest

# Rows are taken this many at a time, since each has a value for every tree.
ROWS_AT_ONCE = 4096


@frozen(eq=False)
class QuantileForest:
    """A row's quantiles are those of the outcomes in its leaves, which are the values of `trees`."""

    encoder: Encoder
    features: Features
    trees: TreeArrays

    @classmethod
    def fit(cls, data: Table, y: Floats, trees: int, min_n: int, seed: Seed) -> Self:
        """The rows are complete. As in quantregForest, each split tries a third of the predictors."""
        predictors, seed = list(data.stored), settled_seed(seed)
        spec = rand_forest("regression", mtry=max(len(predictors) // 3, 1), trees=trees, min_n=min_n, seed=seed)
        model = spec.train(TrainingData.of_columns(data.replaced({".outcome": y}), ".outcome", predictors, None))
        estimate: Any = model.estimate
        grown: TreeArrays = estimate.learnt.trees
        numbered = evolve(grown, values=np.arange(len(grown.column), dtype=np.float64)[:, None], statistics={})
        forest, drawn = cls(model.encoder, estimate.features, numbered), np.full(len(grown.column), y.mean())
        # Of the rows in a leaf, the last in a random order gives its outcome. Each tree has an order of its own.
        columns, generator = forest._columns(NewRows(data, data.index, model.encoder)), np.random.default_rng(seed)
        for tree in range(trees):
            leaves = evolve(numbered, roots=numbered.roots[tree : tree + 1]).totals(columns, 1)[:, 0].astype(np.intp)
            order = generator.permutation(len(y))
            drawn[leaves[order]] = y[order]
        return evolve(forest, trees=evolve(numbered, values=drawn[:, None]))

    def _columns(self, rows: NewRows) -> list[Floats]:
        return columns_of(self.features.apply(rows.design, rows.incomplete))

    def quantiles(self, data: Data, levels: tuple[float, ...]) -> Floats:
        """A row for each level."""
        rows, result = NewRows(data, data.index, self.encoder), np.empty((len(levels), len(data)))
        columns = self._columns(rows)
        for start in range(0, len(data), ROWS_AT_ONCE):
            block = slice(start, start + ROWS_AT_ONCE)
            outcomes = self.trees.totals([column[block] for column in columns], len(self.trees.roots))
            result[:, block] = np.quantile(outcomes, levels, axis=1)
        return result if rows.incomplete is None else np.where(rows.incomplete, np.nan, result)
