"""Mixed models as whole models: their verbs, their warnings and their refusals."""

import numpy as np
import pandas as pd
import pytest

import salsify as sf
from salsify import ArgumentError, DataError, EdgeWarning, EngineError, FormulaError, linear_reg, logistic_reg
from tests.reference.pairs import dataset

SLOPES = "Reaction ~ Days + (Days | Subject)"


@pytest.fixture
def sleep():
    return dataset("lme4::sleepstudy").copy()


@pytest.fixture
def bacteria():
    return dataset("MASS::bacteria").copy()


@pytest.fixture
def fitted(sleep):
    return linear_reg().fit(SLOPES, sleep)


def test_the_summary_is_lmertests(fitted):
    lines = [" ".join(line.split()) for line in fitted.summary().splitlines()]
    for expected in (
        "REML criterion at convergence: 1743.6",
        "-3.95356 -0.46340 0.02312 0.46340 5.17926",
        "Days 35.07 5.922 0.07",
        "Number of obs: 180, groups: Subject, 18",
        "Days 10.467 1.546 17.00 6.771 3.26e-06 ***",
        "Days -0.138",
    ):
        assert expected in lines


@pytest.mark.parametrize(
    ("term", "groups"),
    [
        ("(1 | a/b/c)", ["c:b:a", "b:a", "a"]),
        ("(1 | a * b)", ["a:b", "a", "b"]),
        ("(x || a/b)", ["b.a", "b.a.1", "a", "a.1"]),
        ("(1 | factor(a))", ["factor(a)"]),
    ],
)
@pytest.mark.filterwarnings("ignore::salsify.EdgeWarning")
def test_groups_have_lme4s_names_and_order(term, groups):
    rng, row = np.random.default_rng(0), np.arange(120)
    data = pd.DataFrame({"a": row // 24, "b": row // 8 % 3, "c": row // 4 % 2, "x": rng.normal(size=120)})
    table = linear_reg().fit(f"y ~ {term}", data.assign(y=rng.normal(size=120))).tidy(effects="ran_pars")
    assert table["group"].tolist() == [*groups, "Residual"]


def test_a_missing_group_is_a_missing_prediction_unless_it_is_left_out(fitted):
    new = pd.DataFrame({"Days": [2, 2, 2], "Subject": [308, None, 1]})
    own, population = fitted.predict(new)[".pred"], fitted.predict(new, re_form="~0")[".pred"]
    assert own.isna().tolist() == [False, True, False]
    assert population.tolist() == pytest.approx([own[2]] * 3)
    assert fitted.predict(new.head(0)).columns.tolist() == [".pred"]


def test_re_form_picks_single_effects(fitted, sleep):
    modes = fitted.tidy(effects="ran_vals").set_index(["term", "level"])["estimate"]
    rows = sleep.head(10)
    added = fitted.predict(rows, re_form="~ (0 + Days | Subject)") - fitted.predict(rows, re_form="~0")
    assert added[".pred"].tolist() == pytest.approx((modes["Days", "308"] * rows["Days"]).tolist())


def test_a_new_group_passes_through_a_recipe(bacteria):
    steps = sf.recipe("y ~ week + ID", data=bacteria).step_normalize("week")
    flow = sf.workflow().add_recipe(steps).add_model(logistic_reg(), formula="y ~ week + (1 | ID)").fit(bacteria)
    new = bacteria.head(2).assign(ID="new")
    pd.testing.assert_frame_equal(flow.predict(new, type="prob"), flow.predict(new, type="prob", re_form="~0"))


def test_a_loaded_fit_keeps_its_tests_and_refuses_what_needs_rows(fitted, tmp_path):
    sf.save_fit(fitted, tmp_path / "fit")
    loaded = sf.load_fit(tmp_path / "fit")
    pd.testing.assert_frame_equal(loaded.anova(), fitted.anova())
    pd.testing.assert_frame_equal(loaded.tidy(effects="ran_vals"), fitted.tidy(effects="ran_vals"))
    assert "Scaled residuals" not in loaded.summary()
    with pytest.raises(DataError, match="training rows"):
        loaded.residuals()


def test_rows_changed_in_place_are_noticed(sleep):
    outcome = sleep["Reaction"].to_numpy(copy=True)
    data = pd.DataFrame({"Reaction": outcome, "Days": sleep["Days"], "Subject": sleep["Subject"]}, copy=False)
    fitted = linear_reg().fit(SLOPES, data)
    outcome[0] += 100
    with pytest.raises(DataError, match="changed in place"):
        fitted.residuals()


def test_each_engines_own_object_is_in_the_users_units(sleep):
    formula, data = "Reaction ~ Days + (1 | Subject)", sleep.assign(Days=sleep["Days"] * 24)
    ours, theirs = (linear_reg(engine=engine).fit(formula, data) for engine in ("torch", "statsmodels"))
    modes = ours.tidy(effects="ran_vals")["estimate"].tolist()
    layers, results = ours.extract_fit_engine(), theirs.extract_fit_engine()
    assert layers["fixed"].weight.item() == pytest.approx(ours.coef()["Days"])
    assert layers["random"][0].weight.flatten().tolist() == pytest.approx(modes)
    assert results.fe_params.to_dict() == pytest.approx(ours.coef().to_dict())
    assert results.random_effects["308"].item() == pytest.approx(modes[0], rel=1e-5)


def test_engines_are_compared_on_the_variances_too(sleep):
    flow = sf.workflow("Reaction ~ Days + (1 | Subject)", linear_reg())
    text = str(sf.compare_engines(flow, sf.vfold_cv(sleep, v=2, seed=1)))
    assert "torch and statsmodels agree" in text
    assert "Subject:sd__(Intercept)" in text
    assert "sklearn" not in text


def test_an_engine_that_stops_short_is_refused(sleep):
    sf.register_engine("guess", sf.MixedGlm, fit=lambda design, problem: sf.MixedFit([np.eye(2)]))
    with pytest.raises(EngineError, match="did not reach the optimum"):
        linear_reg().set_engine("guess", REML=True).fit(SLOPES, sleep)


def test_the_plots_show_each_groups_effects_and_the_residuals(fitted):
    effects = fitted.autoplot()
    assert effects.data["panel"].unique().tolist() == ["Subject: (Intercept)", "Subject: Days"]
    assert effects.data["level"].iloc[[0, -1]].tolist() == ["309", "308"]
    assert effects.draw().axes
    assert fitted.autoplot("diagnostics").data["panel"].nunique() == 4
    assert fitted.autoplot("coefficients").data["term"].tolist() == ["Days"]


@pytest.mark.parametrize(
    ("source", "formula", "message"),
    [
        ("nlme::Oats", "yield ~ nitro + (1 | Block/nitro)", r"\(1 \| nitro:Block\) has no variance"),
        ("nlme::IGF", "conc ~ age + (age | Lot)", r"Drop the slope of age, which leaves \(1 \| Lot\)"),
        ("nlme::Oats", "yield ~ Block + (1 | Block)", r"does not determine the variances of \(1 \| Block\)"),
    ],
)
def test_a_warning_names_the_term_to_drop(source, formula, message):
    with pytest.warns(EdgeWarning, match=message):
        linear_reg().fit(formula, dataset(source))


def test_an_aliased_slope_is_left_out(sleep, fitted):
    with pytest.warns(sf.SalsifyWarning, match="hours"):
        twice = linear_reg().fit("Reaction ~ Days + (Days + hours | Subject)", sleep.assign(hours=24 * sleep["Days"]))
    assert twice.tidy().dropna(subset="estimate")["estimate"].tolist() == pytest.approx(
        fitted.tidy()["estimate"].tolist()
    )


def test_separation_is_reported(bacteria):
    data = bacteria.assign(sure=(bacteria["y"] == "y") & (bacteria["week"] > 4))
    with pytest.warns(sf.SeparationWarning, match="sureTRUE"):
        logistic_reg().fit("y ~ sure + (1 | ID)", data)


def test_counts_with_no_overdispersion_get_the_poisson_fit(sleep):
    data, formula = sleep.assign(y=(sleep["Reaction"] / 30).round()), "y ~ Days + (1 | Subject)"
    with pytest.warns(EdgeWarning, match="theta is infinite"):
        fitted = sf.poisson_reg().set_engine("torch", family="negative_binomial").fit(formula, data)
    assert fitted.coef().tolist() == pytest.approx(sf.poisson_reg().fit(formula, data).coef().tolist())


def test_a_fit_that_is_cut_short_says_so_and_has_no_errors(sleep):
    with pytest.warns(sf.ConvergenceWarning, match="did not converge"):
        fitted = linear_reg().set_engine("torch", max_iter=1).fit(SLOPES, sleep)
    assert fitted.tidy()["std.error"].isna().all()


@pytest.mark.parametrize(
    ("spec", "formula", "error", "message"),
    [
        (linear_reg(penalty=0.1), SLOPES, ArgumentError, "no penalty"),
        (linear_reg().set_engine("torch", REML=False), "Reaction ~ Days", FormulaError, "no random term"),
        (linear_reg().set_engine("torch", family="quasipoisson"), SLOPES, ArgumentError, "needs a likelihood"),
        (linear_reg().set_engine("statsmodels", family="gamma"), SLOPES, EngineError, "torch"),
        (linear_reg("regression", "statsmodels"), f"{SLOPES} + (1 | Days)", EngineError, "holds all others"),
        (linear_reg(), "Reaction ~ (0 | Subject)", FormulaError, "no effect"),
        (linear_reg(), "Reaction ~ (offset(Days) | Subject)", FormulaError, "offset"),
        (linear_reg(), "Reaction ~ (. | Subject)", FormulaError, "dot"),
        (linear_reg(), "Reaction ~ (0 + I(0 * Days) | Subject)", DataError, "zero in every row"),
        (linear_reg(), "Reaction ~ (factor(Reaction) | Subject)", DataError, "past the limit of 1,000"),
        (linear_reg(), "I(Subject + 0) ~ Days + (1 | Subject)", DataError, "no residual variance"),
    ],
)
def test_a_model_that_cannot_be_fitted_says_why(sleep, spec, formula, error, message):
    with pytest.raises(error, match=message):
        spec.fit(formula, sleep)


def test_too_many_crossed_effects_are_refused_at_once():
    row = np.arange(90_000)
    data = pd.DataFrame({"y": np.cos(row), "a": row // 3, "b": row % 25_001})
    with pytest.raises(DataError, match=r"25,001 random effects of b .* limit of 20,000"):
        linear_reg().fit("y ~ (1 | a) + (1 | b)", data)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fitted, data: fitted.predict(data, re_form="~ (1 | Days)"), r"terms are \(Days \| Subject\)"),
        (lambda fitted, data: fitted.predict(data, re_form="~ Days"), "re_form"),
        (lambda fitted, data: fitted.predict(data, type="conf_int"), "re_form"),
        (lambda fitted, data: fitted.tidy(effects="ran_par"), "ran_pars"),
        (lambda fitted, data: fitted.tidy(effects="ran_pars", exponentiate=True), "fixed effects"),
        (lambda fitted, data: fitted.tidy(cluster="Subject"), "random terms"),
        (lambda fitted, data: fitted.anova(test="Chisq"), "test='F'"),
        (lambda fitted, data: linear_reg().set_engine("torch", nAGQ=5), "exact"),
        (lambda fitted, data: logistic_reg().set_engine("torch", REML=True), "generalised"),
    ],
)
def test_no_argument_is_ignored(fitted, sleep, call, message):
    with pytest.raises(ArgumentError, match=message):
        call(fitted, sleep)


def test_a_random_term_can_be_taken_out_with_a_minus(sleep, fitted):
    assert linear_reg().fit(f"{SLOPES} + (1 | Days) - (1 | Days)", sleep).tidy().equals(fitted.tidy())
