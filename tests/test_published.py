"""Results that public tutorials reached by hand. The default solvers' share of the first is in the engine contract."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose

from salsify import (
    BayesLinear,
    ConvergenceWarning,
    SeparationWarning,
    accuracy,
    act_funs,
    logistic_reg,
    nn_arch,
    train_nn,
)

# From ozt-ca/tjo.hatenablog.samples (Apache-2.0). It is not part of this repository.
CONFLICT = Path(__file__).parents[2] / "shared" / "data"


def descent(**args):
    return logistic_reg().set_engine("torch", **args)


def accuracy_of(fitted, data):
    return fitted.metrics(data, accuracy)[".estimate"].item()


@pytest.mark.parametrize("args", [{"optimizer": "rprop", "epochs": 100}, {"optimizer": "lbfgs"}])
def test_logistic_regression_with_no_intercept(args):
    fitted = descent(**args).fit(
        "Y ~ 0 + X.1 + X.2 + X.3", pd.read_csv(Path(__file__).parent / "data" / "no_intercept.csv")
    )
    assert_allclose(fitted.coef(), [1.7914697, -1.0379660, -0.9728552], rtol=0, atol=1e-3)
    assert fitted.coef(epoch=0).tolist() == [0, 0, 0]


def test_the_cost_of_plain_gradient_descent():
    data = pd.DataFrame({"x1": [1, 2, 3, 4, 5, 6], "x2": [2, 3, 1, 3, 3, 2], "y": [0, 0, 0, 1, 1, 1]})
    with pytest.warns(SeparationWarning):
        fitted = descent(optimizer="sgd", learn_rate=1, epochs=1000).fit("y ~ x1 + x2", data)
    costs = [0.693147, 0.134722, 0.080643, 0.0579, 0.0453, 0.037261, 0.031673, 0.027556, 0.024394, 0.021888, 0.019852]
    assert_allclose(fitted.history()["loss"][::100], costs, rtol=0, atol=1e-5)


@pytest.mark.skipif(not (CONFLICT / "conflict_train.csv").exists(), reason="the conflict data is not here")
def test_gradient_descent_catches_up_with_glm():
    train, test = (pd.read_csv(CONFLICT / f"conflict_{part}.csv") for part in ("train", "test"))

    def confusion(fitted):
        return pd.crosstab(test["cv"], fitted.predict(test)[".pred_class"]).to_numpy().tolist()

    for engine in ("torch", "statsmodels", "sklearn"):
        assert confusion(logistic_reg(engine=engine).fit("cv ~ .", train)) == [[279, 21], [20, 280]]
    with pytest.warns(ConvergenceWarning):
        short = descent(optimizer="sgd", learn_rate=0.00075, epochs=5_000).fit("cv ~ .", train)
    with pytest.warns(ConvergenceWarning):
        long = descent(optimizer="sgd", learn_rate=0.00075, epochs=50_000).fit("cv ~ .", train)
    early = [-0.053287, 0.129323, -0.147379, -0.013942, -0.418480, 0.264106, 0.671662, -0.040977]
    late = [-0.426296, 0.399743, -0.493391, -0.066761, -1.673828, 0.864509, 2.994088, -0.139577]
    assert_allclose([short.coef(), long.coef()], [early, late], rtol=0, atol=1e-3)
    assert confusion(short) == [[270, 30], [17, 283]]
    assert round(accuracy_of(long, test), 4) == 0.9317


@pytest.mark.filterwarnings("ignore::salsify.SalsifyWarning")
def test_minibatches_with_momentum():
    rng = np.random.default_rng(1)
    side = rng.permutation(np.repeat([0, 1], 500))
    data = pd.DataFrame(rng.normal(size=(1000, 2)) + 4 * side[:, None] - 2, columns=["a", "b"]).assign(y=side)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    spec = descent(optimizer="sgd", learn_rate=1e-3, momentum=0.9, batch_size=256, epochs=100, seed=1, device=device)
    fitted = spec.fit("y ~ a + b", data[:800])
    assert fitted.history().columns.tolist() == ["epoch", "loss", "accuracy"]
    assert fitted.history().count().tolist() == [101] * 3
    assert [len(axes.lines) for axes in fitted.autoplot().draw().axes] == [1, 1]
    assert accuracy_of(fitted, data[800:]) >= 0.98


@pytest.mark.parametrize(
    ("loss", "prior", "least"),
    [("cross_entropy", {"prior_sigma": 0.1}, 0.95), ("elbo", {"prior_sigma": 0.1}, 0.85), ("elbo", {}, 0.95)],
)
def test_a_bayesian_network_on_iris(iris, loss, prior, least):
    spec = train_nn(
        mode="classification",
        arch=nn_arch(layer=BayesLinear, out_layer=torch.nn.Linear, layer_args={"prior_mu": 0, **prior}),
        hidden_neurons=[64, 32],
        activations=act_funs("relu", "elu"),
        loss=loss,
        epochs=50,
        learn_rate=1e-3,
        optimizer_args={"weight_decay": 0.01},
    )
    assert np.mean([accuracy_of(spec.set_args(seed=s).fit("Species ~ .", iris), iris) for s in range(1, 6)]) >= least
