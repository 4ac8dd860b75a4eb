"""A file holds no training rows, and a verb that needs them says so."""

import io
import zipfile

import dask.dataframe as dd
import numpy as np
import pytest

import salsify as sf
from tests.storage.examples import EXAMPLES, NEW, TRAINING, example, survival
from tests.storage.examples.basic import simulated

MADE_OF_ROWS = ("nearest_neighbor", "svm", "step_impute_knn", "step_isomap", "step_umap")


def unpacked(source):
    with zipfile.ZipFile(source) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    return b"".join(unpacked(io.BytesIO(part)) if name.endswith(".skops") else part for name, part in parts.items())


def share_found(values, content):
    return np.mean([value.tobytes() in content or str(value).encode() in content for value in np.asarray(values)])


@pytest.mark.parametrize("name", [name for name in EXAMPLES if not name.startswith(MADE_OF_ROWS)])
def test_a_file_has_no_more_of_a_column_than_its_quantiles(name, path):
    sf.save_fit(example(name), path)
    content = unpacked(path)
    # A survival curve steps at the times in z, as docs/saving.md says.
    columns = ("x", "share") if name in survival.EXAMPLES else ("x", "z", "share")
    assert max(share_found(TRAINING[column], content) for column in columns) < 0.1


def test_the_callers_variables_and_the_index_are_left_out(reloaded, path):
    outside, x, knots = np.random.default_rng(0).normal(size=80), TRAINING["x"], [2.0, 3.0]  # noqa: F841
    labelled = TRAINING.set_axis([f"patient {number}" for number in range(80)])
    flow = sf.workflow(sf.recipe("y ~ x + z", data=labelled).step_mutate(w="x - mean(outside)"))
    fitted = flow.add_model(sf.linear_reg(), formula="y ~ I(w^2 / sd(outside)) + x + ns(z, knots = knots)").fit(
        labelled
    )
    assert reloaded(fitted).predict(NEW).equals(fitted.predict(NEW))
    content = unpacked(path)
    assert share_found(outside, content) == share_found(x, content) == 0
    assert b"patient" not in content


def test_a_fit_to_a_dask_frame_is_stored_like_any_other(reloaded):
    fitted = sf.linear_reg().fit("y ~ x + group", dd.from_pandas(TRAINING, npartitions=2))
    assert reloaded(fitted).augment(NEW).equals(fitted.augment(NEW))


def test_a_large_glm_saves_to_kilobytes(path):
    data = simulated(200_000, 3)
    steps = sf.recipe("two ~ x + z + group", data=data).step_dummy("group").step_normalize(sf.all_predictors())
    sf.save_fit(sf.workflow(steps, sf.logistic_reg()).add_case_weights("share").fit(data), path)
    assert len(unpacked(path)) < 20_000


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("trials", lambda fitted: fitted.tidy(conf_int=True)),
        ("lasso", lambda fitted: fitted.autoplot()),
        ("step_log", lambda prepared: prepared.bake(None)),
        ("workflow-recipe", lambda fitted: fitted.extract_recipe().bake(None)),
    ],
)
def test_a_verb_that_needs_the_rows_says_so(name, call, reloaded):
    with pytest.raises(sf.DataError, match="needs the training rows"):
        call(reloaded(example(name)))


def test_wald_intervals_and_metrics_need_no_rows(reloaded):
    fitted = example("workflow-recipe")
    loaded, wald = reloaded(fitted), {"conf_int": True, "conf_method": "wald"}
    assert loaded.tidy(**wald).equals(fitted.tidy(**wald))
    assert loaded.metrics(TRAINING).equals(fitted.metrics(TRAINING))


def test_a_librarys_object_that_prediction_does_not_need_is_gone(reloaded):
    with pytest.raises(sf.SalsifyError, match="saved"):
        reloaded(example("linear_reg-statsmodels-regression")).extract_fit_engine()
