"""Every kind of fit gives the same tables after saving, pickling or copying."""

import copy
import pickle
import subprocess
import sys
from datetime import UTC, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
import torch
from dateutil import tz
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import salsify as sf
from tests.storage.examples import EXAMPLES, NEW, TRAINING, example, results


def assert_identical(found, expected):
    assert found.keys() == expected.keys()
    for verb, table in expected.items():
        # step_impute_bag's table holds scikit-learn's objects, which equal only themselves.
        models = {"model": str} if "model" in table else {}
        pd.testing.assert_frame_equal(found[verb].astype(models), table.astype(models), check_exact=True, obj=verb)


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_fit_survives_saving_pickling_and_copying(name, reloaded):
    fitted = example(name)
    expected, loaded = results(fitted), reloaded(fitted)
    assert type(loaded) is type(fitted)
    assert str(loaded) == str(fitted)
    for twin in (loaded, pickle.loads(pickle.dumps(copy.deepcopy(fitted)))):
        assert_identical(results(twin), expected)


@pytest.mark.parametrize("name", ["workflow-recipe", "network-bayesian", "step_impute_bag"])
def test_a_loaded_fit_can_be_saved_pickled_and_copied_in_turn(name, reloaded):
    twin = pickle.loads(pickle.dumps(copy.deepcopy(reloaded(example(name)))))
    assert_identical(results(reloaded(twin)), results(example(name)))


def test_a_new_process_gives_identical_tables_and_loads_no_engine(path):
    fitted = example("workflow-recipe")
    sf.save_fit(fitted, path)
    NEW.to_pickle(path.with_name("rows"))
    program = """
import sys, pandas, salsify
fitted = salsify.load_fit("fit.zip")
pandas.to_pickle([fitted.augment(pandas.read_pickle("rows")), fitted.tidy(), fitted.glance()], "tables")
assert not {"torch", "sklearn", "statsmodels"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], cwd=path.parent, check=True)
    tables = [fitted.augment(NEW), fitted.tidy(), fitted.glance()]
    assert_identical(dict(enumerate(pd.read_pickle(path.with_name("tables")))), dict(enumerate(tables)))


def test_a_loaded_spec_fits_again(reloaded):
    spec = reloaded(example("lasso")).extract_spec_parsnip()
    assert_identical(results(spec.fit("three ~ x + z", TRAINING)), results(example("lasso")))


def test_a_loaded_network_gives_its_module_and_leaves_random_state_alone(reloaded):
    fitted = example("network-own_layer")
    before = torch.get_rng_state()
    module = reloaded(fitted).extract_fit_engine()
    assert torch.equal(torch.get_rng_state(), before)
    torch.testing.assert_close(module.state_dict(), fitted.extract_fit_engine().state_dict(), rtol=0, atol=0)


class Holder:
    def __init__(self, value):
        self.value = value

    def bake(self, data):
        return data

    def tidy(self):
        return pd.DataFrame({"holder": [self]})


@sf.step
def step_hold(training, *, value, **_):
    return Holder(value)


@pytest.fixture
def restored(reloaded):
    def in_a_step(value):
        prepared = sf.recipe("y ~ x", data=TRAINING).pipe(step_hold, value=value).prep()
        return reloaded(prepared, [step_hold]).tidy(1)["holder"][0].value

    return in_a_step


keys = st.none() | st.booleans() | st.integers() | st.text() | st.dates() | st.datetimes() | st.timedeltas()
plain = st.recursive(
    keys | st.floats() | st.binary() | st.decimals(),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(keys, inner),
    max_leaves=8,
)
shares_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@shares_fixtures
@given(plain)
def test_plain_values_keep_their_types_and_digits(restored, value):
    assert repr(restored(value)) == repr(value)


@shares_fixtures
@given(
    arrays.arrays(
        st.sampled_from(["?", "i1", "u8", ">i4", "f2", "f4", "f8", "M8[ns]", "m8[D]", "U3"]),
        arrays.array_shapes(min_dims=0, min_side=0),
    ),
    st.booleans(),
)
def test_arrays_keep_their_values_and_their_order_in_memory(restored, array, transposed):
    array = array.T if transposed else array
    found = restored(array)
    assert (found.dtype.kind, found.shape, found.flags.f_contiguous) == (
        array.dtype.kind,
        array.shape,
        array.flags.f_contiguous,
    )
    np.testing.assert_array_equal(found, array, strict=array.dtype.kind != "U")


def test_frames_keep_their_types_and_labels(restored):
    frame = NEW.assign(
        nullable=NEW["size"].astype("Int8").where(NEW["flag"]),
        text=NEW["holey"].astype("string"),
        bins=pd.cut(NEW["z"], 2),
        zoned=NEW["day"].dt.tz_localize(ZoneInfo("Asia/Tokyo")),
        elapsed=NEW["day"].diff(),
        mixed=pd.Series([1, "a", None, (1, 2), np.float32(2), pd.NA]),
    ).set_index(["group", "size"])
    pd.testing.assert_frame_equal(restored(frame), frame, check_exact=True)


ZONES = [
    UTC,
    timezone(timedelta(hours=-3, minutes=-30)),
    timezone(timedelta(hours=2), "CEST"),
    ZoneInfo("Europe/Paris"),
    tz.gettz("America/New_York"),
    tz.tzoffset(None, 7200),
    tz.tzlocal(),
    tz.UTC,
]


@pytest.mark.parametrize("zone", ZONES, ids=repr)
def test_times_keep_their_zone(restored, zone):
    times = pd.date_range("2024-03-01", periods=3, freq="30D", tz=zone)
    frame = pd.DataFrame({"time": times, "bin": pd.cut(times, 2), "month": pd.Period("2024-03", "M")}, times.copy())
    moments = [times[2], datetime(2024, 7, 1, tzinfo=zone), time(9, tzinfo=zone)]
    found_frame, found_moments = restored((frame, moments))
    pd.testing.assert_frame_equal(found_frame, frame, check_freq=False)
    assert repr(found_moments) == repr(moments)


class Unwilling:
    def __setstate__(self, state):
        raise RuntimeError("no connection")


def test_what_could_not_be_loaded_is_not_saved(restored, path):
    unwilling = Unwilling()
    unwilling.address = "somewhere"
    with pytest.raises(sf.StorageError, match="could not be loaded again: no connection"):
        restored(unwilling)
    assert not path.exists()
