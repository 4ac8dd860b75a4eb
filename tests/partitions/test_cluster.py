"""Work on a real cluster gives the serial results, also when a worker dies."""

import os
import signal
import warnings

import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import SchedulerPlugin
from distributed.protocol.pickle import dumps

import salsify as sf
from tests.partitions.clusters import local_client
from tests.partitions.frames import DATA, assert_same, split

FOLDS = sf.vfold_cv(DATA, v=4, seed=1)
# These engines spare the workers the time that torch takes to load.
RIDGE = sf.workflow(
    sf.recipe("y ~ x + z + group", DATA).step_dummy("group"),
    sf.linear_reg(engine="statsmodels", penalty=sf.tune(), mixture=0),
)
PLAIN = sf.workflow("y ~ x + z", sf.linear_reg(engine="statsmodels"))


@pytest.fixture(scope="module")
def client():
    with local_client(n_workers=2, threads_per_worker=2, silence_logs=50) as client:
        yield client


def here_and_there(client, run):
    """What the call gives and warns of, serially and on the cluster."""
    outcomes = []
    for backend in ("sequential", "dask"):
        with joblib.parallel_config(backend=backend), warnings.catch_warnings(record=True, action="always") as caught:
            result = run()
        outcomes.append((result, [str(each.message) for each in caught if issubclass(each.category, UserWarning)]))
    assert outcomes[0][1] == outcomes[1][1]
    return outcomes[0][0], outcomes[1][0], outcomes[1][1]


@pytest.mark.parametrize(
    "run",
    [
        lambda: sf.tune_grid(RIDGE, FOLDS, grid=3, seed=1),
        lambda: sf.fit_resamples(PLAIN, FOLDS, n_jobs=1),
        lambda: sf.workflow_set({"a": "y ~ x", "b": "y ~ z"}, {"lm": PLAIN.spec}).workflow_map(resamples=FOLDS, seed=1),
        lambda: sf.compare_engines(PLAIN, FOLDS, engines=["statsmodels", "sklearn"], seed=1),
    ],
    ids=["tune_grid", "fit_resamples", "workflow_map", "compare_engines"],
)
def test_results_equal_the_serial_ones(client, run):
    serial, spread, _ = here_and_there(client, run)
    pd.testing.assert_frame_equal(spread.collect_metrics(), serial.collect_metrics(), rtol=1e-8)


def test_fits_run_on_the_workers_with_warnings_and_progress(client, capsys):
    folds = sf.vfold_cv(DATA.assign(x=DATA["x"].mask(DATA.index < 9)), v=8, seed=1)
    serial, spread, said = here_and_there(
        client, lambda: sf.fit_resamples(PLAIN, folds, extract=lambda _: os.getpid(), verbose=True)
    )
    assert "leaves out" in said[0]
    pd.testing.assert_frame_equal(spread.collect_notes(), serial.collect_notes())
    assert set(spread.collect_extracts()[".extracts"]) <= set(client.run(os.getpid).values())
    assert capsys.readouterr().err.count("8/8") >= 2


def test_the_data_is_sent_once(client):
    class Weighing(SchedulerPlugin):
        name = "weighing"

        def __init__(self):
            self.sizes = {}

        def update_graph(self, scheduler, *, tasks, **_):
            self.sizes |= {key: len(dumps(scheduler.tasks[key].run_spec)) for key in tasks}

    wide = DATA.join(pd.DataFrame(np.random.default_rng(0).normal(size=(len(DATA), 100))).add_prefix("v"))
    flow, folds = (
        RIDGE.update_recipe(sf.recipe("y ~ .", wide[["y", *wide.columns[-100:]]])),
        sf.vfold_cv(wide, 3, seed=1),
    )
    client.register_plugin(Weighing())
    with joblib.parallel_config(backend="dask"):
        for penalty in (0.1, 1):
            sf.tune_grid(flow, folds, grid=pd.DataFrame({"penalty": [penalty]}))
    sizes = client.cluster.scheduler.plugins["weighing"].sizes.values()
    client.unregister_scheduler_plugin("weighing")
    assert len(sizes) > 6
    assert sum(size > wide.memory_usage().sum() / 4 for size in sizes) == 1


def test_a_new_level_in_a_partition_warns_the_client(client):
    fitted = PLAIN.update_formula("y ~ group").fit(DATA[:280])
    with pytest.warns(sf.NewLevelWarning, match="'a'"):
        predicted, _ = fitted.predict(split(DATA)).compute(), client.submit(int, pure=False).result()
    assert predicted[".pred"].isna().sum() == 11


def killing_once(marker, after=0):
    """A function that, once, kills the worker that calls it. It lets `after` calls on each worker pass first."""
    parent = os.getpid()

    def kill(value):
        calls = marker.with_name(f"calls of {os.getpid()}")
        with calls.open("a") as log:
            log.write(".")
        if os.getpid() != parent and calls.stat().st_size > after:
            try:
                marker.touch(exist_ok=False)
            except FileExistsError:
                return value
            os.kill(os.getpid(), signal.SIGKILL)
        return value

    return kill


def test_a_worker_that_dies_in_tuning_costs_no_results(client, tmp_path):
    kill = killing_once(tmp_path / "killed", after=1)
    serial, spread, _ = here_and_there(client, lambda: sf.tune_grid(RIDGE, FOLDS, grid=2, seed=1, extract=kill))
    assert (tmp_path / "killed").exists()
    pd.testing.assert_frame_equal(spread.collect_metrics(), serial.collect_metrics(), rtol=1e-8)


def test_a_worker_that_dies_in_a_fit_to_parquet_costs_no_results(client, tmp_path):
    split(DATA[["answer", "x", "group"]]).to_parquet(tmp_path / "rows")
    data = dd.read_parquet(tmp_path / "rows")
    data = data.map_partitions(killing_once(tmp_path / "killed", after=8), meta=data.dtypes.to_dict())
    spread = sf.logistic_reg().fit("answer ~ .", data)
    assert (tmp_path / "killed").exists()
    assert_same(spread, sf.logistic_reg().fit("answer ~ x + group", DATA))
