"""The preprocessor that only chooses columns."""

import pandas as pd
from attrs import frozen

from salsify.core.arguments import verb
from salsify.core.errors import listing
from salsify.data.selectors import Selection, Selector, as_selections, schema_of, select


@frozen
class Variables:
    outcomes: tuple[str | Selector, ...]
    predictors: tuple[str | Selector, ...]

    def choose(self, data: pd.DataFrame, case_weights: str | None) -> tuple[list[str], list[str]]:
        """The outcomes and the predictors. Neither an outcome nor the weights can be a predictor."""
        schema = schema_of(data)
        outcomes = select(self.outcomes, schema, caller="add_variables")
        picked = select(self.predictors, schema, caller="add_variables")
        return outcomes, [name for name in picked if name not in (*outcomes, case_weights)]

    def __str__(self) -> str:
        outcomes, predictors = (listing(part, most=12) for part in (self.outcomes, self.predictors))
        return f"Outcomes: {outcomes}\nPredictors: {predictors}"


@verb
def workflow_variables(outcomes: Selection, predictors: Selection) -> Variables:
    """Choose a workflow's outcome and predictors, by name or by selector."""
    return Variables(as_selections(outcomes), as_selections(predictors))
