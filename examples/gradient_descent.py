"""The cost of plain gradient descent on six points. They can be separated, so it never stops falling."""

import warnings

import pandas as pd

from salsify import logistic_reg

data = pd.DataFrame({"x1": [1, 2, 3, 4, 5, 6], "x2": [2, 3, 1, 3, 3, 2], "y": [0, 0, 0, 1, 1, 1]})
descent = logistic_reg().set_engine("torch", optimizer="sgd", learn_rate=1, epochs=1000)

with warnings.catch_warnings(record=True, action="always") as caught:
    fitted = descent.fit("y ~ x1 + x2", data)

print(fitted.history()[::100].to_string(index=False))
print(*(warning.message for warning in caught), sep="\n")
