"""Users' own layers, losses and optimisers train as they would in plain torch."""

from functools import partial

import pytest
import torch
from numpy.testing import assert_allclose
from torch import nn
from torch.nn import functional

from salsify import ArgumentError, TrainingError, nn_arch, train_nn
from salsify.nn.runtime import choose_device

NUMBERS = train_nn("regression", hidden_neurons=4, epochs=6, batch_size=8, learn_rate=0.05, seed=1)
CLASSES = NUMBERS.set_mode("classification")
CLASS_WEIGHTS = torch.tensor([1.0, 5.0, 20.0])


class MaxNorm(nn.Linear):
    def forward(self, x):
        self.weight.data = torch.renorm(self.weight.data, 2, 0, 0.6)
        self.bias.data = self.bias.data.clamp(-0.1, 0.1)
        return super().forward(x)


@pytest.mark.parametrize("stop_iter", [None, 1])
@pytest.mark.parametrize("optimizer", [torch.optim.Adam, torch.optim.SGD, torch.optim.RMSprop])
def test_a_layer_that_rebinds_its_weights_trains_as_in_plain_torch(mtcars, optimizer, stop_iter):
    spec = NUMBERS.set_args(arch=nn_arch(MaxNorm), stop_iter=stop_iter)
    named, plain = (
        spec.set_args(optimizer=each).fit("mpg ~ wt + hp", mtcars) for each in (optimizer.__name__.lower(), optimizer)
    )
    assert named.glance()["loss"].item() < 0.9 * named.history()["loss"][0]
    assert_allclose(named.history(), plain.history(), rtol=1e-3)
    assert_allclose(named.predict(mtcars), plain.predict(mtcars), rtol=1e-3)


def test_a_layer_that_replaces_its_parameter_is_refused(mtcars):
    class Replacing(nn.Linear):
        def forward(self, x):
            self.weight = nn.Parameter(self.weight.clamp(-1, 1))
            return super().forward(x)

    with pytest.raises(TrainingError, match=r"(?s)replaced.*\.data"):
        NUMBERS.set_args(arch=nn_arch(Replacing)).fit("mpg ~ wt", mtcars)


def test_a_transform_in_place_leaves_the_training_rows_alone(mtcars):
    in_place, copying = (
        NUMBERS.set_args(arch=nn_arch(input_transform=double)).fit("mpg ~ wt", mtcars).history()
        for double in (lambda x: x.mul_(2), lambda x: x * 2)
    )
    assert in_place.equals(copying)


LOSSES = [
    nn.CrossEntropyLoss(CLASS_WEIGHTS),
    nn.CrossEntropyLoss(CLASS_WEIGHTS, label_smoothing=0.1),
    nn.CrossEntropyLoss(ignore_index=2),
    nn.NLLLoss(CLASS_WEIGHTS),
    nn.MultiMarginLoss(weight=CLASS_WEIGHTS),
    partial(functional.cross_entropy, weight=CLASS_WEIGHTS),
]


@pytest.mark.parametrize(
    "loss", [*LOSSES, nn.CrossEntropyLoss(reduction="sum"), nn.CrossEntropyLoss(CLASS_WEIGHTS, reduction="none")]
)
def test_case_weights_of_one_change_no_loss(mtcars, loss):
    spec, data = CLASSES.set_args(loss=loss), mtcars.assign(one=1)
    assert_allclose(*(spec.fit("gear ~ wt", data, weights).history() for weights in ("one", None)), rtol=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_case_weight_counts_as_so_many_rows(mtcars, loss):
    spec, repeated = CLASSES.set_args(loss=loss, batch_size=1000), mtcars.loc[mtcars.index.repeat(mtcars["carb"])]
    assert_allclose(
        spec.fit("gear ~ wt", mtcars, "carb").history(), spec.fit("gear ~ wt", repeated).history(), rtol=1e-4
    )


@pytest.mark.parametrize("optimizer", ["rprop", torch.optim.Rprop, partial(torch.optim.Rprop, etas=(0.4, 1.1))])
def test_rprop_refuses_a_schedule(mtcars, optimizer):
    with pytest.raises(ArgumentError, match="rate_schedule"):
        NUMBERS.set_args(optimizer=optimizer, rate_schedule="cosine").fit("mpg ~ wt", mtcars)


@pytest.mark.parametrize("schedule", [None, "cosine"])
def test_an_optimizers_own_rates_are_kept(mtcars, schedule):
    def halved(parameters, lr):
        return torch.optim.SGD(parameters, lr / 2)

    spec = NUMBERS.set_args(rate_schedule=schedule)
    own, plain = spec.set_args(optimizer=halved), spec.set_args(optimizer="sgd", learn_rate=0.025)
    assert_allclose(*(each.fit("mpg ~ wt", mtcars).history() for each in (own, plain)), rtol=1e-4)


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.2])
def test_a_cyclic_schedule_changes_any_rate(mtcars, rate):
    spec = NUMBERS.set_args(learn_rate=rate, epochs=2)
    cyclic, level = (spec.set_args(rate_schedule=s).fit("mpg ~ wt", mtcars).history()["loss"] for s in ("cyclic", None))
    assert (cyclic == level).tolist() == [True, True, False]


def test_a_penalty_with_nothing_to_shrink_is_refused(mtcars):
    with pytest.raises(ArgumentError, match="penalty"):
        train_nn("regression", nn_arch(lambda n_in, n_out: nn.PReLU()), penalty=0.1).fit("mpg ~ wt", mtcars)


def test_the_default_device_is_the_cpu_even_with_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert choose_device(None).type == "cpu"
