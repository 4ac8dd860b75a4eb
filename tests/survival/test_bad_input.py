import pytest

import salsify as sf

MODE, FORMULA = "censored regression", "Surv(time, status) ~ karno"
COX, BOOSTED = sf.proportional_hazards(), sf.boost_tree(MODE, "xgboost")


@pytest.mark.parametrize(
    ("spec", "formula", "message"),
    [
        (COX, "time ~ karno", r"Surv\(time, status\)"),
        (COX, "Surv(time, celltype) ~ karno", "status holds text"),
        (COX, "Surv(time, status + 2) ~ karno", "codes 2 and 3"),
        (COX, "Surv(diagtime, time, status) ~ karno", "not after the start in"),
        (COX, "Surv(time, time + 1e-12, status) ~ karno", "rounding error"),
        (COX, "Surv(time, status, type = 'left') ~ karno", "not supported"),
        (COX, f"{FORMULA} + cluster(trt)", r"tidy\(cluster="),
        (sf.proportional_hazards(mixture=0.5), FORMULA, "no `penalty`"),
        (sf.proportional_hazards(engine="statsmodels", penalty=0.1), FORMULA, "engine='torch'"),
        (sf.survival_reg(), "Surv(time - 1, status) ~ karno", "zero or negative in 2 rows"),
        (sf.survival_reg(), f"{FORMULA} + strata(trt)", "proportional_hazards"),
        (sf.survival_reg(), "Surv(time / 2, time, status) ~ karno", "start-stop"),
        (sf.logistic_reg(), FORMULA, "censored time"),
        (sf.boost_tree(MODE), FORMULA, "engine='xgboost'"),
        (BOOSTED, "Surv(time / 2, time, status) ~ karno", "start-stop"),
        (BOOSTED.set_engine("xgboost", objective="survival:aft"), FORMULA, "Leave out `objective`"),
    ],
)
def test_a_fit_is_refused(veteran, spec, formula, message):
    with pytest.raises(sf.SalsifyError, match=message):
        spec.fit(formula, veteran)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit, data: fit.predict(data, eval_time=[30]), "type='survival'"),
        (lambda fit, data: fit.predict(data, "survival", eval_time=[-1]), "not negative"),
        (lambda fit, data: fit.metrics(data), "eval_time"),
        (lambda fit, data: fit.metrics(data, sf.brier_survival_integrated, eval_time=30), "two or more"),
        (lambda fit, data: fit.augment(data.assign(status=2), eval_time=30), "in training 0 meant censored"),
        (lambda fit, data: fit.tidy(vcov="HC3"), "HC0"),
        (lambda fit, data: fit.anova(COX.fit(f"{FORMULA} + strata(trt)", data)), "one kind"),
        (lambda fit, data: fit.anova(COX.fit(f"{FORMULA} + age", data[1:])), "different rows"),
        (lambda fit, data: COX.fit(FORMULA, data.assign(w=0.5), "w").anova(), "whole numbers"),
        (lambda fit, data: sf.brier_survival(fit.augment(data), "Surv(time, status)"), "eval_time"),
        (lambda fit, data: sf.concordance_survival(fit.augment(data), "time"), "as it is in the formula"),
        (lambda fit, data: sf.survdiff("Surv(time, status) ~ 1", data), "makes 1"),
        (lambda fit, data: sf.survfit("Surv(time, status) ~ trt * prior", data), "no interaction"),
        (lambda fit, data: sf.train_nn(mode=MODE, loss="mse"), "partial likelihood"),
        (lambda fit, data: sf.survival_reg(dist="weibul"), "Did you mean 'weibull'"),
    ],
)
def test_a_call_is_refused(veteran, call, message):
    with pytest.raises(sf.SalsifyError, match=message):
        call(COX.fit(FORMULA, veteran), veteran)
