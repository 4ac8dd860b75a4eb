import pytest

from salsify import (
    SalsifyError,
    SalsifyWarning,
    UndefinedMetricWarning,
    as_workflow_set,
    bootstraps,
    fit_resamples,
    int_pctl,
    linear_reg,
    null_model,
    rmse,
    tune,
    workflow,
    workflow_set,
)


@pytest.fixture
def flows():
    models = {"plain": linear_reg(), "lasso": linear_reg(penalty=tune())}
    return workflow_set({"small": "mpg ~ qsec", "large": "mpg ~ wt + hp"}, models)


def test_a_set_runs_each_workflow_with_its_own_options(flows, folds):
    done = flows.option_add(id="large_lasso", grid=4).workflow_map(resamples=folds, metrics=rmse, seed=1)
    counts = done.collect_metrics()["wflow_id"].value_counts().to_dict()
    assert counts == {"small_lasso": 10, "large_lasso": 4, "small_plain": 1, "large_plain": 1}
    ranked = done.rank_results(select_best=True)
    assert ranked["wflow_id"].str[:5].tolist() == ["large", "large", "small", "small"]
    assert done.autoplot().draw().axes


def test_a_workflow_that_fails_does_not_stop_the_set(folds):
    flows = workflow_set({"good": "mpg ~ wt", "bad": "mpg ~ weight"}, {"lm": linear_reg()})
    with pytest.warns(SalsifyWarning, match="weight"):
        done = flows.workflow_map("fit_resamples", resamples=folds)
    assert set(done.collect_metrics()["wflow_id"]) == {"good_lm"}
    with pytest.raises(SalsifyError, match="weight"):
        done.extract_workflow_set_result("bad_lm")


def test_results_in_hand_make_a_set(folds):
    runs = {name: fit_resamples(workflow(f"mpg ~ {name}", linear_reg()), folds, rmse) for name in ("qsec", "wt")}
    assert as_workflow_set(**runs).rank_results()["wflow_id"].tolist() == ["wt", "qsec"]


def test_few_bootstrap_samples_are_warned_of(mtcars):
    with pytest.warns(SalsifyWarning, match="rests on 50"):
        found = int_pctl(bootstraps(mtcars, times=50, seed=1), lambda split: split.analysis()["mpg"].mean())
    assert found[".lower"][0] < mtcars["mpg"].mean() < found[".upper"][0]


def test_a_workflow_with_no_value_of_the_metric_is_ranked_last(folds):
    flows = workflow_set({"f": "mpg ~ wt"}, {"mean": null_model("regression"), "line": linear_reg()})
    with pytest.warns(UndefinedMetricWarning):
        ranks = flows.workflow_map(resamples=folds).rank_results("rsq")
    assert ranks.drop_duplicates("wflow_id").set_index("wflow_id")["rank"].to_dict() == {"f_line": 1, "f_mean": 2}
