"""A bag blends three kinds of network, in the shares that predict their held-out rows best."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from salsify import ArgumentError, DataError, bag_mlp, load_fit, save_fit

SMALL = bag_mlp("regression", hidden_units=16, seed=1)


def shares_of(fitted):
    """Of the smooth, sparse and detailed kinds."""
    return fitted.extract_fit_engine()[0].shares.view(3, -1).sum(dim=1).numpy()


def test_a_bag_blends_members_that_differ(iris, tmp_path):
    spec = bag_mlp("classification", hidden_units=8, epochs=20, seed=1).set_engine("torch", times=3)
    fitted = spec.fit("Species ~ .", iris)
    module = fitted.extract_fit_engine()
    x = (iris.drop(columns="Species").to_numpy() - module.recoding.center) / module.recoding.scale
    members = torch.stack([member(torch.tensor(x).float()).softmax(dim=1) for member in module[0]]).detach()
    assert len(members) == 9
    assert members.std(dim=0).max() > 0.01
    blend = torch.tensordot(module[0].shares, members, 1) ** module[0].sharpness
    assert_allclose(fitted.predict(iris, "prob"), blend / blend.sum(dim=1, keepdim=True), atol=1e-5)
    assert module[0].sharpness > 1.1
    assert fitted.history()["epoch"].max() == 20
    save_fit(fitted, tmp_path / "fit")
    assert load_fit(tmp_path / "fit").predict(iris, "prob").equals(spec.fit("Species ~ .", iris).predict(iris, "prob"))
    with pytest.raises(ArgumentError, match="times"):
        spec.set_engine("torch", times=0).fit("Species ~ .", iris)
    with pytest.raises(DataError, match="at least two"):
        SMALL.fit("Sepal.Length ~ Sepal.Width", iris[:1])


@pytest.mark.parametrize(
    ("truth", "smooth_share", "error"),
    [(lambda a, b: a + b, (0.6, 1), 0.05), (lambda a, b: (a.abs() < 0.4) + np.sign(b) / 2, (0, 0.3), 0.2)],
)
def test_the_blend_follows_the_truth(truth, smooth_share, error):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(800, 3)), columns=list("abc"))
    mean = truth(data["a"], data["b"])
    fitted = SMALL.fit("y ~ .", data.assign(y=mean + rng.normal(size=800) / 10)[:400])
    assert smooth_share[0] < shares_of(fitted)[0] < smooth_share[1]
    assert f"{shares_of(fitted)[0]:.0%} smooth" in repr(fitted)
    assert (fitted.predict(data)[".pred"] - mean)[400:].std() < error


def test_what_is_given_holds_for_every_kind(mtcars):
    short = SMALL.set_args(epochs=40)
    assert short.set_args(penalty=100).fit("mpg ~ wt", mtcars).predict(mtcars)[".pred"].std() < 0.3
    still = short.set_engine("torch", learn_rate=1e-9, dropout=0.4).fit("mpg ~ wt", mtcars)
    assert still.augment(mtcars)[".resid"].std() > 5
    assert {m.p for m in still.extract_fit_engine().modules() if isinstance(m, torch.nn.Dropout)} == {0.4}


def test_a_factor_of_many_levels_goes_beside_the_ramps():
    rng = np.random.default_rng(0)
    codes, effects = np.arange(6000) % 600, rng.normal(size=600)
    data = pd.DataFrame({"shop": codes.astype(str), "x": rng.normal(size=6000)})
    truth = np.sign(data["x"]) + effects[codes]
    spec = SMALL.set_args(epochs=15).set_engine("torch", times=2)
    fitted = spec.fit("y ~ shop + x", data.assign(y=truth + rng.normal(size=6000) / 4))
    assert (fitted.predict(data)[".pred"] - truth).std() < 0.4


@settings(max_examples=8)
@given(st.integers(2, 12), st.integers(1, 7), st.sampled_from([1, 2, 3, 50]), st.integers(0, 99))
def test_any_few_rows_give_finite_predictions_that_ignore_their_neighbours(n_rows, times, n_values, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.integers(n_values, size=n_rows), "z": range(n_rows), "y": rng.normal(size=n_rows)})
    fitted = SMALL.set_args(epochs=2).set_engine("torch", times=times).fit("y ~ x + z", data)
    predicted = fitted.predict(data)[".pred"]
    assert np.isfinite(predicted).all()
    assert shares_of(fitted).sum() == pytest.approx(1)
    assert fitted.predict(data[-1:])[".pred"].item() == pytest.approx(predicted.iloc[-1], abs=1e-12)
