"""The user's own functions, steps, layers and engines."""

import threading
from functools import partial

import numpy as np
import pytest
import torch
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import salsify as sf
from salsify.engines import registry
from tests.storage.examples import NEW, TRAINING, example
from tests.storage.examples.basic import Gated, cubed, spread, step_clip


def steps():
    return sf.recipe("y ~ x + z + size", data=TRAINING)


@pytest.mark.parametrize(
    ("name", "own"),
    [("formula-own_function", cubed), ("step_mutate", spread), ("own_step", step_clip), ("network-own_layer", Gated)],
)
def test_own_code_is_asked_for_by_name(name, own, path):
    sf.save_fit(example(name), path)
    with pytest.raises(sf.StorageError, match=rf"functions=\[.*{own.__name__}"):
        sf.load_fit(path)
    assert str(sf.load_fit(path, [own])) == str(sf.load_fit(path, {own.__name__: own})) == str(example(name))


def test_a_renamed_function_is_handed_over_under_its_old_name(reloaded):
    def third_power(values):
        return values**3

    fitted = example("formula-own_function")
    assert reloaded(fitted, {"cubed": third_power}).predict(NEW).equals(fitted.predict(NEW))


@pytest.mark.parametrize("functions", [cubed, ["cubed"], {"cubed": 3}, "cubed"])
def test_functions_must_be_functions(functions, path):
    with pytest.raises(sf.ArgumentError, match="functions"):
        sf.load_fit(path, functions)


def in_a_formula():
    square = lambda values: values**2  # noqa: E731, F841
    return sf.linear_reg().fit("y ~ square(x)", TRAINING)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: steps().step_mutate(w=lambda d: d.x).prep(), r'step_mutate\(\) holds a lambda in `w`.*\(w="'),
        (lambda: steps().step_filter(lambda d: d.x > 0).prep(), r'step_filter\(\) holds a lambda.*step_filter\("'),
        (
            lambda: sf.workflow(steps().step_mutate(w=lambda d: d.x**2), sf.linear_reg()).fit(TRAINING),
            r'step_mutate\(\) holds a lambda in `w`.*\(w="',
        ),
        (
            lambda: steps().step_num2factor("size", levels=list("sml"), transform=lambda x: x).prep(),
            r"step_num2factor\(\) holds a lambda in `transform`.*with def",
        ),
        (in_a_formula, "The formula holds a lambda in `square`"),
        (
            lambda: sf.train_nn("regression", activations=lambda x: x, hidden_neurons=2, epochs=1).fit(
                "y ~ x", TRAINING
            ),
            r"train_nn\(\) holds a lambda in `activations`",
        ),
    ],
)
def test_a_lambda_is_refused_at_saving(make, message, path):
    with pytest.raises(sf.StorageError, match=f"(?s){message}"):
        sf.save_fit(make(), path)
    assert not path.exists()


def test_two_functions_of_one_name_are_refused(path):
    def times(factor):
        def scaled(frame):
            return frame["x"] * factor

        return scaled

    with pytest.raises(sf.StorageError, match="a second function or class named 'scaled'"):
        sf.save_fit(steps().step_mutate(a=times(2), b=times(3)).prep(), path)


def times(frame, factor):
    return frame["x"] * factor


def test_a_partial_keeps_its_arguments(reloaded):
    prepared = steps().step_mutate(a=partial(times, factor=2), b=partial(times, factor=3)).prep()
    assert reloaded(prepared, [times]).bake(NEW).equals(prepared.bake(NEW))


class Scaled:
    def __init__(self, scaler):
        self.scaler = scaler

    def bake(self, data):
        return data.assign(x=self.scaler.transform(data[["x"]])[:, 0])


@sf.step
def step_scaled(training, *, extra=None, **_):
    trained = Scaled(StandardScaler().fit(training.numeric("x")))
    trained.extra = trained if extra == "itself" else threading.Lock() if extra else None
    return trained


def test_a_step_may_hold_an_estimator(reloaded):
    prepared = steps().pipe(step_scaled).prep()
    assert reloaded(prepared, [step_scaled]).bake(NEW).equals(prepared.bake(NEW))


def test_an_estimator_that_loading_would_refuse_is_refused_at_saving(path):
    @sf.step
    def step_guess(training, **_):
        x, trained = training.numeric("x"), step_scaled.__wrapped__(training)
        trained.extra = make_pipeline(PolynomialFeatures(3), DecisionTreeRegressor()).fit(x, x["x"] ** 2)
        return trained

    prepared = steps().pipe(step_guess).prep()
    with pytest.raises(sf.StorageError, match=r"step_guess\(\) holds a Pipeline"):
        sf.save_fit(prepared, path)


@pytest.mark.parametrize(("extra", "what"), [("lock", "a lock"), ("itself", "an object that holds itself")])
def test_what_has_no_stored_form_is_refused_with_its_step(extra, what, path):
    with pytest.raises(sf.StorageError, match=rf"step_scaled\(\) holds {what}"):
        sf.save_fit(steps().pipe(step_scaled, extra=extra).prep(), path)


class Counting(torch.nn.Linear):
    steps = 0

    def forward(self, x):
        self.steps += self.training
        return super().forward(x) + self.steps


def test_a_layer_that_hides_what_it_learnt_is_refused(path):
    fitted = sf.train_nn("regression", sf.nn_arch(Counting), hidden_neurons=2, epochs=2).fit("y ~ x", TRAINING)
    with pytest.raises(sf.StorageError, match="register_buffer"):
        sf.save_fit(fitted, path)


def test_a_layer_that_has_changed_since_is_noticed(reloaded):
    class Changed(Gated):
        def forward(self, x):
            return self.value(x)

    with pytest.raises(sf.StorageError, match="predicts differently"):
        reloaded(example("network-own_layer"), {"Gated": Changed})
    with pytest.raises(sf.SalsifyError, match="the layers that the network was trained with"):
        reloaded(example("network-own_layer"), {"Gated": torch.nn.Linear})


def test_a_fit_from_an_own_engine_predicts_without_it(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(registry._ENGINES, sf.Glm, {})
        sf.register_engine("mine", sf.Glm, fit=lambda d, _: sf.LinearFit(np.linalg.lstsq(d.dense(), d.outcome)[0]))
        fitted = sf.linear_reg(engine="mine").fit("y ~ x", TRAINING)
    sf.save_fit(fitted, path)
    loaded = sf.load_fit(path)
    assert loaded.predict(NEW).equals(fitted.predict(NEW))
    with pytest.raises(sf.EngineError, match="register_engine"):
        loaded.extract_spec_parsnip().fit("y ~ x", TRAINING)
