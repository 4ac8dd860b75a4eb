"""The examples' data, the user's own code, and small fits of the regressions, learners, networks and workflows."""

import inspect
from functools import partial

import numpy as np
import pandas as pd
import torch
from attrs import frozen

import salsify as sf
from salsify.models.model import MODELS


def simulated(n_rows, seed):
    rng = np.random.default_rng(seed)
    x, z, size = rng.normal(size=n_rows), rng.uniform(1, 5, n_rows), rng.integers(1, 4, n_rows)
    y = 8 + x + z / 2 + rng.normal(size=n_rows)
    return pd.DataFrame(
        {
            "y": y,
            "count": rng.poisson(z),
            "two": np.where(y + rng.normal(size=n_rows) > 9.5, "yes", "no"),
            "three": np.array(["low", "mid", "top"])[np.digitize(y + rng.normal(size=n_rows), [8.8, 10.2])],
            "x": x,
            "z": z,
            "share": rng.uniform(0.1, 0.9, n_rows),
            "size": size,
            "flag": rng.random(n_rows) < 0.5,
            "group": rng.choice(["a", "b", "é"], n_rows),
            "day": pd.Timestamp("2020-12-20") + pd.to_timedelta(rng.integers(0, 400, n_rows), unit="D"),
            "gappy": np.where(np.arange(n_rows) % 5 == 1, np.nan, x + z),
            "holey": pd.Series(rng.choice(["u", "v"], n_rows)).where(np.arange(n_rows) % 5 != 2),
        }
    )


TRAINING, NEW = simulated(80, 1), simulated(6, 2)


# The user's own code. Fixtures name it, so it stays as it is.
def cubed(values):
    return values**3


def spread(frame):
    return frame["z"] - frame["x"]


def first(result):
    return result[0]


@frozen
class Clipped:
    limits: pd.Series

    def bake(self, data):
        return data.assign(**{name: data[name].clip(upper=limit) for name, limit in self.limits.items()})


@sf.step
def step_clip(training, *terms, share=0.9, **_):
    return Clipped(training.numeric(terms).quantile(share))


class Gated(torch.nn.Module):
    def __init__(self, n_in, n_out):
        super().__init__()
        self.value, self.gate = torch.nn.Linear(n_in, n_out), torch.nn.Linear(n_in, n_out)
        self.norm = torch.nn.BatchNorm1d(n_out)

    def forward(self, x):
        return self.norm(self.value(x)) * self.gate(x).sigmoid()


OWN = [cubed, spread, first, step_clip, Gated]

# The calls of each step. One that is not listed is called on the column "z".
STEPS = {
    "step_logit": [("share",)],
    "step_interact": [("~ x:z + x:group + flag:z",)],
    "step_ratio": [("x", {"denom": "z"})],
    "step_mutate": [({"a": "log(z) - mean(x)", "b": "cut(z, c(0, 3, 9))", "c": spread},)],
    "step_filter": [("x > median(x)", {"skip": False})],
    "step_dummy": [("group",)],
    "step_integer": [("group",)],
    "step_lencode_glm": [("group", {"outcome": "y"})],
    "step_other": [("group", {"threshold": 0.33})],
    "step_novel": [("group",)],
    "step_unknown": [("holey",)],
    "step_relevel": [("group", {"ref_level": "b"})],
    "step_string2factor": [("holey",), ("group", {"levels": ["é", "b", "a"], "ordered": True})],
    "step_num2factor": [("size", {"levels": ["s", "m", "l"], "transform": np.floor})],
    "step_cut": [("z", {"breaks": [2, 3], "include_outside_range": True})],
    "step_impute_mean": [("gappy",)],
    "step_impute_median": [("gappy",)],
    "step_impute_mode": [("holey",)],
    "step_impute_linear": [("gappy", {"impute_with": ["x", "group"]})],
    "step_impute_bag": [("gappy", "holey", {"impute_with": ["x", "group"], "trees": 2, "seed_val": 1})],
    "step_impute_knn": [("gappy", "holey", {"impute_with": ["x", "group"]})],
    "step_indicate_na": [("gappy",)],
    "step_rm": [((sf.starts_with("s") | sf.any_of("day")) - sf.has_type("logical"),)],
    "step_rename": [({"w": "z"},)],
    "step_corr": [("x", "z", "y", {"threshold": 0.3})],
    "step_lincomb": [("x", "z")],
    "step_pca": [("x", "z", "share", {"num_comp": 2})],
    "step_pls": [("x", "z", "share", {"outcome": "y"})],
    "step_date": [("day",)],
    "step_holiday": [("day",)],
    "step_naomit": [("gappy", {"skip": False})],
    "step_downsample": [("two", {"seed": sf.r_stream(1)})],
    "step_upsample": [("two", {"seed": 1})],
    "step_smote": [("two", {"seed": 1})],
}

FORMULAS = {
    "operators": "log(y) ~ x * group + flag + I(z %in% c(1, 2)) + I(-(x - mean(x))^2) + offset(share) - 1",
    "bases": "y ~ poly(x, 2) + ns(z, df = 2) + bs(share, df = 4) + scale(count) + poly(size, 2, raw = TRUE)",
    "factors": "y ~ factor(size, labels = c('s', 'm', 'l')) + cut(z, 3) + ordered(three) + as.numeric(factor(two))",
    "contrasts": "y ~ C(group, contr.sum) + relevel(factor(size), '2') + C(three, contr.treatment(3, base = 2))",
    "constants": "y ~ day + I(day > min(day)) + I(group %in% levels(factor(two))) + I(x * max(flag)) + as.integer(z)",
    "own_function": "y ~ cubed(x)",
}

NETWORKS = {
    "bayesian": {"arch": sf.nn_arch(layer=sf.BayesLinear), "activations": sf.act_funs("elu"), "dropout": 0.1},
    "own_layer": {
        "arch": sf.nn_arch(layer=Gated, out_layer=torch.nn.Linear),
        "activations": sf.act_funs(torch.tanh),
        "loss": torch.nn.HuberLoss(),
        "optimizer": torch.optim.Adam,
    },
    "recurrent": {
        "arch": sf.nn_arch(
            layer=torch.nn.GRU,
            out_layer=torch.nn.Linear,
            layer_args={"batch_first": True},
            input_transform=torch.nn.Unflatten(1, (1, -1)),
            forward_extract=first,
            before_output_transform=torch.nn.Flatten(),
        )
    },
}

SMALL = {"trees": 3, "epochs": 2, "hidden_units": 3, "hidden_neurons": 3, "seed": 1}


def _model(name, engine, mode):
    make = getattr(sf, name)
    small = {argument: value for argument, value in SMALL.items() if argument in inspect.signature(make).parameters}
    classes = "two" if name == "logistic_reg" else "three"
    outcome = classes if mode == "classification" else "count" if name == "poisson_reg" else "y"
    return make(engine=engine, **small).set_mode(mode).fit(f"{outcome} ~ x + z + group", TRAINING)


def _models():
    for name in MODELS:
        for engine, mode in sf.show_engines(name).itertuples(index=False):
            if engine in ("torch", "statsmodels", "sklearn", "xgboost") and mode in ("regression", "classification"):
                yield f"{name}-{engine}-{mode}", partial(_model, name, engine, mode)


def _network(arguments):
    return sf.train_nn("regression", hidden_neurons=3, epochs=2, seed=1, **arguments).fit("y ~ x + z", TRAINING)


def _formula(formula):
    return sf.linear_reg().fit(formula, TRAINING)


def _flow():
    steps = sf.recipe("two ~ x + gappy + group", data=TRAINING).step_impute_mean("gappy").step_dummy("group")
    return sf.workflow(steps.step_normalize(sf.all_numeric_predictors()), sf.logistic_reg())


EXAMPLES = {
    **dict(_models()),
    **{f"formula-{name}": partial(_formula, formula) for name, formula in FORMULAS.items()},
    **{f"network-{name}": partial(_network, arguments) for name, arguments in NETWORKS.items()},
    "own_step": lambda: sf.recipe("y ~ x + z", data=TRAINING).pipe(step_clip, "x", "z").prep(),
    "lasso": lambda: sf.multinom_reg(penalty=0.01).fit("three ~ x + z", TRAINING),
    "descent": lambda: sf.linear_reg().set_engine("torch", optimizer="sgd", epochs=3, seed=1).fit("y ~ x", TRAINING),
    "probit": lambda: sf.logistic_reg().set_engine("torch", link="probit").fit("two ~ x", TRAINING),
    "negative_binomial": lambda: (
        sf.poisson_reg().set_engine("torch", family="negative_binomial").fit("I(count^2) ~ z", TRAINING)
    ),
    "boosted-factors": lambda: sf.boost_tree("classification", trees=2, min_n=5).fit("two ~ group + gappy", TRAINING),
    "svm-two-classes": lambda: sf.svm_rbf("classification").fit("two ~ x + day", TRAINING),
    "naive_Bayes-normal": lambda: sf.naive_Bayes().set_engine("sklearn", usekernel=False).fit("two ~ x", TRAINING),
    "trials": lambda: sf.logistic_reg().fit("cbind(count, size) ~ z", TRAINING),
    "fit_xy": lambda: sf.linear_reg().fit_xy(TRAINING[["x", "group"]], TRAINING["y"], case_weights=TRAINING["z"]),
    "workflow-formula": lambda: sf.workflow("y ~ x", sf.linear_reg()).add_case_weights("z").fit(TRAINING),
    "workflow-variables": lambda: sf.workflow(sf.workflow_variables("y", sf.matches("^[xz]")), sf.linear_reg()).fit(
        TRAINING
    ),
    "workflow-recipe": lambda: _flow().fit(TRAINING),
    "last_fit": lambda: sf.last_fit(_flow(), sf.initial_split(TRAINING, seed=1)).extract_workflow(),
}
