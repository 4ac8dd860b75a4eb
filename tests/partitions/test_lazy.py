"""`predict`, `augment` and `bake` give lazily, by partitions, what they give in memory."""

import pickle

import dask.dataframe as dd
import pandas as pd
import pytest

import salsify as sf
from salsify.core.no_rows import without_rows
from tests.partitions.frames import DATA, split, unreadable

STEPS = sf.recipe("answer ~ x + z + group + rank", DATA).step_normalize("x").step_dummy("group")


def assert_computes_to(lazy, expected):
    assert isinstance(lazy, dd.DataFrame)
    result = lazy.compute(scheduler="synchronous")
    pd.testing.assert_frame_equal(result, expected, check_dtype=False, check_categorical=False)
    assert lazy.dtypes.astype(str).to_dict() == result.dtypes.astype(str).to_dict()


@pytest.mark.parametrize(
    "flow",
    [
        sf.workflow("y ~ poly(x, 2) + group", sf.linear_reg(engine="statsmodels")),
        sf.workflow(STEPS.step_downsample("answer", seed=1), sf.logistic_reg(penalty=0.01)),
        sf.workflow(STEPS.step_filter("z > 1", skip=False), sf.decision_tree(mode="classification")),
        sf.workflow(STEPS.step_mutate(z=lambda frame: frame["z"] ** 2), sf.logistic_reg()),
    ],
)
def test_verbs_equal_those_in_memory(flow):
    fitted = flow.fit(DATA)
    assert_computes_to(fitted.predict(split(DATA)), fitted.predict(DATA))
    assert_computes_to(fitted.augment(new_data=split(DATA)), fitted.augment(DATA))


def test_arguments_reach_each_partition():
    fitted, prepared = sf.linear_reg().fit("y ~ x", DATA), STEPS.prep()
    assert_computes_to(fitted.predict(split(DATA), "pred_int", level=0.5), fitted.predict(DATA, "pred_int", level=0.5))
    assert_computes_to(prepared.bake(split(DATA), sf.all_predictors()), prepared.bake(DATA, sf.all_predictors()))


def test_no_row_is_read_until_asked_and_mistakes_show_at_once():
    fitted = sf.workflow(STEPS, sf.logistic_reg()).fit(DATA)
    assert list(fitted.predict(unreadable(), type="prob").columns) == [".pred_no", ".pred_yes"]
    with pytest.raises(sf.ColumnError, match="'z'"):
        fitted.augment(unreadable().drop(columns="z"))
    with pytest.raises(sf.ArgumentError, match="no argument 'typo'"):
        fitted.predict(unreadable(), typo="prob")


def test_what_looks_across_rows_is_refused():
    with pytest.raises(sf.ArgumentError, match=r"step_lag\(\) looks across rows"):
        STEPS.step_lag("x").prep().bake(unreadable())
    lazy = STEPS.step_mutate(z=lambda frame: frame["z"].cumsum()).prep().bake(split(DATA))
    with pytest.raises(sf.DataError, match=r"step_mutate\(\) gives for a row depends on the other rows"):
        lazy.compute(scheduler="synchronous")


def test_a_fit_travels_without_its_training_rows():
    def size(data):
        flow = sf.workflow(sf.recipe("y ~ x + group", data).step_dummy("group"), sf.linear_reg())
        return len(pickle.dumps(without_rows(flow.fit(data))))

    assert size(pd.concat([DATA] * 20)) < 1.1 * size(DATA)
