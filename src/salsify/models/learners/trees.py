"""The four specifications that are made of trees."""

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import evolve, frozen

from salsify.core.arguments import verb
from salsify.core.errors import ArgumentError
from salsify.core.random import Seed
from salsify.design.design import Design
from salsify.engines.problems import Bagging, Boosting, Cart, Forest
from salsify.models.learners.features import ColumnKinds, Features, by_outcome
from salsify.models.learners.model import Learner, at_most, specify
from salsify.models.model import MODELS
from salsify.models.spec import ModelSpec


@frozen
class TreeModel(Learner):
    def pose(self, mode: str, args: Mapping[str, Any]) -> Any:
        problem, chosen = super().pose(mode, args), frozenset(name for name in args if args[name] is not None)
        return evolve(problem, chosen=chosen) if isinstance(problem, Boosting) else problem

    def check_together(self, given: Mapping[str, Any]) -> None:
        if given.get("validation") and "stop_iter" not in given:
            raise ArgumentError("`validation` holds out rows for early stopping.", "Set stop_iter too.")

    def needs(self, problem: Any) -> set[str]:
        if not isinstance(problem, Boosting):
            return set()
        wanted = {"sample_size": problem.sample_size < 1, "loss_reduction": problem.loss_reduction > 0}
        return {feature for feature, is_wanted in wanted.items() if is_wanted}

    def features(self, design: Design, problems: Sequence[Any], kinds: ColumnKinds) -> Features:
        return Features(by_outcome(design, problems[0])) if isinstance(problems[0], Cart) else Features()

    def settled(self, problems: Sequence[Any], design: Design) -> list[Any]:
        if not isinstance(problems[0], Cart):
            problems = [at_most(each, "mtry", design.n_columns, design.n_columns, "predictor") for each in problems]
        usual, n_rows = self.problem().min_n, design.n_rows
        problems = [each if each.min_n == usual else at_most(each, "min_n", n_rows, n_rows, "row") for each in problems]
        return super().settled(problems, design)


for _model in (
    TreeModel("decision_tree", "Decision Tree", Cart),
    TreeModel("bag_tree", "Bagged Decision Tree", Bagging, problem_args=("times",)),
    TreeModel("rand_forest", "Random Forest", Forest, problem_args=("importance",)),
    TreeModel("boost_tree", "Boosted Tree", Boosting, problem_args=("validation",)),
):
    MODELS[_model.name] = _model


@verb
def decision_tree(
    mode: str = "unknown",
    engine: str = "sklearn",
    cost_complexity: float | None = None,
    tree_depth: int | None = None,
    min_n: int | None = None,
) -> ModelSpec:
    """One tree, grown and pruned as rpart does.

    Args:
        mode: "regression" or "classification".
        engine: "sklearn".
        cost_complexity: rpart's `cp`: the share of the root's error that a split must save. 0.01 if not given.
        tree_depth: The most splits above a leaf. 30 if not given.
        min_n: The least rows to split a node. A leaf has at least a third as many. 20 if not given.
    """
    return specify("decision_tree", locals())


@verb
def bag_tree(
    mode: str = "unknown",
    cost_complexity: float | None = None,
    tree_depth: int | None = None,
    min_n: int | None = None,
    class_cost: float | None = None,
    engine: str = "sklearn",
    seed: Seed = None,
) -> ModelSpec:
    """The average of trees fitted to bootstrap samples: 11 of them, or `set_engine("sklearn", times=...)`.

    Args:
        mode: "regression" or "classification".
        cost_complexity: As in `decision_tree`. 0 if not given.
        tree_depth: The most splits above a leaf. 30 if not given.
        min_n: The least rows to split a node. 2 if not given.
        class_cost: How many times more a row of the first class counts than any other. 1 if not given.
        engine: "sklearn".
        seed: Decides the whole fit. It is random if not given.
    """
    return specify("bag_tree", locals())


@verb
def rand_forest(
    mode: str = "unknown",
    engine: str = "sklearn",
    mtry: int | None = None,
    trees: int | None = None,
    min_n: int | None = None,
    seed: Seed = None,
) -> ModelSpec:
    """A random forest, with ranger's defaults. Its printout and `glance()` have the out-of-bag error.

    `set_engine("sklearn", importance=...)` says what `vi()` reports: "impurity", the default, "permutation" or "none".

    Args:
        mode: "regression" or "classification".
        engine: "sklearn".
        mtry: How many predictors each split chooses among. The square root of their number if not given.
        trees: How many trees. 500 if not given.
        min_n: The least rows to split a node. 5 if not given, or 10 for classes.
        seed: Decides the whole fit. It is random if not given.
    """
    return specify("rand_forest", locals())


@verb
def boost_tree(
    mode: str = "unknown",
    engine: str = "sklearn",
    mtry: int | None = None,
    trees: int | None = None,
    min_n: int | None = None,
    tree_depth: int | None = None,
    learn_rate: float | None = None,
    loss_reduction: float | None = None,
    sample_size: float | None = None,
    stop_iter: int | None = None,
    seed: Seed = None,
) -> ModelSpec:
    """Gradient-boosted trees, with the defaults that parsnip gives xgboost.

    Args:
        mode: "regression" or "classification".
        engine: "sklearn" for histogram boosting, "xgboost", or "lightgbm". That one has bonsai's defaults: 100 trees of
            any depth, a `learn_rate` of 0.1 and a `min_n` of 20.
        mtry: How many predictors each split chooses among. All if not given.
        trees: How many rounds. 15 if not given.
        min_n: The least rows in a leaf, or xgboost's `min_child_weight`. 1 if not given.
        tree_depth: The most splits above a leaf. 6 if not given.
        learn_rate: What each tree is multiplied by. 0.3 if not given.
        loss_reduction: The least gain of a split. The sklearn engine lacks it.
        sample_size: The share of the rows that each round sees. The sklearn engine lacks it.
        stop_iter: Stop after so many rounds with no better loss, and keep the best. The loss is that of the training
            rows, or of the share that `set_engine(..., validation=)` holds out.
        seed: Decides the whole fit. It is random if not given.
    """
    return specify("boost_tree", locals())
