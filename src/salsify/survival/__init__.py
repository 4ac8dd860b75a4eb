"""The mathematics of censored times: risk sets, curves, likelihoods and scores, on arrays and designs."""
