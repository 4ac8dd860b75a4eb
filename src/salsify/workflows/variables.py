"""The preprocessor that only chooses columns."""

import pandas as pd
from attrs import frozen

from salsify.core.arguments import verb
from salsify.core.errors import WorkflowError, listing
from salsify.core.selectors import Selection, Selector, as_selections, schema_of, select


@frozen
class Variables:
    outcomes: tuple[str | Selector, ...]
    predictors: tuple[str | Selector, ...]

    def choose(self, data: pd.DataFrame, case_weights: str | None) -> tuple[str, list[str]]:
        """The outcome and the predictors. Neither the outcome nor the weights can be a predictor."""
        schema = schema_of(data)
        outcomes = select(self.outcomes, schema, caller="add_variables")
        if len(outcomes) != 1:
            raise WorkflowError(f"A model takes one outcome, and `outcomes` picks {listing(outcomes) or 'none'}.")
        picked = select(self.predictors, schema, caller="add_variables")
        predictors = [name for name in picked if name not in (outcomes[0], case_weights)]
        if not predictors:
            raise WorkflowError(
                "`predictors` picks no column.", 'For a model with no predictors, use the formula "y ~ 1".'
            )
        return outcomes[0], predictors

    def __str__(self) -> str:
        outcomes, predictors = (listing(part, most=12) for part in (self.outcomes, self.predictors))
        return f"Outcomes: {outcomes}\nPredictors: {predictors}"


@verb
def workflow_variables(outcomes: Selection, predictors: Selection) -> Variables:
    """Choose a workflow's outcome and predictors, by name or by selector."""
    return Variables(as_selections(outcomes), as_selections(predictors))
