"""The recipe: columns with roles, and steps that have not been trained."""

from collections.abc import Callable, Mapping
from typing import Any, Self, cast

import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import refuse, verb
from salsify.core.errors import ArgumentError, FormulaError, did_you_mean, listing
from salsify.core.no_rows import NoRows
from salsify.core.printing import Printable
from salsify.data.frames import Frame, as_pandas, kind_of_frame, require_column
from salsify.data.selectors import Selection, select
from salsify.data.table import Table
from salsify.formula.nodes import Chain, Name, Node, names_in, walk
from salsify.formula.parser import Sides
from salsify.formula.scope import Formula
from salsify.formula.terms import expand
from salsify.hyperparameters.marks import Mark, filled
from salsify.hyperparameters.tunable import Tunable
from salsify.recipes import tables
from salsify.recipes.outcomes import joins_columns
from salsify.recipes.prepared import PreparedRecipe, prepare
from salsify.recipes.step import Step
from salsify.recipes.steps import (
    bases,
    binning,
    columns,
    components,
    correlation,
    counts,
    dates,
    embeddings,
    encoding,
    expressions,
    imputation,
    levels,
    neighbours,
    patterns,
    products,
    rows,
    scaling,
    sequences,
    splines,
    times,
    tokens,
    transforms,
)
from salsify.recipes.training import WEIGHTS, Roles, schema_of


@frozen(eq=False, repr=False)
class Recipe(Printable, Tunable):
    """Preprocessing that has not been trained. `recipe()` makes one, and each verb returns a new one."""

    template: pd.DataFrame
    roles: Roles
    kind: Frame = None
    steps: tuple[Step, ...] = ()
    outcome: Node | None = None

    step_center = scaling.step_center
    step_scale = scaling.step_scale
    step_normalize = scaling.step_normalize
    step_range = scaling.step_range
    step_percentile = scaling.step_percentile
    step_spatialsign = scaling.step_spatialsign
    step_log = transforms.step_log
    step_sqrt = transforms.step_sqrt
    step_logit = transforms.step_logit
    step_inverse = transforms.step_inverse
    step_relu = transforms.step_relu
    step_BoxCox = transforms.step_BoxCox
    step_YeoJohnson = transforms.step_YeoJohnson
    step_poly = bases.step_poly
    step_ns = bases.step_ns
    step_bs = bases.step_bs
    step_spline_natural = splines.step_spline_natural
    step_spline_b = splines.step_spline_b
    step_interact = products.step_interact
    step_ratio = products.step_ratio
    step_mutate = expressions.step_mutate
    step_filter = expressions.step_filter
    step_dummy = encoding.step_dummy
    step_integer = encoding.step_integer
    step_lencode_glm = encoding.step_lencode_glm
    step_lencode_mixed = encoding.step_lencode_mixed
    step_other = levels.step_other
    step_novel = levels.step_novel
    step_unknown = levels.step_unknown
    step_relevel = levels.step_relevel
    step_string2factor = levels.step_string2factor
    step_clean_levels = levels.step_clean_levels
    step_num2factor = binning.step_num2factor
    step_cut = binning.step_cut
    step_discretize = binning.step_discretize
    step_impute_mean = imputation.step_impute_mean
    step_impute_median = imputation.step_impute_median
    step_impute_mode = imputation.step_impute_mode
    step_impute_linear = imputation.step_impute_linear
    step_impute_bag = imputation.step_impute_bag
    step_impute_knn = neighbours.step_impute_knn
    step_impute_roll = sequences.step_impute_roll
    step_indicate_na = imputation.step_indicate_na
    step_rm = columns.step_rm
    step_rename = columns.step_rename
    step_zv = columns.step_zv
    step_nzv = columns.step_nzv
    step_corr = correlation.step_corr
    step_lincomb = columns.step_lincomb
    step_pca = components.step_pca
    step_pls = components.step_pls
    step_ica = embeddings.step_ica
    step_isomap = embeddings.step_isomap
    step_umap = embeddings.step_umap
    step_date = dates.step_date
    step_time = times.step_time
    step_harmonic = times.step_harmonic
    step_holiday = dates.step_holiday
    step_lag = dates.step_lag
    step_regex = patterns.step_regex
    step_count = patterns.step_count
    step_dummy_extract = patterns.step_dummy_extract
    step_tokenize = tokens.step_tokenize
    step_stopwords = tokens.step_stopwords
    step_stem = tokens.step_stem
    step_ngram = tokens.step_ngram
    step_tokenfilter = tokens.step_tokenfilter
    step_tf = counts.step_tf
    step_tfidf = counts.step_tfidf
    step_texthash = counts.step_texthash
    step_dummy_hash = counts.step_dummy_hash
    step_naomit = rows.step_naomit
    step_downsample = rows.step_downsample
    step_upsample = rows.step_upsample
    step_smote = rows.step_smote

    def _advice(self, verb: str) -> str | None:
        if verb.startswith("step_"):
            steps = [name.removeprefix("step_") for name in dir(Recipe) if name.startswith("step_")]
            return (
                did_you_mean(verb[5:], steps).replace("'", "'step_", 1)
                or "The manual's page on recipes lists the steps."
            )
        if verb in ("fit", "predict", "augment"):
            return "Put it in a workflow with a model, and fit that: workflow(recipe, model).fit(data)."
        return "Call prep() first, as in .prep().bake(new_data)." if verb in ("bake", "juice") else None

    def add_step(self, step: Step) -> Self:
        step = evolve(step, id=step.id or f"{step.type}_{len(self.steps) + 1}")
        if any(step.id == other.id for other in self.steps):
            raise ArgumentError(f"The recipe already has a step with the id {step.id!r}.", "Give each its own.")
        return evolve(self, steps=(*self.steps, step))

    def marks(self) -> list[Mark]:
        return [mark for step in self.steps for mark in step.marks()]

    def filled(self, values: Mapping[str, Any]) -> Self:
        return evolve(self, steps=tuple(evolve(step, args=filled(step.args, values)) for step in self.steps))

    def without_rows(self) -> Self:
        return evolve(self, template=cast(Any, NoRows("recipe")), kind=None)

    @verb
    def update_role(self, *terms: Selection, new_role: str = "predictor", old_role: str | None = None) -> Self:
        """Replace a role. A column that is neither predictor nor outcome stays in the data and out of the model."""

        def updated(name: str, roles: tuple[str, ...]) -> list[str]:
            if old_role is None and len(roles) > 1:
                raise ArgumentError(f"{name!r} has the roles {listing(roles)}.", "Say which to replace with old_role.")
            if old_role is None:
                return [new_role]
            return [new_role if role == old_role else role for role in _holding(name, roles, old_role)]

        return self._with_roles(terms, updated, "update_role")

    @verb
    def add_role(self, *terms: Selection, new_role: str = "predictor") -> Self:
        """Give columns one more role."""
        return self._with_roles(terms, lambda _, roles: [*roles, new_role], "add_role")

    @verb
    def remove_role(self, *terms: Selection, old_role: str) -> Self:
        """Take a role from columns."""
        return self._with_roles(
            terms, lambda name, roles: [r for r in _holding(name, roles, old_role) if r != old_role], "remove_role"
        )

    def _with_roles(self, terms: Selection, change: Callable[[str, tuple[str, ...]], list[str]], caller: str) -> Self:
        if not terms:
            raise ArgumentError(f"{caller}() selects no column.", "Give it names or selectors.")
        names = select(terms, schema_of(Table.of(self.template, self.roles), self.roles), caller=caller)
        changed = {name: tuple(dict.fromkeys(change(name, self.roles[name]))) for name in names}
        for name, roles in changed.items():
            if WEIGHTS in roles or not all(isinstance(role, str) for role in roles):
                raise refuse("new_role", roles[-1], "a role's name", "A workflow's add_case_weights() sets weights.")
            if {"outcome", "predictor"} <= set(roles):
                raise ArgumentError(f"{name!r} cannot be both an outcome and a predictor.", "Use update_role().")
        return evolve(self, roles={**self.roles, **changed})

    @verb
    def prep(self, training: Frame | None = None) -> PreparedRecipe:
        """Train the steps in turn, on `training` or else on the data that the recipe was made with."""
        data = self.template if training is None else as_pandas(training, argument="training")
        kind = self.kind if training is None else kind_of_frame(training)
        return prepare(self.roles, self.steps, data, kind, outcome=self.outcome)

    @verb
    def summary(self) -> pd.DataFrame:
        """Each column's type and roles."""
        return tables.of_columns(schema_of(Table.of(self.template, self.roles), self.roles), self.roles)

    @verb
    def tidy(self, number: int | None = None, id: str | None = None) -> pd.DataFrame:
        """The steps, or the selection of the one with that `number`, counted from 1, or that `id`."""
        if number is None and id is None:
            return tables.of_steps(self.steps, trained=False)
        step = self.steps[tables.find_step(self.steps, number, id)]
        return pd.DataFrame({"terms": [str(term) for term in step.terms or step.args], "id": step.id})

    def __str__(self) -> str:
        return tables.printout("Recipe", self.roles, [repr(step) for step in self.steps])


def _holding(name: str, roles: tuple[str, ...], role: str) -> tuple[str, ...]:
    if role not in roles:
        raise ArgumentError(f"{name!r} does not have the role {role!r}.", f"It has {listing(roles) or 'none'}.")
    return roles


@verb
def recipe(formula: str | Frame | None = None, data: Frame | None = None) -> Recipe:
    """Start a recipe.

    Args:
        formula: The outcomes and the predictors, as in `"y ~ x + z"` or `"y ~ ."`, with no functions or interactions.
            The left side may be `Surv(time, status)` or `cbind(successes, failures)`. With no formula, every column
            is kept and `update_role` gives the roles.
        data: The data, which gives the columns, and which `prep()` trains on unless it is given other rows.
    """
    if data is None and not isinstance(formula, str):
        formula, data = None, formula
    parsed, template = None if formula is None else Formula.read(formula), as_pandas(data).copy(deep=False)
    if parsed is None:
        return Recipe(template, dict.fromkeys(template.columns.tolist(), ()), kind_of_frame(data))
    left, outcome = parsed.sides.left, None
    if left is not None and joins_columns(left):
        outcome, outcomes = left, names_in(left)
        for name in outcomes:
            require_column(template, name, caller="recipe")
    else:
        outcomes = [] if left is None else _columns(left, template, [])
    predictors = [name for name in _columns(parsed.sides.right, template, outcomes) if name not in outcomes]
    roles = dict.fromkeys(predictors, ("predictor",)) | dict.fromkeys(outcomes, ("outcome",))
    return Recipe(template, roles, kind_of_frame(data), outcome=outcome)


def _columns(side: Node, data: pd.DataFrame, others: list[str]) -> list[str]:
    for part in walk(side):
        if not isinstance(part, Name) and not (isinstance(part, Chain) and part.operator in ("+", "-")):
            raise FormulaError(
                f"A recipe's formula only names columns, and this one has {part.text[:60]}.",
                "Use a step, such as step_log() or step_interact().",
            )
        if isinstance(part, Name) and part.name != ".":
            require_column(data, part.name, caller="recipe")
    terms = expand(Sides(None, side), tuple(name for name in data.columns.tolist() if name not in others))
    return [node.name for (place,) in terms.terms if isinstance(node := terms.variables[place], Name)]
