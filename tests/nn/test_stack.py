import subprocess
import sys

import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from torch import nn

from salsify import BayesLinear, SalsifyWarning, nn_arch, train_nn, tune, tune_grid, vfold_cv, workflow
from salsify.nn.architecture import ACTIVATIONS
from salsify.nn.stack import Stack
from tests.reference.pairs import dataset

NUMBERS = train_nn("regression", hidden_neurons=[5, 3], epochs=3, batch_size=10, learn_rate=0.02, seed=1)
CLASSES = NUMBERS.set_mode("classification")
BAYES = nn_arch(BayesLinear)


@pytest.fixture
def stacks(monkeypatch):
    """The size of each stack that is trained."""
    sizes, make = [], Stack.__init__
    monkeypatch.setattr(
        Stack, "__init__", lambda self, nets, rows: (sizes.append(len(nets)), make(self, nets, rows))[1]
    )
    return sizes


def assert_same_fit(first, second, data):
    assert_allclose(first.history(), second.history(), rtol=1e-4)
    assert_allclose(first.predict(data, "raw"), second.predict(data, "raw"), rtol=1e-4, atol=1e-5)


LOSSES = ["mae", "huber", "poisson", nn.SmoothL1Loss(beta=2), nn.MSELoss, nn.PoissonNLLLoss(log_input=False, full=True)]
RECORDED = [
    *(NUMBERS.set_args(activations=name) for name in ACTIVATIONS if name not in ("prelu", "rrelu")),
    *(NUMBERS.set_args(loss=loss) for loss in LOSSES),
    NUMBERS.set_args(activations=nn.LeakyReLU(0.3, inplace=True), dropout=0.3, validation=0.2),
    NUMBERS.set_args(arch=BAYES, penalty=0.1, mixture=0.5),
    NUMBERS.set_args(arch=nn_arch(BayesLinear, layer_args={"bias": False}), batch_size=100),
    NUMBERS.set_args(hidden_neurons=None, batch_size=1),
    NUMBERS.set_args(hidden_neurons=[1, 1], optimizer="sgd", optimizer_args={"momentum": 0.9}),
    NUMBERS.set_args(optimizer="adamw", optimizer_args={"betas": (0.8, 0.9), "eps": 1e-3}),
    CLASSES.set_args(optimizer_args={"weight_decay": 0.1}),
    CLASSES.set_args(loss=nn.CrossEntropyLoss(label_smoothing=0.2)),
    CLASSES.set_args(arch=nn_arch(BayesLinear, nn.Linear), dropout=0.2),
]


@pytest.mark.parametrize("weights", [None, "carb"])
@pytest.mark.parametrize("spec", RECORDED)
def test_a_recorded_step_is_the_step_of_eager_torch_and_its_optimizers(mtcars, stacks, replays, spec, weights):
    plain = {"adamw": torch.optim.AdamW, "sgd": torch.optim.SGD, None: torch.optim.Adam}[spec.args["optimizer"]]
    fits = [each.fit("gear ~ wt + hp", mtcars, weights) for each in (spec, spec.set_args(optimizer=plain))]
    assert stacks == [1]
    assert len(replays) > len(set(replays))
    assert_same_fit(*fits, mtcars)


@pytest.mark.filterwarnings("ignore::salsify.UndefinedMetricWarning")
@settings(max_examples=8)
@given(
    st.sampled_from([NUMBERS, CLASSES]), st.sampled_from([None, BAYES]), st.sampled_from([0, 0.3]), st.integers(0, 99)
)
def test_a_candidate_gets_in_a_stack_what_it_gets_alone(spec, arch, dropout, seed):
    data = dataset("datasets::mtcars")
    spec = spec.set_args(arch=arch, dropout=dropout, seed=seed, validation=0.25, mixture=0.5, penalty=0.1)
    grid = pd.DataFrame(
        {
            "learn_rate": [0.01, 0.02, 0.1, 0.3],
            "penalty": [0.1, 0, 0.001, 0.01],
            "epochs": [2, 4, 6, 9],
            "stop_iter": [5, 5, 5, 1],
            "optimizer": ["adam", "adam", "rmsprop", "adamw"],
        }
    )
    folds, flow = vfold_cv(data, v=2, seed=1), workflow("am ~ wt + hp", spec.set_args(**dict.fromkeys(grid, tune())))
    extracts = tune_grid(flow, folds, grid=grid, extract=lambda fit: fit).collect_extracts()
    for row in extracts[extracts["id"] == folds[0].id].to_dict("records"):
        alone = spec.set_args(**{name: row[name] for name in grid}).fit("am ~ wt + hp", folds[0].analysis())
        assert_same_fit(row[".extracts"], alone, data)


def test_only_candidates_of_one_shape_and_seed_share_a_stack(mtcars, stacks):
    grid = pd.DataFrame({"learn_rate": [0.01, 0.02, 0.03, 0.04], "hidden_neurons": [2, 3, 2, 2], "seed": [1, 1, 1, 2]})
    flow = workflow("mpg ~ wt", NUMBERS.set_args(**dict.fromkeys(grid, tune())))
    tune_grid(flow, vfold_cv(mtcars, v=2, seed=1), grid=grid)
    assert sorted(stacks) == [1, 1, 1, 1, 2, 2]


def test_workers_change_nothing_and_a_candidate_that_diverges_fails_alone(mtcars):
    flow = workflow("mpg ~ wt", NUMBERS.set_args(learn_rate=tune(), optimizer="sgd", dropout=0.2, seed=None))
    folds, rates = vfold_cv(mtcars, v=2, seed=1), pd.DataFrame({"learn_rate": [0.05, 0.1, 1e20]})
    with pytest.warns(SalsifyWarning, match="not finite"):
        alone = tune_grid(flow, folds, grid=rates, seed=1).collect_metrics()
    stacked = tune_grid(flow, folds, grid=rates[:2], seed=1, n_jobs=2).collect_metrics()
    assert_allclose(alone["mean"].dropna(), stacked["mean"], rtol=1e-5)


@pytest.mark.parametrize("where", ["activation", "hook", "loss"])
def test_the_users_code_runs_at_every_step(mtcars, where):
    steps = []

    class Counted(nn.MSELoss):
        def forward(self, output, target):
            return super().forward(count(output), target)

    def count(x):
        steps.append(torch.is_grad_enabled())
        return x

    hooked = nn.ReLU()
    hooked.register_forward_hook(lambda module, inputs, output: count(output))
    args = {"activation": {"activations": count}, "hook": {"activations": hooked}, "loss": {"loss": Counted()}}
    NUMBERS.set_args(hidden_neurons=3, **args[where]).fit("mpg ~ wt", mtcars)
    assert sum(steps) == 3 * 4


def test_a_default_network_does_not_import_torchs_compiler():
    code = (
        "import sys; from salsify import mlp; mlp('regression', epochs=2).fit_xy([[1], [2], [4]], [1, 2, 3]); "
        "assert not {'torch._dynamo', 'sympy'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
