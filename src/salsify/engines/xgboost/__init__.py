"""The xgboost engine, which is an extra."""
