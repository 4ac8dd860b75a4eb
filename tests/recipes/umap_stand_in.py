"""umap-learn compiles for a minute in each process, so the tests of what surrounds it use a linear map in its place."""

import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest


class LinearMap:
    def __init__(self, n_components, **_):
        self.n_components = n_components

    def fit_transform(self, x, y):
        return x.cumsum(axis=1)[:, : self.n_components] / 3 + 1


@contextmanager
def quick_umap():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "umap", SimpleNamespace(UMAP=LinearMap))
        yield
