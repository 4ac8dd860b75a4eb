import polars as pl
import pytest

import salsify as sf


def test_a_fairness_metric_finds_its_column_through_a_recipe_that_drops_it(mroz):
    fitted = sf.workflow(sf.recipe("lfp ~ k5 + wc", mroz).step_dummy("wc"), sf.logistic_reg()).fit(mroz)
    fair = sf.metric_set(sf.demographic_parity("wc"), sf.demographic_parity("hc"))
    shares = fitted.augment(mroz).assign(no=lambda rows: rows[".pred_class"] == "no")
    expected = [abs(shares.groupby(by)["no"].mean().diff().iloc[1]) for by in ("wc", "hc")]
    table = fitted.metrics(pl.from_pandas(mroz), fair)
    assert table[".by"].tolist() == ["wc", "hc"]
    assert table[".estimate"].tolist() == pytest.approx(expected)


def test_frequency_weights_score_as_repeated_rows_do_also_after_saving(mtcars, tmp_path):
    flow = sf.workflow("mpg ~ wt", sf.linear_reg()).add_case_weights(sf.frequency_weights("carb"))
    sf.save_fit(fitted := flow.fit(mtcars), tmp_path / "fit.zip")
    repeated = mtcars.loc[mtcars.index.repeat(mtcars["carb"])].drop(columns="carb")
    for fit in (fitted, sf.load_fit(tmp_path / "fit.zip")):
        assert fit.metrics(mtcars)[".estimate"].tolist() == pytest.approx(fit.metrics(repeated)[".estimate"].tolist())


def test_a_tweak_leaves_the_original_alone():
    wide = sf.metric_tweak("wide", sf.huber_loss, delta=10)
    rows = pl.DataFrame({"y": [0.0], "guess": [4.0]})
    assert sf.metric_set(sf.huber_loss, wide)(rows, "y", "guess")[".estimate"].tolist() == [3.5, 8]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sf.rmse_vec([1, 2], [1]), "`truth` has 2 values"),
        (lambda: sf.rmse_vec([1, 2], [[1, 2], [3, 4]]), "must be a vector"),
        (lambda: sf.metric_tweak("f2", sf.f_meas, betta=2), "Did you mean 'beta'"),
        (lambda: sf.equalized_odds(sf.sens), "column of groups"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(sf.SalsifyError, match=message):
        call()
