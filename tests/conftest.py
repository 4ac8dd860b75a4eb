import os

import pytest
from hypothesis import settings

from salsify.engines import registry
from tests.reference.pairs import dataset

os.environ["MPLBACKEND"] = "agg"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def forget_engines_that_a_test_registers(monkeypatch):
    monkeypatch.setattr(registry, "_ENGINES", {problem: dict(known) for problem, known in registry._ENGINES.items()})


def data_fixture(source):
    return pytest.fixture(lambda: dataset(source).copy(), name=source.partition("::")[2].lower())


mtcars = data_fixture("datasets::mtcars")
iris = data_fixture("datasets::iris")
warpbreaks = data_fixture("datasets::warpbreaks")
faithful = data_fixture("datasets::faithful")
mroz = data_fixture("carData::Mroz")
penguins = data_fixture("palmerpenguins::penguins")
