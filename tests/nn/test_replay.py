"""The shortcuts that use torch's private names run when they are right, and change nothing when they are not."""

import sys

import pytest
import torch
from numpy.testing import assert_allclose

from salsify import BayesLinear, nn_arch, train_nn
from salsify.nn import tape

SPEC = train_nn("classification", nn_arch(BayesLinear), hidden_neurons=4, dropout=0.2, epochs=3, batch_size=8, seed=1)
SPEC = SPEC.set_args(learn_rate=0.05)
STEPS = 3 * 4


def history(data, spec=SPEC):
    return spec.fit("gear ~ wt + hp", data).history()


def fail(*_, **__):
    raise AttributeError("This name is gone.")


@pytest.mark.parametrize("optimizer", ["adam", "adamw"])
def test_the_recording_and_the_fused_kernel_take_the_steps(mtcars, monkeypatch, replays, optimizer):
    kernel, sizes = getattr(torch, name := f"_fused_{optimizer}_"), []

    def counted(values, *args, **kwargs):
        sizes.append(len(values[0]))
        kernel(values, *args, **kwargs)

    monkeypatch.setattr(torch, name, counted)
    fitted = SPEC.set_args(optimizer=optimizer).fit("gear ~ wt + hp", mtcars)
    assert len(replays) == STEPS - 1
    assert sizes.count(fitted.glance()["parameters"].item()) == STEPS


BREAKAGES = {
    "a module is gone": lambda patch: patch.setitem(sys.modules, "salsify.nn.tape", None),
    "recording fails": lambda patch: patch.setattr(tape, "_out_variant", fail),
    "replaying fails": lambda patch: patch.setitem(tape._FUNCTIONS, "bmm", fail),
    "a kernel is wrong": lambda patch: patch.setitem(tape._FUNCTIONS, "sqrt", torch.exp),
    "nothing is recorded": lambda patch: patch.setattr(tape, "_varying", lambda calls, inputs: []),
    "the fused kernel is gone": lambda patch: patch.delattr(torch, "_fused_adam_"),
    "the fused kernel is wrong": lambda patch: patch.setattr(torch, "_fused_adam_", torch._fused_adamw_),
    "the fused kernel has other arguments": lambda patch: patch.setattr(torch, "_fused_adam_", lambda values: None),
}


@pytest.mark.parametrize("name", BREAKAGES)
def test_a_change_in_torch_changes_no_result(mtcars, monkeypatch, name):
    expected = history(mtcars)
    BREAKAGES[name](monkeypatch)
    assert_allclose(history(mtcars), expected, rtol=1e-4)
