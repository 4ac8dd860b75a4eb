"""Networks leave forking and Ctrl-C working, and a saved one needs no scikit-learn."""

import os
import subprocess
import sys

import pytest
from sklearn.neural_network import MLPRegressor

from salsify import IncompleteWarning, fit_resamples, mlp, save_fit, vfold_cv, workflow

FORKING = """
import os, signal
import numpy as np, pandas as pd, torch
from salsify import *

def threads_of_a_child():
    if not (child := os.fork()):
        signal.alarm(20)
        torch.ones(1_000_000).exp().sum()
        os._exit(torch.get_num_threads())
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

torch.set_num_threads(2)
data = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 20))).add_prefix("x")
data["y"] = data["x0"] + data.pop("x1") > 0
network = train_nn("classification", hidden_neurons=8, epochs=1, batch_size=500)
for spec in [network, network.set_args(arch=nn_arch(BayesLinear)), network.set_args(activations=torch.tanh)]:
    spec.fit("y ~ .", data).augment(data)
    assert threads_of_a_child() == 2, spec
descent = logistic_reg().set_engine("torch", optimizer="adam", epochs=2)
for spec in [logistic_reg(), logistic_reg(penalty=0.01), descent]:
    spec.fit("y ~ .", data).augment(data)
    assert threads_of_a_child() == 2, spec
network.set_args(hidden_neurons=[512, 512]).fit("y ~ .", data)
assert threads_of_a_child() == 1
assert torch.get_num_threads() == 2
"""


def run(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows cannot fork.")
def test_a_forked_child_can_use_torch_after_a_fit():
    run(FORKING)


def test_ctrl_c_stops_scikit_learns_network_and_the_resampling(mtcars, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPRegressor, "_update_no_improvement_count", interrupt)
    spec = mlp("regression", "sklearn", epochs=5)
    with pytest.warns(IncompleteWarning, match="after 1 epoch"):
        spec.fit("mpg ~ wt", mtcars)
    with pytest.raises(KeyboardInterrupt):
        fit_resamples(workflow("mpg ~ wt", spec), vfold_cv(mtcars, v=2, seed=1))


def test_scikit_learns_saved_network_predicts_without_it(mtcars, tmp_path):
    fitted = mlp("regression", "sklearn", epochs=2).fit("mpg ~ wt", mtcars)
    save_fit(fitted, path := tmp_path / "fit.zip")
    run(
        "import sys; sys.modules['sklearn'] = None; import pandas as pd; from salsify import load_fit; "
        f"found = load_fit({str(path)!r}).predict(pd.DataFrame({{'wt': [{mtcars['wt'][0]}]}})).iloc[0, 0]; "
        f"assert abs(found - {fitted.predict(mtcars).iloc[0, 0]}) < 1e-9"
    )
