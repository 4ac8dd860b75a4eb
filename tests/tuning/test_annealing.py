import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import salsify as sf


def test_it_walks_from_a_bad_start_to_a_better_candidate_and_repeats_with_its_seed(lasso, folds):
    ranges = lasso.extract_parameter_set_dials().update(penalty=sf.penalty([-2, 1]))

    def search():
        start = pd.DataFrame({"penalty": [4.0]})
        return sf.tune_sim_anneal(lasso, folds, iter=10, initial=start, metrics=sf.rmse, param_info=ranges, seed=1)

    table = search().collect_metrics()
    assert table[".iter"].tolist() == list(range(11))
    assert table["mean"].min() < 0.75 * table["mean"].iloc[0]
    assert_frame_equal(table, search().collect_metrics())


def test_it_tries_no_whole_number_or_choice_twice(folds):
    spec = sf.nearest_neighbor("regression", neighbors=sf.tune(), weight_func=sf.tune())
    table = sf.tune_sim_anneal(sf.workflow("mpg ~ wt", spec), folds, iter=8, metrics=sf.mae, seed=2).collect_metrics()
    assert len(table.drop_duplicates(["neighbors", "weight_func"])) == len(table) == 9


def test_a_bad_radius_is_refused(lasso, folds):
    with pytest.raises(sf.ArgumentError, match="radius"):
        sf.tune_sim_anneal(lasso, folds, radius=0.1)
