"""Independent components, Isomap and UMAP."""

import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_swiss_roll
from sklearn.manifold import Isomap

import salsify as sf
from tests.recipes.umap_stand_in import quick_umap

ROLL = pd.DataFrame(make_swiss_roll(230, random_state=0)[0], columns=["a", "b", "c"])


def test_ica_unmixes_two_signals():
    time = np.arange(500)
    signals = np.array([np.sin(time / 7), time % 31 / 31])
    mixed = pd.DataFrame(signals.T @ [[1, 1, 2], [1, -2, -1]], columns=["a", "b", "c"])
    baked = sf.recipe("~ .", mixed).step_ica(sf.all_predictors(), seed=1).prep().bake(None)
    assert baked.columns.tolist() == ["IC1", "IC2"]
    assert np.abs(np.corrcoef(signals, baked.T)[:2, 2:]).max(axis=1).min() > 0.99


def test_isomap_places_new_rows_as_scikit_learn_does():
    trained = sf.recipe("~ .", ROLL[:200]).step_isomap(sf.all_predictors(), num_terms=2, neighbors=10).prep()
    expected = Isomap(n_neighbors=10).fit(ROLL[:200]).transform(ROLL[200:])
    np.testing.assert_allclose(trained.bake(ROLL[200:]), expected, atol=1e-7)


def test_umap_keeps_its_map_of_the_training_rows_and_bakes_without_its_library(monkeypatch):
    steps = sf.recipe("~ .", ROLL).step_umap(sf.all_predictors(), num_comp=1)
    with quick_umap():
        trained = steps.prep()
    monkeypatch.setitem(sys.modules, "umap", None)
    np.testing.assert_allclose(trained.bake(ROLL)["UMAP1"], ROLL["a"] / 3 + 1)
    np.testing.assert_allclose(trained.bake(ROLL + 1e-5)["UMAP1"], ROLL["a"] / 3 + 1, atol=1e-3)
    with pytest.raises(sf.SalsifyError, match=r"salsify\[umap\]"):
        steps.prep()
