"""Logistic regression with Firth's correction."""
