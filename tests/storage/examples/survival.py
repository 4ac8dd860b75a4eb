"""Survival fits, with `z` as the time and `flag` as the event."""

import salsify as sf
from tests.storage.examples.basic import TRAINING

MODE, FORMULA = "censored regression", "Surv(z, flag) ~ x + group"
BOOSTED = sf.boost_tree(MODE, "xgboost", trees=3, seed=1)
NETWORK = sf.train_nn(mode=MODE, hidden_neurons=[3], epochs=2, seed=1)
STEPS_OF_A_RECIPE = sf.recipe(FORMULA, data=TRAINING).step_dummy("group")

EXAMPLES = {
    "cox": lambda: sf.proportional_hazards().fit("Surv(z, flag) ~ x + strata(group)", TRAINING, "share"),
    "cox-statsmodels": lambda: sf.proportional_hazards(engine="statsmodels").fit("Surv(z / 2, z, flag) ~ x", TRAINING),
    "cox-lasso": lambda: sf.workflow(STEPS_OF_A_RECIPE, sf.proportional_hazards(penalty=0.02)).fit(TRAINING),
    "survival_reg": lambda: sf.survival_reg().fit(FORMULA, TRAINING),
    "boost_tree-censored": lambda: BOOSTED.fit(FORMULA, TRAINING),
    "train_nn-censored": lambda: NETWORK.fit(FORMULA, TRAINING),
}
PREDICT_ARGS = {"survival": {"eval_time": [2.0, 4.0]}, "hazard": {"eval_time": [2.0]}}
