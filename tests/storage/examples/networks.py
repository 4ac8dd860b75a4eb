"""A bag of networks, and Bayesian networks with a corrected posterior."""

import salsify as sf
from tests.storage.examples.basic import TRAINING


def _bag(mode, formula):
    return sf.bag_mlp(mode, hidden_units=3, epochs=2, seed=1).set_engine("torch", times=2).fit(formula, TRAINING)


def _bayesian():
    spec = sf.train_nn("regression", sf.nn_arch(layer=sf.BayesLinear), hidden_neurons=2, epochs=2, seed=1)
    return spec.fit("y ~ x + offset(z)", TRAINING)


def _bent():
    spec = sf.train_nn("regression", sf.nn_arch(layer=sf.BayesLinear), hidden_neurons=2, seed=1)
    return spec.fit("y ~ x", TRAINING)


EXAMPLES = {
    "bag_mlp-torch-regression": lambda: _bag("regression", "y ~ x + z"),
    "bag_mlp-torch-classification": lambda: _bag("classification", "two ~ x + z"),
    "network-posterior": _bayesian,
    "network-bent": _bent,
}
