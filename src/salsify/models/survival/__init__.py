"""Models of censored times: their specifications, fits, tables and plots."""
