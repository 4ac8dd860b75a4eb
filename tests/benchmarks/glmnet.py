"""Timing R's glmnet on the same data. Only the call is timed: its matrix is made beforehand."""

import numpy as np

from tests.benchmarks.in_r import run_r

PROGRAM = """
d <- matrix(readBin("data", "double", {rows} * {columns}), {rows})
x <- d[, -(1:2)]; y <- d[, 1]; fold <- d[, 2]; penalties <- rev(scan("penalties", quiet = TRUE))
if ({factors}) x <- Matrix::sparse.model.matrix(~ ., as.data.frame(lapply(as.data.frame(x), factor)))[, -1]
seconds <- system.time(found <- {call})[["elapsed"]]
cat(seconds, {answer})
"""


def _run(data, fold, penalties, call, answer):
    """The time and the answer, or None if R is not installed. The predictors are all numbers or all categoricals."""
    x = data.drop(columns="y")
    has_factors = x.dtypes.iloc[0] == "category"
    matrix = np.column_stack([data["y"], fold, x.to_numpy(dtype=float)])
    rows, columns = matrix.shape
    program = PROGRAM.format(rows=rows, columns=columns, factors=str(has_factors).upper(), call=call, answer=answer)

    def write(folder):
        matrix.T.tofile(folder / "data")
        np.savetxt(folder / "penalties", penalties)

    return run_r("glmnet", program, write)


def cv_glmnet(data, folds, penalties, family, mixture=1):
    """The answer is the log loss at each of the rising penalties, or for least squares the mean squared error."""
    fold = np.empty(len(data))
    for number, split in enumerate(folds, 1):
        fold[split.assessment_rows] = number
    call = f"glmnet::cv.glmnet(x, y, foldid = fold, lambda = penalties, family = '{family}', alpha = {mixture})"
    return _run(data, fold, penalties, call, "rev(found$cvm)" if family == "gaussian" else "rev(found$cvm) / 2")


def glmnet(data, penalty, family, mixture):
    """One fit at a tight threshold. The answer is its coefficients."""
    options = f"alpha = {mixture}, lambda = penalties, control = list(thresh = 1e-14, maxit = 1e7)"
    call = f"glmnet::glmnet(x, y, '{family}', {options})"
    return _run(data, np.zeros(len(data)), [penalty], call, "unlist(lapply(c(coef(found)), as.numeric))")
