"""A logistic regression with no intercept: Rprop and L-BFGS find what Newton's method and R's glm find."""

from pathlib import Path

import pandas as pd

from salsify import logistic_reg

data = pd.read_csv(Path(__file__).parents[1] / "tests" / "data" / "no_intercept.csv")
formula = "Y ~ 0 + X.1 + X.2 + X.3"

rprop = logistic_reg().set_engine("torch", optimizer="rprop", epochs=100).fit(formula, data)
coefficients = {f"rprop, epoch {epoch}": rprop.coef(epoch=epoch) for epoch in (0, 10, 20, 100)}
coefficients["lbfgs"] = logistic_reg().set_engine("torch", optimizer="lbfgs").fit(formula, data).coef()
coefficients["newton"] = logistic_reg().fit(formula, data).coef()
print(pd.DataFrame(coefficients).T)
