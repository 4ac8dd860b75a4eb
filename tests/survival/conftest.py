from tests.conftest import data_fixture

veteran = data_fixture("survival::veteran")
heart = data_fixture("survival::heart")
