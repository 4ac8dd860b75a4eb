import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from attrs import evolve
from numpy.testing import assert_allclose
from torch import nn

from salsify import (
    ArgumentError,
    BayesLinear,
    EngineError,
    TrainingError,
    accuracy,
    act_funs,
    linear_reg,
    mlp,
    nn_arch,
    poisson_reg,
    rsq,
    train_nn,
    workflow,
)

CLASSIFIER = train_nn("classification", hidden_neurons=8, epochs=30, learn_rate=0.03, seed=1)
EXACT = train_nn("regression", optimizer="lbfgs", learn_rate=1, batch_size=1000, epochs=5, seed=1)


def score(fitted, data, metric=accuracy):
    return fitted.metrics(data, metric)[".estimate"].item()


class Gated(nn.Module):
    def __init__(self, n_in, n_out, normalise=False):
        super().__init__()
        self.both = nn.Sequential(nn.Linear(n_in, 2 * n_out), nn.BatchNorm1d(2 * n_out) if normalise else nn.Identity())

    def forward(self, x):
        return nn.functional.glu(self.both(x))


def gru_arguments(i, n_in, n_out, is_output):
    return (n_in, n_out) if is_output else {"input_size": n_in, "hidden_size": n_out, "batch_first": True}


RECURRENT = {"out_layer": nn.Linear, "forward_extract": lambda r: r[0], "before_output_transform": lambda h: h[:, -1]}
ARCHITECTURES = {
    "recurrent": nn_arch(
        nn.LSTM, layer_args={"batch_first": True}, input_transform=lambda x: x[..., None], **RECURRENT
    ),
    "recurrent by function": nn_arch(
        nn.GRU, layer_arg_fn=gru_arguments, input_transform=lambda x: x[:, None], **RECURRENT
    ),
    "convolutional": nn_arch(
        nn.Conv1d,
        nn.Linear,
        {"kernel_size": 2},
        input_transform=lambda x: x[:, None],
        before_output_transform=nn.Flatten(),
    ),
    "convolutional throughout": nn_arch(
        nn.Conv1d,
        layer_args={"kernel_size": 2},
        input_transform=lambda x: x[:, None],
        after_output_transform=lambda h: h[..., -1],
    ),
    "own": nn_arch(Gated, nn.Linear, {"normalise": True}),
}


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_any_layer_learns(iris, name):
    # 129 rows leave a last batch of one, which batch normalisation cannot take.
    data = iris.sample(129, random_state=1)
    assert score(CLASSIFIER.set_args(arch=ARCHITECTURES[name]).fit("Species ~ .", data), data) > 0.9


def test_activations_are_names_modules_or_functions_and_the_users_are_not_trained(iris):
    prelu = nn.PReLU()
    spec = CLASSIFIER.set_args(hidden_neurons=[8] * 4, activations=act_funs("elu", prelu, torch.tanh, nn.GELU))
    fitted = spec.fit("Species ~ .", iris)
    assert [type(layer).__name__ for layer in fitted.extract_fit_engine()[1::2]] == ["ELU", "PReLU", "Apply", "GELU"]
    assert prelu.weight.item() == 0.25 != fitted.extract_fit_engine()[3].weight.item()


@pytest.mark.parametrize("right", ["wt + hp + factor(cyl)", "0 + wt + hp"])
@pytest.mark.parametrize("loss", ["mse", nn.MSELoss(), nn.functional.mse_loss, lambda out, y: (out - y) ** 2])
def test_with_no_hidden_layer_it_is_weighted_least_squares(mtcars, right, loss):
    got, expected = (
        s.fit(f"mpg ~ {right}", mtcars, "carb").predict(mtcars) for s in (EXACT.set_args(loss=loss), linear_reg())
    )
    assert_allclose(got, expected, atol=0.02)


def test_the_poisson_loss_predicts_counts(warpbreaks):
    got, expected = (
        s.fit("breaks ~ .", warpbreaks).predict(warpbreaks) for s in (EXACT.set_args(loss="poisson"), poisson_reg())
    )
    assert_allclose(got, expected, rtol=2e-3)


@pytest.mark.parametrize("loss", ["mae", "huber"])
def test_robust_losses_resist_an_outlier(faithful, loss):
    spoilt = faithful.assign(waiting=faithful["waiting"].mask(faithful.index == 0, 3000))
    robust, plain = (EXACT.set_args(loss=each).fit("waiting ~ .", spoilt).augment(faithful) for each in (loss, "mse"))
    assert robust[".resid"].abs().mean() < 0.6 * plain[".resid"].abs().mean()


def test_the_penalty_is_ridge_on_the_standardised_scale(mtcars):
    x, y = (((v - v.mean()) / v.std(ddof=0)).to_numpy() for v in (mtcars[["wt", "hp"]], mtcars["mpg"]))
    layer = EXACT.set_args(penalty=0.6, mixture=0).fit("mpg ~ wt + hp", mtcars).extract_fit_engine()[0]
    assert_allclose(layer.weight.tolist()[0], np.linalg.solve(x.T @ x / 32 + 0.3 * np.eye(2), x.T @ y / 32), atol=1e-3)


def test_the_scale_of_the_data_does_not_matter(faithful):
    spec = train_nn("regression", hidden_neurons=4, epochs=3, seed=1)
    plain, scaled = (spec.fit("waiting ~ .", data).predict(data) for data in (faithful, faithful * 1e6 + 1e9))
    assert_allclose((scaled - 1e9) / 1e6, plain, rtol=1e-4)


def test_stopping_early_brings_back_the_best_epoch(iris):
    spec = CLASSIFIER.set_args(hidden_neurons=64, learn_rate=0.1, validation=0.3, epochs=500, dropout=0.1)
    stopped = spec.set_args(stop_iter=4).fit("Species ~ Sepal.Width", iris)
    history = stopped.history()
    best = int(history["valid_loss"].idxmin())
    assert history.columns.tolist() == ["epoch", "loss", "accuracy", "valid_loss", "valid_accuracy"]
    assert history["epoch"].tolist() == list(range(best + 5))
    assert stopped.predict(iris, "prob").equals(
        spec.set_args(epochs=best).fit("Species ~ Sepal.Width", iris).predict(iris, "prob")
    )
    assert f"epoch {best}, the best" in repr(stopped)


@pytest.mark.parametrize(
    "name", sorted({n for n in torch.optim.__all__ if n[0].isupper()} - {"Optimizer", "SparseAdam"})
)
def test_each_of_torchs_optimizers_works_by_name(iris, name):
    losses = CLASSIFIER.set_args(optimizer=name.lower(), epochs=2).fit("Species ~ .", iris).history()["loss"]
    assert losses[2] < losses[0]


@pytest.mark.parametrize("arch", [None, nn_arch(BayesLinear), ARCHITECTURES["own"], ARCHITECTURES["recurrent"]])
def test_a_fit_predicts_from_its_plain_data_alone(iris, arch):
    outputs = CLASSIFIER.set_args(arch=arch, epochs=1).fit("Species ~ .", iris).estimate.fit.outputs
    x = np.random.default_rng(0).normal(size=(5, 4))
    assert all(type(value) is np.ndarray for value in outputs.state.values())
    assert_allclose(evolve(outputs)(x, 3), outputs(x, 3), rtol=1e-12)


def test_a_schedule_sets_each_epochs_rate(iris):
    spec = CLASSIFIER.set_args(epochs=4, optimizer=torch.optim.SGD, rate_schedule=lambda done: float(done < 2))
    assert (spec.fit("Species ~ .", iris).history()["loss"].diff()[1:] != 0).tolist() == [True, True, False, False]


@pytest.mark.parametrize("engine", ["torch", "sklearn"])
def test_mlp_fits_on_each_engine_through_each_interface(iris, faithful, engine):
    spec = mlp(engine=engine, hidden_units=8, epochs=40, penalty=1e-4, seed=1).set_engine(engine, batch_size=16)
    fitted = workflow("Species ~ .", spec.set_mode("classification")).fit(iris)
    assert score(pickle.loads(pickle.dumps(fitted)), iris) > 0.95
    numeric = spec.set_mode("regression").fit_xy(faithful[["eruptions"]], faithful["waiting"])
    assert score(numeric, faithful, rsq) > 0.8
    assert numeric.predict(pd.DataFrame({"eruptions": [np.nan, 3]}))[".pred"].isna().tolist() == [True, False]
    assert type(numeric.extract_fit_engine()).__name__ in {"Net", "MLPRegressor"}
    assert ("MLPRegressor" if engine == "sklearn" else "Linear(8, n_outputs)") in spec.set_mode(
        "regression"
    ).translate()


def test_mlp_poses_one_problem_to_both_engines(mtcars):
    spec = mlp("regression", hidden_units=2, activation="linear", penalty=0.8, epochs=400, seed=1)
    fits = [
        spec.set_engine(engine).fit("mpg ~ wt + hp", mtcars, case_weights="carb") for engine in ("torch", "sklearn")
    ]
    assert_allclose(*(fit.predict(mtcars) for fit in fits), atol=0.05)
    assert_allclose(*(fit.glance()["loss"] for fit in fits), rtol=1e-2)


def test_a_progress_bar_shows_only_when_wanted(iris, capsys):
    CLASSIFIER.set_args(epochs=1).fit("Species ~ .", iris)
    assert capsys.readouterr().err == ""
    CLASSIFIER.set_args(epochs=2, verbose=True).fit("Species ~ .", iris)
    assert "2/2" in capsys.readouterr().err


def test_it_trains_where_the_caller_has_turned_gradients_off(iris):
    with torch.no_grad():
        assert score(CLASSIFIER.fit("Species ~ .", iris), iris) > 0.9


@pytest.mark.parametrize(
    ("args", "error", "message"),
    [
        ({"activations": "rellu"}, ArgumentError, "Did you mean 'relu'"),
        ({"activations": ["relu", "elu"]}, ArgumentError, "2 activations for 1 hidden layer"),
        ({"hidden_neurons": [8, 0]}, ArgumentError, "hidden_neurons"),
        ({"hidden_neurons": [10**5] * 2}, ArgumentError, "past the limit"),
        ({"loss": "cross_entropy"}, ArgumentError, "'mse'"),
        ({"loss": "elbo"}, ArgumentError, "BayesLinear"),
        ({"loss": lambda out, y: out - y.T}, TrainingError, r"shape \(32, 32\)"),
        ({"loss": lambda out, y: (out - y).abs().mean()}, ArgumentError, "case weights"),
        ({"optimizer_args": {"weight_decy": 1}}, TrainingError, "weight_decy"),
        ({"optimizer_args": {"betas": (2, 0.9)}}, TrainingError, "beta"),
        ({"optimizer": "sparseadam"}, ArgumentError, "sparse gradients"),
        ({"hidden_neurons": None, "dropout": 0.9, "activations": "tanh"}, ArgumentError, "'activations' and 'dropout'"),
        ({"hidden_neurons": None, "arch": nn_arch(nn.GRU, nn.Linear)}, ArgumentError, "no hidden layer, so 'layer'"),
        ({"mixture": 0.5}, ArgumentError, "without a `penalty`"),
        ({"validation": 20}, ArgumentError, "share"),
        ({"device": "gpu"}, ArgumentError, "device"),
        ({"optimizer": "sgd", "learn_rate": 1e6}, TrainingError, r"(?s)not finite.*learn_rate"),
        ({"arch": nn_arch(after_output_transform=lambda h: h.T)}, TrainingError, r"shape \(1, 7\)"),
        ({"arch": nn_arch(nn.GRU)}, ArgumentError, "forward_extract"),
        ({"arch": nn_arch(nn.Conv1d)}, TrainingError, r"layer 1 \(Conv1d\).*kernel_size"),
    ],
)
def test_mistakes_are_named(mtcars, args, error, message):
    with pytest.raises(error, match=message):
        train_nn(**{"mode": "regression", "hidden_neurons": 4, "epochs": 9} | args).fit("mpg ~ wt", mtcars, "carb")


def test_what_cannot_be_done_is_refused(mtcars):
    with pytest.raises(ArgumentError, match="mode"):
        train_nn().fit("mpg ~ wt", mtcars)
    with pytest.raises(EngineError, match=r"(?s)dropout.*'torch'"):
        mlp("regression", "sklearn", dropout=0.2).fit("mpg ~ wt", mtcars)
    with pytest.raises(EngineError, match="offset"):
        mlp("regression", "sklearn").fit("mpg ~ wt + offset(hp)", mtcars)
    with pytest.raises(ArgumentError, match=r"(?s)tidy\(\) does not apply.*history\(\)"):
        mlp("regression", epochs=1).fit("mpg ~ wt", mtcars).tidy()
