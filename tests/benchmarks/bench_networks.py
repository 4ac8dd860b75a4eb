"""Networks: the speed of training and of prediction."""

import subprocess
import sys

import numpy as np
import pandas as pd
import torch
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from salsify import BayesLinear, nn_arch, roc_auc, train_nn, tune, tune_grid, vfold_cv, workflow
from tests.benchmarks.bench_regression import numeric_data
from tests.benchmarks.harness import benchmark, race

EPOCHS = 10
SPEC = train_nn("classification", hidden_neurons=[64, 32], epochs=EPOCHS, learn_rate=0.001, seed=1, verbose=False)


def layers():
    return nn.Sequential(nn.Linear(20, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 2))


def perceptron():
    mlp = MLPClassifier((64, 32), alpha=0, batch_size=32, max_iter=EPOCHS, n_iter_no_change=EPOCHS, random_state=1)
    return make_pipeline(StandardScaler(), mlp)


@benchmark
def small_network():
    """Each library draws its own random numbers, so the answer compared is the area under the ROC curve on new rows."""
    from skorch import NeuralNetClassifier

    everything = numeric_data(7_000, 20)
    data, new = everything[:5_000], everything[5_000:]
    x, new_x = data.drop(columns="y"), new.drop(columns="y")

    def standard(rows):
        return ((rows - x.mean()) / x.std()).to_numpy(np.float32, copy=True)

    def arrays():
        return standard(x), data["y"].to_numpy(np.int64, copy=True)

    def area(probabilities):
        return roc_auc(new.assign(p=np.asarray(probabilities)[:, 1]), "y", "p")[".estimate"]

    def torch_loop(batches):
        net = layers()
        optimizer, tensors = torch.optim.Adam(net.parameters()), [*map(torch.from_numpy, arrays())]
        for _ in range(EPOCHS):
            for rows, target in batches(*tensors):
                optimizer.zero_grad()
                nn.functional.cross_entropy(net(rows), target).backward()
                optimizer.step()
        return area(net(torch.from_numpy(standard(new_x))).softmax(dim=1).detach())

    def skorch():
        options = {"lr": 1e-3, "train_split": None, "verbose": 0, "iterator_train__shuffle": True, "batch_size": 32}
        net = NeuralNetClassifier(
            layers(), criterion=nn.CrossEntropyLoss, optimizer=torch.optim.Adam, max_epochs=EPOCHS, **options
        )
        return area(net.fit(*arrays()).predict_proba(standard(new_x)))

    peers = {
        "scikit-learn MLP": lambda: area(perceptron().fit(x, data["y"]).predict_proba(new_x)),
        "torch loop, DataLoader": lambda: torch_loop(lambda x, y: DataLoader(TensorDataset(x, y), 32, shuffle=True)),
        "torch loop, slices": lambda: torch_loop(lambda x, y: ((x[i], y[i]) for i in torch.randperm(len(x)).split(32))),
        "skorch": skorch,
    }
    title = "A network of 64 and 32 units, 5,000 rows by 20, 10 epochs in batches of 32 (gap in held-out AUC)"
    race(title, {"": lambda: area(SPEC.fit("y ~ .", data).predict(new, "prob"))}, peers)


@benchmark
def tuned_network():
    data, rates = numeric_data(5_000, 20), np.geomspace(1e-4, 1e-2, 8)
    folds, flow = vfold_cv(data, v=5, seed=1), workflow("y ~ .", SPEC.set_args(learn_rate=tune()))

    def ours(n_jobs):
        grid = pd.DataFrame({"learn_rate": rates})
        return tune_grid(flow, folds, grid=grid, metrics=roc_auc, n_jobs=n_jobs, verbose=False).collect_metrics()[
            "mean"
        ]

    def grid_search():
        splits = [(fold.analysis_rows, fold.assessment_rows) for fold in folds]
        grid = {"mlpclassifier__learning_rate_init": rates}
        search = GridSearchCV(perceptron(), grid, scoring="roc_auc", cv=splits, n_jobs=2, refit=False)
        return search.fit(data.drop(columns="y"), data["y"]).cv_results_["mean_test_score"]

    title = "That network tuned, 8 rates by 5 folds (gap in each rate's mean AUC)"
    race(title, {"": lambda: ours(None), "2 jobs": lambda: ours(2)}, {"GridSearchCV, 2 jobs": grid_search}, repeats=1)


@benchmark
def bayesian_network():
    """The peer is the same network with an activation of the user's own, which runs as ordinary torch code."""
    data, spec = numeric_data(5_000, 20), SPEC.set_args(arch=nn_arch(layer=BayesLinear), epochs=3)
    specs = spec, spec.set_args(activations=torch.relu)
    ours, eager = (lambda each=each: each.fit("y ~ .", data).history()["loss"] for each in specs)
    race("That network with Bayesian layers, 3 epochs", {"": ours}, {"eager torch": eager})
    fits = [each.fit("y ~ .", data) for each in specs]
    for rows in (data[:1], data):
        ours, eager = (lambda fit=fit, rows=rows: fit.predict(rows, "prob") for fit in fits)
        race(f"Its mean of 200 draws, rows: {len(rows):,}", {"": ours}, {"eager torch, draw by draw": eager})


@benchmark
def first_network():
    def fresh(code):
        setup = "import numpy as np; x = np.arange(200.0).reshape(100, 2); "
        return lambda: subprocess.run([sys.executable, "-W", "ignore", "-c", setup + code], check=True)

    ours = fresh("from salsify import mlp; mlp('regression', epochs=1).fit_xy(x, x[:, 0] ** 2)")
    peers = {
        "import torch, and no more": fresh("import torch"),
        "import torch, and make its Adam": fresh("import torch; torch.optim.Adam([torch.ones(1)])"),
        "scikit-learn MLP": fresh("from sklearn.neural_network import *; MLPRegressor(max_iter=1).fit(x, x[:, 0])"),
    }
    race("A first, tiny network in a new process", {"": ours}, peers, repeats=1, compare=False)
