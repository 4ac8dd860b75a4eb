"""`model_table`: the coefficients of several fits side by side, for a paper."""
